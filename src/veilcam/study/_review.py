"""The audit on its own, for the arrays or the torch module of any system."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor, nn

from veilcam.audit import Surface, Views, describe, layer_outputs, plan_audit
from veilcam.core.errors import InputError, noting_warnings, shareable
from veilcam.data import read_table, rows_from_columns
from veilcam.data.features import LoadedSurface, load_features
from veilcam.formats import AuditOptions, AuditResults
from veilcam.outputs import PRIVATE_WARNINGS, Output, write_private_warnings
from veilcam.report import write_audit_report
from veilcam.study._output import REPORT, RESULTS, audit_output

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

    Args:
        features: A file, an array, a tensor or a data frame; or a mapping of surface names to
            those. Rows are joined to the labels by a key if both have one, else by position.
        labels: A table, a data frame, or a mapping of column names to arrays.
        parents: For each surface, the surface that it is computed from.
        enrol_on: The same rows under another optical key, for the `keys` analysis.
        out: A folder for the report and the results.
        **options: Those in docs/audit.md.

    >>> people = np.arange(4).repeat(10)
    >>> labels = {"subject": people, "group": np.arange(40)}
    >>> audit_features(people, labels).leakage["features"]["subject"].verdict
    'leaks'
    """
    chosen = AuditOptions.checked(options, "audit")
    source = str(features) if isinstance(features, str | Path) else "features"
    output = _output(out, features, labels, enrol_on)
    with noting_warnings() as warnings:
        dataset = (
            read_table(Path(labels))
            if isinstance(labels, str | Path)
            else rows_from_columns(labels)
        )
        loaded = load_features(features, dataset, labels=labels, enrol_on=enrol_on)
        order = _parents_first(list(loaded), parents or {}, source)
        has_pictures = any("resnet" in Views(surface.values[:1]) for surface in loaded.values())
        audit = plan_audit(
            dataset, chosen, pictures=has_pictures, analyses=["keys"] * (enrol_on is not None)
        )
        if not audit.targets:
            causes = " ".join(str(line) for line in warnings if "not measured" in line.message)
            raise InputError(
                f"{dataset.source}: nothing to audit. "
                + (causes or "Add a `subject` column, or columns named attr_*.")
            )
        surfaces = [_surface(name, loaded[name], (parents or {}).get(name)) for name in order]
        leakage = audit.run(surfaces)
    results = AuditResults(
        source="features",  # a file may be named after a person
        leakage=leakage,
        max_advantage=chosen.max_advantage,
        attackers=describe(audit.attackers, [leakage]),
        warnings=shareable(warnings),
        not_measured=audit.not_measured,
    )
    if output:
        with output.writing() as draft:
            write_private_warnings(draft / PRIVATE_WARNINGS, warnings)
            results.save(draft / RESULTS)
            write_audit_report(results, draft / REPORT)
    return results


def audit_module(
    module: nn.Module,
    inputs: Tensor | np.ndarray | Iterable[Any],
    labels: Labels,
    *,
    layers: str | Sequence[str],
    **options: Any,
) -> AuditResults:
    """Audit the outputs of a module's layers.

    Args:
        module: It runs in evaluation mode, and is left as it was.
        inputs: One tensor, or batches in the order of `labels`, such as an unshuffled DataLoader.
        labels: As for `audit_features`.
        layers: Names from `module.named_modules()`; "" is the module itself.
        **options: The other arguments of `audit_features`.
    """
    _output(options.get("out"), labels, options.get("enrol_on"))  # refuse before the long work
    outputs = layer_outputs(module, inputs, [layers] if isinstance(layers, str) else layers)
    return audit_features(outputs, labels, **options)


def _output(out: str | Path | None, *inputs: object) -> Output | None:
    files = [Path(given) for given in inputs if isinstance(given, str | Path)]
    return None if out is None else audit_output(Path(out), files)


def _surface(name: str, loaded: LoadedSurface, parent: str | None) -> Surface:
    pair = loaded.other_key
    return Surface(
        name,
        [lambda: loaded.values],
        parent,
        variants={"enrolled on the other features": (lambda: pair[0], lambda: pair[1])}
        if pair
        else {},
        any_encoding=True,
        tokens=loaded.tokens,
        doubts=loaded.doubts,
    )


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
