"""`study` and `train`: the same experiments, written out as a report or as one model."""

import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from veilcam._device import pick_device
from veilcam._errors import InputError, noting_warnings, warn
from veilcam.audit import Attacker, find_targets, ladder
from veilcam.data import Dataset, load_dataset
from veilcam.data.synth import is_rendered
from veilcam.formats import DataSummary, Method, ModelSettings, Results, Setting
from veilcam.models import Model
from veilcam.report import write_study_report
from veilcam.study._conclusions import answer, frontier, safe_intervals
from veilcam.study._experiment import Experiment
from veilcam.study._options import Options, read_study_file
from veilcam.study._output import REPORT, RESULTS, WORK, claimed, model_folders
from veilcam.study._previews import previews
from veilcam.study._splits import Split, split_for_utility
from veilcam.study._work import Work


def run_study(
    data: str | Path, optics: str | Sequence[str] = (), *, out: str | Path, **options: Any
) -> Results:
    """Measure utility and leakage behind each optic; write results, a report and models to `out`.

    `data` may be a study file (`.toml`), which `optics` and `options` then override. The options
    are those in docs/study.md; an unknown one is an error. A repeated call resumes.
    """
    data, out = Path(data), Path(out)
    specs = [optics] if isinstance(optics, str) else list(optics)
    if data.suffix.lower() == ".toml":
        data, listed, stated = read_study_file(data)
        specs, options = specs or listed, stated | options
    chosen = Options.checked(options)
    if not specs:
        raise InputError("No optic was given. Add one, such as --optic film:layers=10.")

    with noting_warnings() as warnings:
        dataset = load_dataset(data)
        work = Work(out / WORK)
        experiments = [Experiment(dataset, spec, chosen, work) for spec in dict.fromkeys(specs)]
        split = split_for_utility(dataset, experiments[0].classes, chosen.folds, chosen.seed)
        folders = model_folders([experiment.spec for experiment in experiments])
        with claimed(out, folders):
            models, attackers = _measure(dataset, experiments, split)
            settings = [
                Setting(
                    model=folder,
                    simulated=experiment.optic.simulated,
                    hides_detail=experiment.optic.hides_detail,
                    **model.settings.model_dump(
                        include={"optic", "utility", "leakage", "identity"}
                    ),
                )
                for experiment, model, folder in zip(experiments, models, folders, strict=True)
            ]
            results = Results(
                task=chosen.task,
                settings=settings,
                answer=answer(settings, chosen.min_accuracy),
                frontier=frontier(settings),
                safe_intervals=safe_intervals(
                    settings, [one.optic for one in experiments], chosen.min_accuracy
                ),
                warnings=_giveaways(settings) + _shortened(warnings),
                data=_summary(dataset),
                method=_method(chosen, models[0], split, attackers),
            )
            example = next((n for n, row in enumerate(dataset.rows) if row.subject), 0)
            shown = {
                experiment.spec: previews(model, experiment.footage[example], chosen.show_clear)
                for experiment, model in zip(experiments, models, strict=True)
            }
            for model, folder in zip(models, folders, strict=True):
                model.save(out / folder)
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
    dataset = load_dataset(Path(data))
    with tempfile.TemporaryDirectory() as work:
        experiment = Experiment(dataset, optic, chosen, Work(Path(work)))
        if measure:
            split = split_for_utility(dataset, experiment.classes, chosen.folds, chosen.seed)
            [model], _ = _measure(dataset, [experiment], split)
        else:
            trained_on = np.array([row.split != "test" for row in dataset.rows])
            if not trained_on.any():
                raise InputError(f"{dataset.source}: every row's `split` is test. Add train rows.")
            model = experiment.fit(trained_on, "the model")
    model.save(out)
    return model.settings


def _measure(
    dataset: Dataset, experiments: Sequence[Experiment], split: Split
) -> tuple[list[Model], dict[str, Attacker]]:
    options, problem = experiments[0].options, split.problem
    for number, label in enumerate(experiments[0].labels):
        folds = set(problem.folds[problem.classes == number].tolist())
        if len(folds) == 1 and folds <= set(problem.test_folds):
            warn(
                f"The label {label!r} is never trained on when it is tested, so it counts as wrong."
            )
    targets = find_targets(dataset.rows, options.seed)
    attackers = ladder(options.resnet)
    return [one.measure(split, targets, attackers) for one in experiments], attackers


def _giveaways(settings: Sequence[Setting]) -> list[str]:
    return [
        f"A still frame gives the label away with {setting.optic}: the first frame alone gets "
        f"{setting.utility.static_control:.0%} right (guessing: {setting.utility.baseline:.0%}). "
        "The room or the framing differs between labels, so the model's accuracy may not hold "
        "elsewhere. Record every label in the same places."
        for setting in settings
        if setting.utility.still_gives_label_away
    ]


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
        labels=len({row.label for row in rows}),
        rendered=is_rendered(source if source.is_dir() else source.parent),
    )


def _method(options: Options, model: Model, split: Split, attackers: dict[str, Attacker]) -> Method:
    return Method(
        version=version("veilcam"),
        folds=len(split.problem.test_folds),
        protocol=split.protocol,
        working_size=model.architecture.working_size,
        min_accuracy=options.min_accuracy,
        max_advantage=options.max_advantage,
        attackers={name: attacker.description for name, attacker in attackers.items()},
        device=pick_device().type,
        **model.settings.model_dump(include={"model", "seed", "steps", "window_s", "step_s"}),
    )
