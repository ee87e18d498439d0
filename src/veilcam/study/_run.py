"""`study` and `train`: the same experiments, written out as a report or as one model."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from veilcam._cache_folder import made_cache_folder
from veilcam._errors import InputError, noting_warnings, printable
from veilcam._files import writing
from veilcam._hub import public_name
from veilcam._keys import key
from veilcam._progress import console
from veilcam.attacks import load_recogniser
from veilcam.audit import Audit, describe
from veilcam.data import Dataset, load_dataset
from veilcam.formats import Method, ModelSettings, Results, Setting
from veilcam.models import Model
from veilcam.optics import create_optic
from veilcam.report import Preview, write_study_report
from veilcam.study._action import ActionExperiment
from veilcam.study._action_plan import backbone_in_words, variant_in_words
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
from veilcam.study._gallery import Galleries, plan_galleries
from veilcam.study._gaze import GazeExperiment
from veilcam.study._identity import IdentitySensing
from veilcam.study._options import Options, read_study_file
from veilcam.study._output import (
    REPORT,
    RESULTS,
    WORK,
    claimed,
    data_summary,
    model_folders,
    shortened,
)
from veilcam.study._pictures import PictureStudy
from veilcam.study._sensing import Sensing
from veilcam.study._splits import Split, split_for_utility
from veilcam.study._spread import record_together, spread
from veilcam.study._video_attacker import audit_of
from veilcam.study._work import Work
from veilcam.training import Team, launched_team

_TRAINED: dict[str, type[Experiment[Any]]] = {
    "action": ActionExperiment,
    "gaze": GazeExperiment,
    "describe": DescribeExperiment,
}
_TASKS: dict[str, type[Sensing]] = {**_TRAINED, "identity": IdentitySensing}


class _Measured(NamedTuple):
    setting: Setting
    model: Model[Any] | None
    previews: dict[str, Preview]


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
            printable(spec): create_optic(spec, seed=chosen.seed, folder=folder) for spec in specs
        }
        recogniser = load_recogniser(chosen.faces) if chosen.faces else None
        table = load_dataset(data, require=task.COLUMNS)
        work = Work(out / WORK)
        sensings = [task(table, spec, optic, chosen, work) for spec, optic in typed.items()]
        studies = [PictureStudy(one, plan_attacks(one), recogniser) for one in sensings]
        split, audit = _plan(table, sensings[0])
        galleries = plan_galleries(studies)
        folders = model_folders(list(typed))
        with claimed(out, folders if split else []):
            device = spread(sensings, split, audit, workers, ray)
            found = [
                _measure(study, split, audit, galleries, name)
                for study, name in zip(studies, folders, strict=True)
            ]
            settings = [one.setting for one in found]
            bar = chosen.max_degrees if chosen.task == "gaze" else chosen.min_accuracy
            results = Results(
                task=chosen.task,
                settings=settings,
                answer=answer(settings, bar),
                frontier=frontier(settings),
                safe_intervals=safe_intervals(settings, list(typed.values()), bar),
                warnings=giveaways(settings) + readable_pictures(settings) + shortened(warnings),
                data=data_summary(table),
                method=_method(sensings[0], settings, split, audit, device),
            )
            previews = {one.setting.optic: one.previews for one in found}
            strips = {study.sensing.spec: study.strips() for study in studies}
            for one, name in zip(found, folders, strict=True):
                if one.model:
                    one.model.save(out / name)
            results.save(out / RESULTS)
            write_study_report(results, previews, out / REPORT, strips=strips)
    return results


def train(
    data: str | Path, optic: str, *, out: str | Path, measure: bool = True, **options: Any
) -> ModelSettings:
    """Train one model and write its folder, with its utility and leakage unless `measure` is off.

    The options are those of `run_study`. Processes that Accelerate or torchrun has started train
    each model together; the first of them measures and writes it.
    """
    out, chosen = Path(out), Options.checked(options)
    chosen.refuse_misplaced()
    Model.refuse_to_replace_others(out)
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
            split, audit = _plan(dataset, experiment)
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
    yield Work(folder, team=team)
    if team.leads:
        shutil.rmtree(folder, ignore_errors=True)


def _plan(dataset: Dataset, sensing: Sensing) -> tuple[Split | None, Audit]:
    """The folds, if there is a model to test, and the audit that every optic shares."""
    options, split = sensing.options, None
    if isinstance(sensing, Experiment):
        split = split_for_utility(dataset, sensing.strata, options.folds, options.seed)
        sensing.check(split)
    audit = audit_of(dataset, options)
    # Looking at the targets says what cannot be audited before the long work.
    if not audit.targets and split is None:
        raise InputError(
            f"{dataset.source}: nothing to audit. Identity takes at least two people who each "
            "appear in two groups."
        )
    return split, audit


def _measure(
    study: PictureStudy, split: Split | None, audit: Audit, galleries: Galleries | None, folder: str
) -> _Measured:
    sensing, model = study.sensing, None
    example = next((number for number, row in enumerate(sensing.rows) if row.subject), 0)
    if split and isinstance(sensing, Experiment):
        model, attacks = sensing.measure(split, audit, study)
        leakage, previews = model.settings.leakage, sensing.previews(model, example)
    else:
        work = sensing.audit_work(audit)
        leakage, attacks = study.audit(audit, [sensing.sensor_surface()], work, lambda *_: None)
        values = sensing.through(sensing.optic)[example]
        shown = np.array(values, ndmin=4 if sensing.optic.imaging else 1)
        previews = {"sensor": sensing.preview(shown, "One row.")}
    setting = Setting(
        optic=sensing.spec,
        model=folder if model else None,
        simulated=sensing.optic.simulated,
        hides_detail=sensing.hides_detail,
        utility=model.settings.utility if model else None,
        leakage=leakage,
        identity="measured" if "subject" in leakage.get("sensor", {}) else "not measured",
        quality=study.quality(),
        attacks=attacks,
    )
    if galleries:
        setting = galleries.added_to(setting, study)
    return _Measured(setting, model, previews)


def _method(
    sensing: Sensing, settings: Sequence[Setting], split: Split | None, audit: Audit, device: str
) -> Method:
    options, trained = sensing.options, {}
    if split and isinstance(sensing, Experiment):
        trained = sensing.settings.model_dump(include={"model", "steps", "window_s", "step_s"})
        if describing := sensing.settings.describing:
            trained["backbone"] = public_name(describing.backbone)
        if encoder := sensing.settings.encoder:
            trained["backbone"] = backbone_in_words(encoder)
        if "ifns" in sensing.settings.without:
            del trained["step_s"]
        trained["variant"] = variant_in_words(sensing.settings, options.recipe)
        trained |= {"folds": len(split.problem.test_folds), "protocol": split.protocol}
    return Method(
        version=version("veilcam"),
        seed=options.seed,
        working_size=sensing.shape.working_size,
        min_accuracy=options.min_accuracy,
        max_degrees=options.max_degrees,
        max_advantage=options.max_advantage,
        attackers=describe(audit.attackers, [setting.leakage for setting in settings]),
        device=device,
        **trained,
    )
