"""The audit on its own, for the arrays or the torch module of any system."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor, nn

from veilcam.audit import (
    Estimators,
    Surface,
    Views,
    describe,
    layer_outputs,
    own_attackers,
    plan_audit,
)
from veilcam.core.errors import InputError, noting_warnings, shareable
from veilcam.data import read_table, rows_from_columns
from veilcam.data.features import LoadedSurface, load_features
from veilcam.formats import AuditKeywords, AuditOptions, AuditResults, documented
from veilcam.outputs import PRIVATE_WARNINGS, Output, write_private_warnings
from veilcam.report import write_audit_report
from veilcam.study._output import REPORT, RESULTS, audit_output

Features = str | Path | ArrayLike | Mapping[str, ArrayLike]
Labels = str | Path | Mapping[str, ArrayLike]


@documented(AuditOptions.fields_for("audit"))
def audit_features(
    features: Features,
    labels: Labels,
    *,
    attackers: Estimators | None = None,
    parents: Mapping[str, str] | None = None,
    enrol_on: Features | None = None,
    out: str | Path | None = None,
    **options: Unpack[AuditKeywords],
) -> AuditResults:
    """Measure what `features` give away of `subject` and of every `attr_*` column of `labels`.

    Args:
        features: A file, an array, a tensor or a data frame; or a mapping of surface names to
            those. Rows are joined to the labels by a key if both have one, else by position.
        labels: A table, a data frame, or a mapping of column names to arrays. Rows that share
            a `group`, such as the frames of one take, are never split between training and test.
        attackers: scikit-learn classifiers to join the built-in attackers: one, a list, or a
            mapping of names to them. Each fit uses a fresh clone.
        parents: For each surface, the surface that it is computed from.
        enrol_on: The same rows under another optical key, for the `keys` analysis.
        out: A folder for the report and the results.
        **options

    Returns:
        The results. `leakage[surface][target]` is a finding, with `value`, `interval` and
        `verdict`. A lone array is the surface "features".

    >>> from sklearn.svm import SVC
    >>> people = np.arange(4).repeat(10)
    >>> labels = {"subject": people, "group": np.arange(40)}
    >>> finding = audit_features(people, labels, attackers=[SVC()]).leakage["features"]["subject"]
    >>> finding.verdict, finding.ladder["SVC"]
    ('leaks', 1.0)
    """
    chosen, own = AuditOptions.checked(options, "audit"), own_attackers(attackers)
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
        has_images = any("resnet" in Views(surface.values[:1]) for surface in loaded.values())
        analyses = ["keys"] * (enrol_on is not None)
        audit = plan_audit(dataset, chosen, attackers=own, analyses=analyses, images=has_images)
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


@documented(AuditOptions.fields_for("audit"))
def audit_module(
    module: nn.Module,
    inputs: Tensor | np.ndarray | Iterable[Any],
    labels: Labels,
    *,
    layers: str | Sequence[str],
    attackers: Estimators | None = None,
    parents: Mapping[str, str] | None = None,
    enrol_on: Features | None = None,
    out: str | Path | None = None,
    **options: Unpack[AuditKeywords],
) -> AuditResults:
    """Measure what the outputs of a module's layers give away, as `audit_features` does.

    Args:
        module: It runs in evaluation mode, and is left as it was.
        inputs: One tensor, or batches in the order of `labels`, such as an unshuffled DataLoader.
        labels: A table, a data frame, or a mapping of column names to arrays.
        layers: Names from `module.named_modules()`; "" is the module itself.
        attackers: scikit-learn classifiers to join the built-in attackers.
        parents: For each layer, the layer that its output is computed from.
        enrol_on: The same layers' outputs under another optical key, for the `keys` analysis.
        out: A folder for the report and the results.
        **options

    Returns:
        The results, with a surface for each layer. The module's own output is "output".

    >>> people = np.arange(4).repeat(10)
    >>> labels = {"subject": people, "group": np.arange(40)}
    >>> results = audit_module(nn.Sequential(nn.ReLU()), people, labels, layers=["0"])
    >>> results.leakage["0"]["subject"].verdict
    'leaks'
    """
    # Bad arguments are refused before the module runs, which may take long.
    AuditOptions.checked(options, "audit")
    own = own_attackers(attackers)
    _output(out, labels, enrol_on)
    outputs = layer_outputs(module, inputs, [layers] if isinstance(layers, str) else layers)
    return audit_features(
        outputs, labels, attackers=own, parents=parents, enrol_on=enrol_on, out=out, **options
    )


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
