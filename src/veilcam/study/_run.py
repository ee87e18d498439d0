"""`study` and `train`: the same experiments, written out as a report or as one model."""

import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from veilcam._device import pick_device
from veilcam._errors import InputError, noting_warnings, printable
from veilcam.audit import Audit, describe
from veilcam.data import Dataset, load_dataset
from veilcam.data.synth import is_rendered
from veilcam.formats import DataSummary, Method, ModelSettings, Results, Setting
from veilcam.models import Model
from veilcam.optics import create_optic
from veilcam.report import write_study_report
from veilcam.study._action import ActionExperiment
from veilcam.study._conclusions import answer, frontier, giveaways, safe_intervals
from veilcam.study._experiment import Experiment
from veilcam.study._gaze import GazeExperiment
from veilcam.study._options import Options, read_study_file
from veilcam.study._output import REPORT, RESULTS, WORK, claimed, model_folders
from veilcam.study._splits import Split, split_for_utility
from veilcam.study._work import Work

_TASKS: dict[str, type[Experiment[Any]]] = {"action": ActionExperiment, "gaze": GazeExperiment}


def run_study(
    data: str | Path, optics: str | Sequence[str] = (), *, out: str | Path, **options: Any
) -> Results:
    """Measure utility and leakage behind each optic; write results, a report and models to `out`.

    `data` may be a study file (`.toml`), which `optics` and `options` then override. The options
    are those in docs/study.md; an unknown one is an error. A repeated call resumes.
    """
    data, out = Path(data), Path(out)
    specs = [optics] if isinstance(optics, str) else list(optics)
    folder = Path()  # that the specs' files are relative to
    if data.suffix.lower() == ".toml":
        folder = folder if specs else data.parent
        data, listed, stated = read_study_file(data)
        specs, options = specs or listed, stated | options
    chosen = Options.checked(options)
    if not specs:
        raise InputError("No optic was given. Add one, such as --optic film:layers=10.")

    task = _TASKS[chosen.task]
    with noting_warnings() as warnings:
        typed = {
            printable(spec): create_optic(spec, seed=chosen.seed, folder=folder) for spec in specs
        }
        dataset = load_dataset(data, require=task.COLUMNS)
        work = Work(out / WORK)
        experiments = [task(dataset, spec, optic, chosen, work) for spec, optic in typed.items()]
        split, audit = _plan(dataset, experiments[0])
        folders = model_folders(list(typed))
        with claimed(out, folders):
            models = [experiment.measure(split, audit) for experiment in experiments]
            settings = [_setting(model, name) for model, name in zip(models, folders, strict=True)]
            bar = chosen.max_degrees if chosen.task == "gaze" else chosen.min_accuracy
            results = Results(
                task=chosen.task,
                settings=settings,
                answer=answer(settings, bar),
                frontier=frontier(settings),
                safe_intervals=safe_intervals(settings, list(typed.values()), bar),
                warnings=giveaways(settings) + _shortened(warnings),
                data=_summary(dataset),
                method=_method(chosen, models, split, audit),
            )
            example = next((n for n, row in enumerate(dataset.rows) if row.subject), 0)
            shown = {
                experiment.spec: experiment.previews(model, example)
                for experiment, model in zip(experiments, models, strict=True)
            }
            for model, name in zip(models, folders, strict=True):
                model.save(out / name)
            results.save(out / RESULTS)
            write_study_report(results, shown, out / REPORT)
    return results


def train(
    data: str | Path, optic: str, *, out: str | Path, measure: bool = True, **options: Any
) -> ModelSettings:
    """Train one model and write its folder, with its utility and leakage unless `measure` is off.

    The options are those of `run_study`.
    """
    out, chosen = Path(out), Options.checked(options)
    Model.refuse_to_replace_others(out)
    task, camera = _TASKS[chosen.task], create_optic(optic, seed=chosen.seed)
    dataset = load_dataset(Path(data), require=task.COLUMNS)
    with tempfile.TemporaryDirectory() as work:
        experiment = task(dataset, printable(optic), camera, chosen, Work(Path(work)))
        if measure:
            model = experiment.measure(*_plan(dataset, experiment))
        else:
            trained_on = np.array([row.split != "test" for row in dataset.rows])
            if not trained_on.any():
                raise InputError(f"{dataset.source}: every row's `split` is test. Add train rows.")
            model = experiment.fit(trained_on, "the model")
    model.save(out)
    return model.settings


def _plan(dataset: Dataset, experiment: Experiment[Any]) -> tuple[Split, Audit]:
    """The folds and the audit that every optic shares."""
    options = experiment.options
    split = split_for_utility(dataset, experiment.strata, options.folds, options.seed)
    experiment.check(split)
    audit = options.audit(dataset)
    _ = audit.targets  # so that what cannot be audited is said before the long work
    return split, audit


def _setting(model: Model[Any], folder: str) -> Setting:
    return Setting(
        model=folder,
        simulated=model.optic.simulated,
        hides_detail=model.optic.hides_detail,
        **model.settings.model_dump(include={"optic", "utility", "leakage", "identity"}),
    )


def _shortened(warnings: Sequence[str], most: int = 8) -> list[str]:
    more = [f"And {len(warnings) - most} more warnings, printed during the study."]
    return [*warnings[:most], *(more if len(warnings) > most else [])]


def _summary(dataset: Dataset) -> DataSummary:
    rows, source = dataset.rows, dataset.source
    return DataSummary(
        name=dataset.name,
        rows=len(rows),
        groups=len({row.group for row in rows}),
        people=len({row.subject for row in rows if row.subject}),
        labels=len({row.label for row in rows if row.label}),
        rendered=is_rendered(source if source.is_dir() else source.parent),
    )


def _method(options: Options, models: Sequence[Model[Any]], split: Split, audit: Audit) -> Method:
    model = models[0]
    return Method(
        version=version("veilcam"),
        folds=len(split.problem.test_folds),
        protocol=split.protocol,
        working_size=model.architecture.working_size,
        min_accuracy=options.min_accuracy,
        max_degrees=options.max_degrees,
        max_advantage=options.max_advantage,
        attackers=describe(audit.attackers, [one.settings.leakage for one in models]),
        device=pick_device().type,
        **model.settings.model_dump(include={"model", "seed", "steps", "window_s", "step_s"}),
    )
