"""`study` and `train`: the same experiments, written out as a report or as one model."""

import shutil
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from veilcam._cache_folder import made_cache_folder, share_frames, temporary_frames
from veilcam._errors import InputError, noting_warnings, printable, shareable
from veilcam._files import writing
from veilcam._keys import key
from veilcam._progress import console
from veilcam.attacks import load_recogniser
from veilcam.data import load_dataset
from veilcam.formats import ModelSettings, Results
from veilcam.models import Model
from veilcam.optics import create_optic
from veilcam.study._action import ActionExperiment
from veilcam.study._attack_plan import plan_attacks
from veilcam.study._conclusions import (
    answer,
    frontier,
    giveaways,
    readable_pictures,
    safe_intervals,
)
from veilcam.study._describe import DescribeExperiment
from veilcam.study._experiment import Experiment
from veilcam.study._gallery import plan_galleries
from veilcam.study._gaze import GazeExperiment
from veilcam.study._identity import IdentitySensing
from veilcam.study._names import shareable_names
from veilcam.study._options import Options, read_study_file
from veilcam.study._output import (
    WORK,
    claimed,
    data_summary,
    model_folders,
)
from veilcam.study._pictures import PictureStudy
from veilcam.study._sensing import Sensing
from veilcam.study._spread import record_together, spread
from veilcam.study._steps import measure_setting, method_of, plan_study, write_study
from veilcam.study._work import Work
from veilcam.training import Team, launched_team

_TRAINED: dict[str, type[Experiment[Any]]] = {
    "action": ActionExperiment,
    "gaze": GazeExperiment,
    "describe": DescribeExperiment,
}
_TASKS: dict[str, type[Sensing]] = {**_TRAINED, "identity": IdentitySensing}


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
        named, listed, stated = read_study_file(data)
        if not (source := dataset or named):
            raise InputError(f"{data}: names no `data`. Add that key, or give --dataset DATA.")
        data, specs, options = Path(source), specs or listed, stated | options
    elif dataset:
        raise InputError(f"{data}: is no study file, so it is the data. Leave --dataset out.")
    chosen = Options.checked(options)
    chosen.refuse_misplaced()
    if not specs:
        raise InputError("No optic was given. Add one, such as --optic film:layers=10.")

    task = _TASKS[chosen.task]
    with noting_warnings() as warnings:
        typed = {
            name: create_optic(spec, seed=chosen.seed, folder=folder)
            for name, spec in shareable_names(specs).items()
        }
        recogniser = load_recogniser(chosen.faces) if chosen.faces else None
        table = load_dataset(data, require=task.COLUMNS)
        work = Work(out / WORK)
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
                answer=answer(settings, chosen.bar),
                frontier=frontier(settings),
                safe_intervals=safe_intervals(settings, list(typed.values()), chosen.bar),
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
    out, chosen = Path(out), Options.checked(options)
    chosen.refuse_misplaced()
    Model.output(out, [Path(data)])
    if chosen.faces:
        raise InputError("Face similarity is not stored with a model. Use `veilcam study`.")
    if chosen.task not in _TRAINED:
        raise InputError(f"The task {chosen.task!r} has no model to train. Use `veilcam study`.")
    team = launched_team()
    if team.size > 1 and chosen.task != "action":
        raise InputError("Several processes train together only for the task action. Start one.")
    console.quiet |= not team.leads
    task, camera = _TRAINED[chosen.task], create_optic(optic, seed=chosen.seed)
    dataset = load_dataset(Path(data), require=task.COLUMNS)
    with _work_until_done(out, team) as work:
        experiment = task(dataset, printable(optic), camera, chosen, work)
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
            if team.leads:
                model, _ = experiment.measure(split, audit, pictures)
            else:
                _, model = experiment.models(split)
        if team.leads:
            model.save(out)
    return model.settings


@contextmanager
def _work_until_done(out: Path, team: Team) -> Iterator[Work]:
    """In the cache, where the same command finds it if this one is stopped."""
    folder = made_cache_folder() / f"training-{key(out.resolve())}"
    with writing(folder):
        folder.mkdir(exist_ok=True)
    if team.size > 1:
        share_frames(key(out.resolve(), socket.gethostname()), owner=team.leads_its_machine)
        team.wait()
    yield Work(folder, team=team)
    if team.leads:
        shutil.rmtree(folder, ignore_errors=True)
