"""The audit on its own, for the arrays or the torch module of any system."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor, nn

from veilcam.audit import (
    Estimators,
    own_attackers,
    run_module,
)
from veilcam.core.errors import InputError
from veilcam.formats import AuditKeywords, AuditOptions, AuditResults, documented
from veilcam.outputs import Output
from veilcam.study._output import audit_output
from veilcam.study._record import Invocation
from veilcam.study._reviewing import Features, Labels, Review


@documented(AuditOptions.fields_for("audit"))
def audit_features(
    features: Features,
    labels: Labels,
    *,
    attackers: Estimators | None = None,
    parents: Mapping[str, str] | None = None,
    enrol_on: Features | None = None,
    inputs: str | Path | ArrayLike | None = None,
    similar: Features | None = None,
    out: str | Path | None = None,
    show_clear: bool = False,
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
        enrol_on: The same rows under another optical key, to be linked with these.
        inputs: What the features were computed from, for decoders to rebuild: a .npy file, an
            array, a tensor, a table with a `path` column, or a folder of images.
        similar: The features of an input that is similar to each row's, such as a recompressed
            photo, with which an attacker tries to single out its record.
        out: A folder for the report and the results.
        show_clear: Whether the report shows a few input images, and the same rebuilt.
        **options

    Returns:
        The results. `leakage[surface][target]` is a finding, with `value`, `interval` and
        `verdict`, and `risks(surface)` has the further risks. A lone array is the surface
        "features".

    >>> from sklearn.svm import SVC
    >>> people = np.arange(4).repeat(10)
    >>> labels = {"subject": people, "group": np.arange(40)}
    >>> finding = audit_features(people, labels, attackers=[SVC()]).leakage["features"]["subject"]
    >>> finding.verdict, finding.ladder["SVC"]
    ('leaks', 1.0)
    """
    if show_clear and inputs is None:
        raise InputError("--show-clear shows rebuilt inputs, but there are none. Add --inputs.")
    output = _output(out, features, labels, enrol_on, inputs, similar)
    chosen, own = AuditOptions.checked(options, "audit"), own_attackers(attackers)
    files = {"FEATURES": features, "labels": labels, "enrol-on": enrol_on}
    files |= {"inputs": inputs, "similar": similar}
    pairs = [f"{child}={parent}" for child, parent in (parents or {}).items()]
    choices = {"parent": pairs, "show_clear": show_clear or None}
    called = Invocation("audit", files, output and output.root, [chosen], choices, bool(own))
    review = Review(labels, chosen, own, parents or {}, enrol_on, output, show_clear, called)
    return review.run(features, inputs=inputs, similar=similar)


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
    show_clear: bool = False,
    **options: Unpack[AuditKeywords],
) -> AuditResults:
    """Measure what the outputs of a module's layers give away, as `audit_features` does.

    Decoders try to rebuild the inputs, and the first of them are run again with slight noise, to
    stand for similar inputs.

    Args:
        module: It runs in evaluation mode, and is left as it was.
        inputs: One tensor, or batches in the order of `labels`, such as an unshuffled DataLoader.
        labels: A table, a data frame, or a mapping of column names to arrays.
        layers: Names from `module.named_modules()`; "" is the module itself.
        attackers: scikit-learn classifiers to join the built-in attackers.
        parents: For each layer, the layer that its output is computed from.
        enrol_on: The same layers' outputs under another optical key, to be linked with these.
        out: A folder for the report and the results.
        show_clear: Whether the report shows a few input images, and the same rebuilt.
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
    chosen, own = AuditOptions.checked(options, "audit"), own_attackers(attackers)
    output = _output(out, labels, enrol_on)
    called = Invocation("audit", {}, None, [chosen], {"layer": layers}, has_objects=True)
    review = Review(labels, chosen, own, parents or {}, enrol_on, output, show_clear, called)
    ran = run_module(module, inputs, [layers] if isinstance(layers, str) else layers, chosen.seed)
    return review.run(ran.outputs, module=ran)


def _output(out: str | Path | None, *inputs: object) -> Output | None:
    files = [Path(given) for given in inputs if isinstance(given, str | Path)]
    return None if out is None else audit_output(Path(out), files)
