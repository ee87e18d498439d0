"""The audit on its own, for the arrays or the torch module of any system."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor, nn

from veilcam._errors import InputError, noting_warnings, printable, shareable, warn
from veilcam._files import refuse_to_overwrite
from veilcam._spill import chunks
from veilcam.audit import Surface, Views, describe, layer_outputs
from veilcam.data import Dataset, read_features, read_table, rows_from_columns
from veilcam.formats import AuditResults
from veilcam.report import write_audit_report
from veilcam.study._options import AuditOptions
from veilcam.study._output import REPORT, RESULTS, refuse_foreign_output

Features = str | Path | ArrayLike | Mapping[str, ArrayLike]
Labels = str | Path | Mapping[str, ArrayLike]


def audit_features(
    features: Features,
    labels: Labels,
    *,
    parents: Mapping[str, str] | None = None,
    enrol_on: Features | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> AuditResults:
    """Measure what `features` give away of `subject` and of every `attr_*` column of `labels`.

    `features` is a file, an array, or arrays by name; `labels` is a table or its columns, with a
    row for each row. `parents` names the surface that a surface is computed from. `enrol_on` holds
    the same rows under another optical key. The options are those in docs/audit.md.

    >>> people = np.arange(4).repeat(10)
    >>> labels = {"subject": people, "group": np.arange(40)}
    >>> audit_features(people, labels).leakage["features"]["subject"].verdict
    'leaks'
    """
    chosen = AuditOptions.checked(options)
    source = str(features) if isinstance(features, str | Path) else "features"
    if out is not None:
        refuse_foreign_output(Path(out), AuditResults)
        inputs = [Path(one) for one in (features, labels, enrol_on) if isinstance(one, str | Path)]
        for name in (RESULTS, REPORT):
            refuse_to_overwrite(Path(out) / name, inputs)
    with noting_warnings() as warnings:
        dataset = (
            read_table(Path(labels))
            if isinstance(labels, str | Path)
            else rows_from_columns(labels)
        )
        arrays = _arrays(features, dataset)
        others = {} if enrol_on is None else _matching(_arrays(enrol_on, dataset), arrays)
        order = _parents_first(list(arrays), parents or {}, source)
        has_pictures = any("resnet" in Views(values[:1]) for values in arrays.values())
        audit = chosen.audit(dataset, pictures=has_pictures, also=["keys"] if others else [])
        if not audit.targets:
            causes = " ".join(str(line) for line in warnings if "not measured" in line.message)
            raise InputError(
                f"{dataset.source}: nothing to audit. "
                + (causes or "Add a `subject` column, or columns named attr_*.")
            )
        surfaces = [
            Surface(
                name,
                [partial(arrays.__getitem__, name)],
                (parents or {}).get(name),
                variants=(
                    {"enrolled on the other features": (partial(others.__getitem__, name), None)}
                    if others
                    else {}
                ),
            )
            for name in order
        ]
        leakage = audit.run(surfaces)
    results = AuditResults(
        source=printable(Path(source).name),
        leakage=leakage,
        max_advantage=chosen.max_advantage,
        attackers=describe(audit.attackers, [leakage]),
        warnings=shareable(warnings),
        not_measured=audit.not_measured,
    )
    if out is not None:
        results.save(Path(out) / RESULTS)
        write_audit_report(results, Path(out) / REPORT)
    return results


def audit_module(
    module: nn.Module,
    inputs: Tensor | np.ndarray | Iterable[Any],
    labels: Labels,
    *,
    layers: str | Sequence[str],
    **options: Any,
) -> AuditResults:
    """Audit the outputs of `layers`, named as in `module.named_modules()`; "" is the module's own.

    `inputs` is one tensor, or batches in the order of `labels` (such as an unshuffled DataLoader).
    The other arguments are those of `audit_features`.
    """
    outputs = layer_outputs(module, inputs, [layers] if isinstance(layers, str) else layers)
    return audit_features(outputs, labels, **options)


def _arrays(features: Features, dataset: Dataset) -> dict[str, np.ndarray]:
    source, given = "", features
    if isinstance(features, str | Path):
        source, given = f"{features}: ", read_features(Path(features), len(dataset.rows))
    named = given if isinstance(given, Mapping) else {"features": given}
    if not named:
        raise InputError(f"{source}there are no arrays to audit. Give at least one.")
    return {
        printable(str(name)): _checked(one, f"{source}{name!r}", dataset)
        for name, one in named.items()
    }


def _checked(given: Any, what: str, dataset: Dataset) -> np.ndarray:
    if isinstance(given, Tensor):
        given = (given.float() if given.is_floating_point() else given).detach().cpu()
    try:
        values = np.asanyarray(given)
    except ValueError as error:
        raise InputError(f"{what} has rows of different lengths. Pad them with NaN.") from error
    rows = len(dataset.rows)
    if values.shape[:1] != (rows,):
        fix = "Put the rows on its first axis." if rows in values.shape else "Give one for each."
        raise InputError(
            f"{what} has {len(values) if values.ndim else 0} rows (its shape is {values.shape}), "
            f"but {dataset.source} has {rows}. {fix}"
        )
    if values.dtype.kind == "O" and all(isinstance(one, str) for one in values.flat):
        values = values.astype(str)
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], 1)
    if values.dtype.kind not in "biufUS" or not values.size:
        raise InputError(f"{what} holds no numbers or text ({values.dtype}). Convert it first.")
    if values.dtype.kind == "f":
        gaps = sum(int((~np.isfinite(chunk)).sum()) for chunk in chunks(values))
        if gaps == values.size:
            raise InputError(f"{what} holds nothing but NaN or infinity. Export it again.")
        if gaps:
            warn(f"{what}: {gaps} values are NaN or infinite. Where they fall is audited too.")
    if all((chunk == values[:1]).all() for chunk in chunks(values)):
        warn(
            f"{what} is the same in every row, so it cannot leak. Check that it was exported right."
        )
    return values.astype(np.uint8) if values.dtype.kind == "b" else values


def _matching(
    others: dict[str, np.ndarray], arrays: dict[str, np.ndarray]
) -> dict[str, np.ndarray]:
    if len(others) == len(arrays) == 1:
        others = dict(zip(arrays, others.values(), strict=True))
    shapes = [
        {
            name: (one.shape, "text" if one.dtype.kind in "US" else "numbers")
            for name, one in side.items()
        }
        for side in (others, arrays)
    ]
    if shapes[0] != shapes[1]:
        raise InputError(f"The features to enrol on are {shapes[0]}. They must be {shapes[1]}.")
    return others


def _parents_first(names: list[str], parents: Mapping[str, str], source: str) -> list[str]:
    if unknown := {*parents, *parents.values()} - set(names):
        raise InputError(f"{source}: has no surface {min(unknown)!r}. It has {', '.join(names)}.")
    try:
        TopologicalSorter({child: [parent] for child, parent in parents.items()}).prepare()
    except CycleError as error:
        circle = " and ".join(dict.fromkeys(error.args[1]))
        raise InputError(
            f"{source}: the parents of {circle} form a circle. Correct them."
        ) from error

    def lineage(name: str) -> list[int]:
        return [*(lineage(parents[name]) if name in parents else []), names.index(name)]

    return sorted(names, key=lineage)
