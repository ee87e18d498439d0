"""`table`: measure one table, and write it in every format."""

from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Unpack, cast

from veilcam.core.errors import InputError, Notice, shareable
from veilcam.data import data_digest, load_dataset
from veilcam.formats import Table, TableKeywords, documented
from veilcam.optics import OpticLike, sensor_summary
from veilcam.outputs import PRIVATE_WARNINGS, Output, described_by, write_private_warnings
from veilcam.papers import _gaze, _models, _settings
from veilcam.papers import _reported as _paper
from veilcam.papers._draft import TableDraft
from veilcam.papers._plan import TablePlan
from veilcam.report import EXPORTS
from veilcam.results import TableResults
from veilcam.study import (
    REPEAT_SCRIPT,
    Invocation,
    Phase,
    Study,
    data_summary,
    execute,
    named_optics,
    split_estimators,
    without_folders,
)
from veilcam.tasks import TASKS, option_fields, task_options
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.gaze.options import GazeOptions

_GAZE = "gaze"
_ATTACKING = ("attackers", "attacker_steps", "protocol")
# By number: how it is measured, and the options that it varies itself or never meets.
_TABLES: dict[str, tuple[Callable[[TablePlan], TableDraft], set[str]]] = {
    "III": (_models.comparison, {"without", "test_on", *_ATTACKING}),
    "IV": (_models.leakage, {"without", "detector", "test_on"}),
    "V": (_settings.optics, {"without", "detector", "test_on"}),
    "VI": (_models.drop, {"without", "detector", "test_on", *_ATTACKING}),
    "VII": (_settings.attacks, set()),
    "VIII": (_settings.other_film, set()),
    "IX": (_settings.conditions, {"align", "augment", "detector", *_ATTACKING}),
    "X": (_settings.modules, {"detector", "test_on"}),
    "XI": (_settings.residuals, {"detector", "test_on"}),
    "XII": (_settings.steps, {"step_s", "detector", "test_on"}),
    _GAZE: (_gaze.levels, set()),
}
# Only Table VII and the gaze table run a whole study, with verdicts and a report.
_OF_A_STUDY = {"attacks", "faces", "show_clear", "min_accuracy", "max_advantage"}
_OF_A_STUDY |= {"max_times_chance", "releases", "analyses", "nuisance", "encoder_seeds"}
_SPELLINGS = dict(zip([*map(str, range(3, 13)), _GAZE.upper()], _TABLES, strict=True))
_OF_MODELS, _WITH_CLEAR = ("III", "IV", "VI"), ("III", "V", "VI")


@documented(option_fields("table"))
def run_table(
    number: str | int,
    data: str | Path,
    *,
    out: str | Path,
    optic: OpticLike | None = None,
    models: str | Sequence[str] = (),
    clear: str | Path | None = None,
    workers: int | None = None,
    ray: str | None = None,
    **options: Unpack[TableKeywords],
) -> TableResults:
    """Measure one of Tables III to XII of Liu et al., "Lens Privacy Sealing", on your data.

    The table "gaze" is that of Vimalkanth and Mitra: identity at their levels L0 to L6.

    Tables that share `out` share their trained models, and a repeated call resumes. An option
    that the table would ignore is refused.

    Args:
        number: "III" to "XII", 3 to 12, or "gaze".
        data: Labelled videos, or for "gaze" pictures of eyes: a folder, or a table that lists them.
        out: The folder that gets `table-N` as JSON, CSV, Markdown and LaTeX.
        optic: A spec, a `LinearOptic` or a PSF array; or "captured", for footage taken through it.
            By default, ten layers of film, or for "gaze" the lensless `diffuser`.
        models: Action models, as NAME or NAME:BACKBONE. Tables III, IV and VI take several.
        clear: For Tables III, V and VI of captured footage: the same footage before capture.
        workers: The processes that share the work. By default, one a core for a small model.
        ray: The address of a Ray cluster that shares the work, in place of `workers`.
        **options

    Returns:
        The measured figures with their intervals, the paper's beside them, and the controls.

    >>> run_table("X", "clips/", out="out/").rows[0].figures["action"].value  # doctest: +SKIP
    """
    typed = str(number).strip().upper()
    if (name := _SPELLINGS.get(typed, typed)) not in _TABLES:
        raise InputError(f"table {number!r} is unknown. Use one of {', '.join(_TABLES)}.")
    given, estimators = split_estimators(options)
    named = [models] if isinstance(models, str) else list(models)
    named += filter(None, [given.pop("model", None)])
    checked = _checked(name, named, bool(clear), bool(estimators), given)
    if optic is None:
        optic = "diffuser" if name == _GAZE else "film:layers=10"

    def study() -> _TableStudy:
        [(spec, camera)] = named_optics([optic], checked).items()
        dataset = load_dataset(Path(data), require=TASKS[checked.task].experiment_class.COLUMNS)
        before = load_dataset(Path(clear), require=("label",)) if clear else None
        has_objects = bool(estimators) or not isinstance(optic, str)
        inputs = {"DATA": data, "clear": clear}
        choices = {"optic": spec if has_objects else optic, "model": named * (name in _OF_MODELS)}
        called = Invocation(f"table {name}", inputs, Path(out), [checked], choices, has_objects)
        plan = TablePlan(
            dataset, before, spec, camera, named, checked, estimators, Path(out), called
        )
        return _TableStudy(name, plan)

    return execute(study, workers, ray)


class _TableStudy(Study[TableResults]):
    def __init__(self, number: str, plan: TablePlan) -> None:
        self._number, self._plan, self.artifacts = number, plan, plan.artifacts
        stem = f"table-{number.lower()}"
        self._stored, self._private = f"{stem}.json", f"{stem}-{PRIVATE_WARNINGS}"
        self._script = f"{stem}-{REPEAT_SCRIPT}"
        self._exports = {stem + suffix: export for suffix, export in EXPORTS.items()}
        sources = [dataset.source for dataset in (plan.dataset, plan.clear) if dataset]
        self.output = Output.folder(
            plan.out,
            f"table {number}",
            [self._stored, self._private, self._script, *self._exports],
            inputs=[*sources, *plan.optic.files],
            recognise=described_by(plan.out / self._stored, Table, *self._exports),
        )
        self._draft = _TABLES[number][0](plan)
        parts = (
            [plan.study] if plan.study else [config.experiment for config in plan.configurations]
        )
        of_study = plan.study.experiments if plan.study else []
        self.experiments = [*(config.experiment for config in plan.configurations), *of_study]
        # Table IV trains each model as an attacker too.
        self.light = number != "IV" and all(part.light for part in parts)

    def phases(self) -> Iterator[Phase]:
        return self._plan.phases()

    def conclude(self, notices: Sequence[Notice], device: str) -> TableResults:
        plan, draft = self._plan, self._draft
        if plan.study:
            plan.study.finish(notices, device)
        for complete in draft.pending:
            complete()
        notes = [*_method(plan, self._number), *draft.notes, *plan.control_notes()]
        given = plan.options.model_dump(mode="json", exclude_unset=True) | {"optic": plan.spec}
        if plan.estimators:
            given["attackers"] = [*given.get("attackers", ()), *plan.estimators]
        return TableResults(
            number=self._number,
            source=draft.source,
            title=draft.title,
            corner=draft.corner,
            columns=draft.columns,
            rows=[row.model_copy(update={"name": without_folders(row.name)}) for row in draft.rows],
            notes=notes,
            warnings=shareable(notices),
            data=data_summary(plan.dataset),
            options={option: without_folders(value) for option, value in given.items()},
            version=version("veilcam"),
            device=device,
            run=plan.invocation.record(data_digest(plan.dataset)),
        )

    def write(self, result: TableResults, draft: Path, notices: Sequence[Notice]) -> None:
        write_private_warnings(draft / self._private, notices)
        self._plan.invocation.write_script(draft / self._script)
        result.save(draft / self._stored)
        for file, export in self._exports.items():
            (draft / file).write_text(export(result), encoding="utf-8")


def _checked(
    name: str, models: list[str], clear: bool, estimators: bool, options: dict[str, Any]
) -> ActionOptions:
    """Return the options of table `name`, or refuse those that it would ignore."""
    if name not in _OF_MODELS:
        if len(models) > 1:
            raise InputError(f"Table {name} is of one model. Name only one.")
        if name == _GAZE:
            # It uses only what every task's options have.
            return cast(ActionOptions, _gaze_options(models, clear, options))
        if models or options.get("recipe", "light") != "light":
            usual = "mspnet" if options.get("backbone") else _paper.FULL_SIZE_MODELS[-1]
            options = options | {"model": models[0] if models else usual}
    elif options.get("backbone") and len(models) != 1:
        raise InputError(f"Table {name} has several models. Name each as MODEL:BACKBONE.")
    checked = cast(ActionOptions, task_options(options, "table"))
    ignored = _TABLES[name][1] | (set() if name == "VII" else _OF_A_STUDY)
    given = [*checked.model_dump(exclude_defaults=True), *["attackers"] * estimators]
    unusable = sorted(ignored.intersection(given)) + ["clear"] * (clear and name not in _WITH_CLEAR)
    if unusable:
        raise InputError(f"Table {name} has no use for {', '.join(unusable)}. Leave that out.")
    if "ifns" in checked.without and name in ("X", "XI", "XII"):
        raise InputError(f"Table {name} is about the parts of IFNS. Leave --without ifns out.")
    return checked


def _gaze_options(models: list[str], clear: bool, options: dict[str, Any]) -> GazeOptions:
    if clear or options.get("task", _GAZE) != _GAZE:
        raise InputError(f"Table gaze has no use for {'clear' if clear else 'task'}. Leave it out.")
    model = {"model": models[0]} if models else {}
    return GazeOptions.checked(options | model | {"task": _GAZE}, "table")


def _method(plan: TablePlan, name: str) -> list[str]:
    notes = [f"The optic is {plan.spec}{', simulated' * plan.optic.simulated}."]
    sensor = sensor_summary({plan.spec: plan.optic}, plan.options.sensor)
    notes.append(f"The sensor behind every simulated optic has {sensor.description}.")
    notes += [f"For {spec} it is another: {words}." for spec, words in sensor.exceptions.items()]
    if plan.configurations:
        first = plan.configurations[0]
        if name not in _OF_MODELS:
            notes.append(
                f"The model is {first.name}, trained for {first.experiment.plan.steps} steps."
            )
        folds = len(first.split.problem.test_folds)
        notes.append(
            f"Action is measured on {folds} fold{'s' * (folds > 1)}: {first.split.protocol}."
        )
    return notes
