"""The audit on its own, for the arrays or the model of any system."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike
from torch import Tensor

from veilcam.audit import Estimators, own_attackers
from veilcam.core.errors import InputError
from veilcam.core.files import expand_home
from veilcam.core.meter import never_silent
from veilcam.foreign import AnyModel, open_model, run_model
from veilcam.formats import AuditKeywords, AuditOptions, Preprocessing, documented
from veilcam.outputs import Output
from veilcam.results import FeatureAuditResults
from veilcam.study._output import audit_output
from veilcam.study._record import Invocation
from veilcam.study._reviewing import Features, Labels, Review


@documented(AuditOptions.fields_for("audit"))
@never_silent("Working")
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
) -> FeatureAuditResults:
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
    choices = _flags(parents, show_clear)
    called = Invocation(
        "audit", files, output.root if output else None, [chosen], choices, bool(own)
    )
    review = Review(labels, chosen, own, parents or {}, enrol_on, output, show_clear, called)
    return review.run(features, inputs=inputs, similar=similar)


@documented(AuditOptions.fields_for("audit"))
@never_silent("Working")
def audit_module(
    module: AnyModel,
    inputs: str | Path | Tensor | np.ndarray | Mapping[str, Any] | Iterable[Any] | None = None,
    labels: Labels | None = None,
    *,
    layers: str | Sequence[str] = (),
    preprocessing: Mapping[str, Any] | None = None,
    attackers: Estimators | None = None,
    parents: Mapping[str, str] | None = None,
    enrol_on: Features | None = None,
    similar: Features | None = None,
    out: str | Path | None = None,
    show_clear: bool = False,
    **options: Unpack[AuditKeywords],
) -> FeatureAuditResults:
    """Measure what the outputs of a model's layers give away, as `audit_features` does.

    Decoders try to rebuild the inputs, and the first of them are run again with slight noise, to
    stand for similar inputs. See docs/guide/audit.md.

    Args:
        module: A torch module, which runs in evaluation mode and is left as it was; an .onnx
            file; the name or the folder of a timm or transformers model; or a callable from a
            batch to an array, or to a tuple or a mapping of arrays.
        inputs: In the order of `labels`: an array, a tensor, a mapping of the model's input names
            to those, a .npy or .npz file, or batches such as an unshuffled DataLoader. Or images:
            a folder, or a table with a `path` column, which by default is `labels`.
        labels: A table, a data frame, or a mapping of column names to arrays. It is required.
        layers: Names from `list_layers`, or of the arrays that a callable returns. By default,
            the model's outputs.
        preprocessing: How images go into a model that has none of its own, as
            (pixel * `scale` - `mean`) / `std` with pixels in 0..1; and `channels` ("rgb", "bgr"
            or "grey"), `layout` ("nchw" or "nhwc") and `size`. Unless one of the first three is
            given, no finding on image files is `within-limit`.
        attackers: scikit-learn classifiers to join the built-in attackers.
        parents: For each surface, the one that it is computed from. An ONNX graph tells its own.
        enrol_on: The same layers' outputs under another optical key, to be linked with these.
        similar: The same layers' outputs for similar inputs, in place of those with noise.
        out: A folder for the report and the results.
        show_clear: Whether the report shows a few input images, and the same rebuilt.
        **options

    Returns:
        The results, with a surface for each layer. A module's own output is "output". `model`
        says which model was run, and how its inputs were prepared.

    >>> people = np.arange(4).repeat(10)
    >>> labels = {"subject": people, "group": np.arange(40)}
    >>> results = audit_module(lambda batch: {"doubled": 2 * batch}, people, labels)
    >>> results.leakage["doubled"]["subject"].verdict
    'leaks'
    """
    # Bad arguments are refused before the model is loaded and run, which may take long.
    if labels is None:
        raise InputError("labels: are missing. Give a table with a row for each input.")
    chosen, own = AuditOptions.checked(options, "audit"), own_attackers(attackers)
    stated = Preprocessing.checked(preprocessing or {})
    names = [layers] if isinstance(layers, str) else list(layers or ())
    by_name = isinstance(module, str) and not expand_home(module).exists()
    files: dict[str, object] = {"MODEL": None if by_name else module, "labels": labels}
    files |= {"inputs": inputs, "enrol-on": enrol_on, "similar": similar}
    output = _output(out, *files.values())
    choices = {"model": module if by_name else None, "layer": names} | _flags(parents, show_clear)
    for name, value in stated.model_dump(exclude_unset=True).items():
        choices[name] = ",".join(map(str, value)) if isinstance(value, tuple) else value
    called = Invocation(
        "audit", files, output.root if output else None, [chosen], choices, bool(own)
    )

    model = open_model(module)
    parents = model.parents(names) | dict(parents or {})
    review = Review(labels, chosen, own, parents, enrol_on, output, show_clear, called)
    return review.run(
        partial(run_model, model, inputs, names, stated, chosen.seed), similar=similar
    )


def _flags(parents: Mapping[str, str] | None, show_clear: bool) -> dict[str, object]:
    pairs = [f"{child}={parent}" for child, parent in (parents or {}).items()]
    return {"parent": pairs, "show_clear": show_clear or None}


def _output(out: str | Path | None, *inputs: object) -> Output | None:
    files = [Path(given) for given in inputs if isinstance(given, str | Path)]
    return None if out is None else audit_output(Path(out), files)
