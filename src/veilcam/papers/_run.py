"""`table`: measure one table, and write it in every format."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import InputError, noting_warnings, printable, shareable
from veilcam.core.shareable import shareable_spec
from veilcam.data import load_dataset
from veilcam.formats import Table
from veilcam.nn import pick_device, public_name
from veilcam.outputs import PRIVATE_WARNINGS, Output, described_by, write_private_warnings
from veilcam.papers import _models, _settings
from veilcam.papers import _reported as _paper
from veilcam.papers._bench import Bench
from veilcam.papers._sheet import Sheet
from veilcam.report import EXPORTS
from veilcam.study import WORK, data_summary, locked
from veilcam.tasks import task_options
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.base.artifacts import ArtifactCache

_ATTACKING = ("attackers", "attacker_steps", "protocol")
# By number: how it is measured, and the options that it varies itself or never meets.
_TABLES: dict[str, tuple[Callable[[Bench], Sheet], set[str]]] = {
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
}
_ARABIC = dict(zip(map(str, range(3, 13)), _TABLES, strict=True))
_OF_MODELS, _WITH_CLEAR = ("III", "IV", "VI"), ("III", "V", "VI")


@temporary_frames()
def run_table(
    number: str | int,
    data: str | Path,
    *,
    out: str | Path,
    optic: str = "film:layers=10",
    models: str | Sequence[str] = (),
    clear: str | Path | None = None,
    **options: Any,
) -> Table:
    """Measure one of Tables III to XII of Liu et al.; write `table-N` as JSON, CSV, MD and TeX.

    The options are those of `run_study`. Tables that share `out`, VII apart, share their trained
    models, and a repeated call resumes.
    """
    out, typed = Path(out), str(number).strip().upper()
    if (name := _ARABIC.get(typed, typed)) not in _TABLES:
        raise InputError(f"table {number!r} is unknown. Use one of {', '.join(_TABLES)}.")
    named = [models] if isinstance(models, str) else list(models)
    named += filter(None, [options.pop("model", None)])
    chosen = _checked(name, named, bool(clear), options)
    stem = f"table-{name.lower()}"
    stored, private = f"{stem}.json", f"{stem}-{PRIVATE_WARNINGS}"
    exports = {stem + suffix: export for suffix, export in EXPORTS.items()}
    output = Output.folder(
        out,
        f"table {name}",
        [stored, private, *exports],
        inputs=[Path(source) for source in (data, clear) if source],
        recognise=described_by(out / stored, Table, *exports),
    )
    with noting_warnings() as warnings:
        dataset = load_dataset(Path(data), require=("label",))
        other = load_dataset(Path(clear), require=("label",)) if clear else None
        bench = Bench(
            dataset, printable(optic), named, chosen, out, ArtifactCache(out / WORK), other
        )
        simulated = bench.optic.simulated
        with locked(out):
            sheet = _TABLES[name][0](bench)
            given = chosen.model_dump(mode="json", exclude_unset=True) | {"optic": bench.spec}
            table = Table(
                number=name,
                title=sheet.title,
                corner=sheet.corner,
                columns=sheet.columns,
                rows=[row.model_copy(update={"name": _shared(row.name)}) for row in sheet.rows],
                notes=[*_method(bench, simulated, name), *sheet.notes],
                warnings=shareable(warnings),
                data=data_summary(dataset),
                options={option: _shared(value) for option, value in given.items()},
                version=version("veilcam"),
                device=pick_device().type,
            )
            with output.writing() as draft:
                write_private_warnings(draft / private, warnings)
                table.save(draft / stored)
                for file, export in exports.items():
                    (draft / file).write_text(export(table), encoding="utf-8")
    return table


def _checked(name: str, models: list[str], clear: bool, options: dict[str, Any]) -> ActionOptions:
    if name not in _OF_MODELS:
        if len(models) > 1:
            raise InputError(f"Table {name} is of one model. Name only one.")
        if models or options.get("recipe", "light") != "light":
            usual = "mspnet" if options.get("backbone") else _paper.FULL_SIZE_MODELS[-1]
            options = options | {"model": models[0] if models else usual}
    elif options.get("backbone") and len(models) != 1:
        raise InputError(f"Table {name} has several models. Name each as MODEL:BACKBONE.")
    chosen = cast(ActionOptions, task_options(options, "table"))
    unusable = sorted(_TABLES[name][1] & chosen.model_dump(exclude_defaults=True).keys())
    if unusable := unusable + ["clear"] * (clear and name not in _WITH_CLEAR):
        raise InputError(f"Table {name} has no use for {', '.join(unusable)}. Leave that out.")
    if "ifns" in chosen.without and name in ("X", "XI", "XII"):
        raise InputError(f"Table {name} is about the parts of IFNS. Leave --without ifns out.")
    return chosen


def _shared(value: Any) -> Any:
    """An option less its absolute paths: a folder, a spec, NAME:FOLDER, or a list of them."""
    if isinstance(value, list):
        return [_shared(member) for member in value]
    if not isinstance(value, str):
        return value
    name, colon, rest = shareable_spec(public_name(value)).partition(":")
    return name + colon + public_name(rest)


def _method(bench: Bench, simulated: bool, name: str) -> list[str]:
    notes = [f"The optic is {shareable_spec(bench.spec)}{', simulated' * simulated}."]
    if bench.trials:
        first = bench.trials[0]
        if name not in _OF_MODELS:
            notes.append(
                f"The model is {first.name}, trained for {first.experiment.plan.steps} steps."
            )
        folds = len(first.split.problem.test_folds)
        notes.append(
            f"Action is measured on {folds} fold{'s' * (folds > 1)}: {first.split.protocol}."
        )
    return notes
