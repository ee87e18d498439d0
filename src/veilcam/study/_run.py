"""`study` and `train`: the same experiments, written out as a report or as one model."""

import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from veilcam.attacks import load_recogniser
from veilcam.core.cache_folder import made_cache_folder, share_frames, temporary_frames
from veilcam.core.errors import InputError, noting_warnings, printable, shareable
from veilcam.core.files import writing
from veilcam.core.keys import key
from veilcam.core.progress import console
from veilcam.core.setting_names import shareable_names
from veilcam.data import load_dataset
from veilcam.formats import ModelSettings, Results
from veilcam.optics import create_optic
from veilcam.study._attack_plan import plan_attacks
from veilcam.study._conclusions import (
    answer,
    frontier,
    giveaways,
    readable_pictures,
    safe_intervals,
)
from veilcam.study._gallery import plan_galleries
from veilcam.study._output import WORK, claimed, data_summary, model_folders
from veilcam.study._pictures import PictureStudy
from veilcam.study._spread import record_together, spread
from veilcam.study._steps import measure_setting, method_of, plan_study, write_study
from veilcam.study._study_file import read_study_file
from veilcam.tasks import TASKS, task_options
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.model import Model
from veilcam.training import ProcessGroup, launched_process_group


@temporary_frames()
def run_study(
    data: str | Path,
    optics: str | Sequence[str] = (),
    *,
    out: str | Path,
    dataset: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    **options: Any,
) -> Results:
    """Measure utility and leakage behind each optic; write results, a report and models to `out`.

    `data` may be a study file (`.toml`), which `dataset`, `optics` and `options` then override.
    The options are those in docs/study.md; an unknown one is an error. A repeated call resumes.
    The work is shared by `workers` processes, or by the Ray cluster at the address `ray`.
    """
    data, out = Path(data), Path(out)
    specs = [optics] if isinstance(optics, str) else list(optics)
    folder = Path()  # that the specs' files are relative to
    if data.suffix.lower() == ".toml":
        folder = folder if specs else data.parent
        named, listed, chosen = read_study_file(data, options)
        if not (source := dataset or named):
            raise InputError(f"{data}: names no `data`. Add that key, or give --dataset DATA.")
        data, specs = Path(source), specs or listed
    elif dataset:
        raise InputError(f"{data}: is no study file, so it is the data. Leave --dataset out.")
    else:
        chosen = task_options(options, "study")
    if not specs:
        raise InputError("No optic was given. Add one, such as --optic film:layers=10.")

    task = TASKS[chosen.task].experiment_class
    with noting_warnings() as warnings:
        typed = {
            name: create_optic(spec, seed=chosen.seed, folder=folder)
            for name, spec in shareable_names(specs).items()
        }
        recogniser = load_recogniser(chosen.faces) if chosen.faces else None
        table = load_dataset(data, require=task.COLUMNS)
        work = ArtifactCache(out / WORK)
        sensings = [task(table, spec, optic, chosen, work) for spec, optic in typed.items()]
        studies = [PictureStudy(one, plan_attacks(one), recogniser) for one in sensings]
        split, audit = plan_study(table, sensings[0])
        galleries = plan_galleries(studies)
        folders = model_folders(list(typed))
        inputs = [table.source, *(file for optic in typed.values() for file in optic.files)]
        with claimed(out, folders if split else [], inputs) as output:
            device = spread(sensings, split, audit, workers, ray)
            found = [
                measure_setting(study, split, audit, galleries, name)
                for study, name in zip(studies, folders, strict=True)
            ]
            settings = [one.setting for one in found]
            results = Results(
                task=chosen.task,
                settings=settings,
                answer=answer(settings, chosen.threshold),
                frontier=frontier(settings),
                safe_intervals=safe_intervals(settings, list(typed.values()), chosen.threshold),
                warnings=giveaways(settings) + readable_pictures(settings) + shareable(warnings),
                data=data_summary(table),
                method=method_of(sensings[0], settings, split, audit, device),
            )
            with output.writing() as draft:
                write_study(draft, results, found, studies, warnings)
    return results


@temporary_frames()
def train(
    data: str | Path, optic: str, *, out: str | Path, measure: bool = True, **options: Any
) -> ModelSettings:
    """Train one model and write its folder, with its utility and leakage unless `measure` is off.

    The options are those of `run_study`. Processes that Accelerate or torchrun has started train
    each model together; the first of them measures and writes it.
    """
    out, chosen = Path(out), task_options(options, "train")
    Model.output(out, [Path(data)])
    team = launched_process_group()
    if team.size > 1 and chosen.task != "action":
        raise InputError("Several processes train together only for the task action. Start one.")
    console.quiet |= not team.is_main_process
    task, camera = TASKS[chosen.task].experiment_class, create_optic(optic, seed=chosen.seed)
    dataset = load_dataset(Path(data), require=task.COLUMNS)
    with _work_until_done(out, team) as work:
        experiment = task(dataset, printable(optic), camera, chosen, work)
        assert isinstance(experiment, Experiment)
        if not measure:
            trained_on = np.array([row.split != "test" for row in dataset.rows])
            if not trained_on.any():
                raise InputError(f"{dataset.source}: every row's `split` is test. Add train rows.")
            record_together(experiment, team)
            model = experiment.fit(trained_on, "the model")
        else:
            pictures = PictureStudy(experiment, plan_attacks(experiment), None)
            split, audit = plan_study(dataset, experiment)
            assert split
            record_together(experiment, team)
            if team.is_main_process:
                model, _ = experiment.measure(split, audit, pictures)
            else:
                _, model = experiment.models(split)
        if team.is_main_process:
            model.save(out)
    return model.settings


@contextmanager
def _work_until_done(out: Path, team: ProcessGroup) -> Iterator[ArtifactCache]:
    """In the cache, where the same command finds it if this one is stopped."""
    folder = made_cache_folder() / f"training-{key(out.resolve())}"
    with writing(folder):
        folder.mkdir(exist_ok=True)
    if team.size > 1:
        share_frames(key(out.resolve(), socket.gethostname()), owner=team.is_local_main_process)
        team.wait()
    yield ArtifactCache(folder, team=team)
    if team.is_main_process:
        shutil.rmtree(folder, ignore_errors=True)
