"""A user's scikit-learn classifier as an attacker."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.core.errors import InputError
from veilcam.core.fingerprint import fingerprint
from veilcam.core.keys import file_digest, key

_SCORING_METHODS = ("predict_proba", "decision_function")


class Estimator(Protocol):
    """A classifier with `fit`, and `predict`, `predict_proba` or `decision_function`."""

    def fit(self, rows: Any, classes: Any, /) -> Any: ...


def estimator_attacker(name: str, estimator: Any) -> Attacker:
    """Wrap an unfitted copy of `estimator`, or raise an `InputError` if it is no classifier."""
    with _blaming(name, "cannot be copied"):
        template, kind = clone(estimator, safe=False), _estimator_type(estimator)
        settings = code_and_parameters(template)
    # Some classifiers have no `predict` until they are fitted, so a declared type comes first.
    usable = kind == "classifier" if kind else hasattr(template, "fit") and _predicts(template)
    if isinstance(template, type) or not usable:
        raise InputError(
            f"attacker {name!r} is not a classifier{f' but a {kind}' * bool(kind)}. Give an "
            "instance of a scikit-learn classifier, such as SVC(), or a pipeline that ends in one."
        )
    originals = [part for part in _parts(estimator) if hasattr(part, "get_params")]
    if any(part is original for part in _parts(template) for original in originals):
        raise InputError(
            f"attacker {name!r} is or holds a frozen estimator, which may have seen the test rows. "
            "Give one that can be fitted afresh."
        )
    # Results are shared, so paths and addresses are left out.
    shown = re.sub(r"'([^']*)'|<.*?>", _without_path, " ".join(repr(template).split()))
    description = f"the estimator {name if shown == '...' else shown}"
    # It does not vote, so that a weak estimator cannot weaken the ensemble.
    enrol = partial(_enrol, name, template)
    return Attacker("features", enrol, description, settings, votes=False)


def estimator_name(estimator: Any) -> str:
    """Return the name of its class; for a pipeline, those of its steps joined by plus signs."""
    if isinstance(estimator, Pipeline):
        return "+".join(estimator_name(step) for _, step in estimator.steps if hasattr(step, "fit"))
    if isinstance(estimator, str):  # a mistake, which the error should quote
        return estimator
    return (estimator if isinstance(estimator, type) else type(estimator)).__name__


def code_and_parameters(value: object) -> str:
    """Return a digest of an estimator or a function, for the audit's key."""
    # `fingerprint` knows installed code only by name, so the files of its modules are added.
    modules = filter(None, map(inspect.getmodule, _parts(value)))
    files = [
        getattr(module, "__file__", None) for module in modules if module.__name__ != "__main__"
    ]
    paths = [Path(file) for file in files if file]
    return key(fingerprint(value), [file_digest(path) for path in paths if path.is_file()])


def _enrol(name: str, template: Any, enrolled: Enrolment) -> Guess:
    classes = np.arange(enrolled.class_count)
    if (enrolled.values == enrolled.values[0]).all():  # nothing to learn, and many would raise
        return lambda values: np.zeros((len(values), len(classes)))
    model = clone(template, safe=False)
    for part in _parts(model):
        if getattr(part, "random_state", 0) is None:
            part.random_state = torch.initial_seed()  # the audit's seed
    rows, columns = enrolled.values.shape
    # It gets copies throughout, since it may work in place on what other attackers read next.
    with _blaming(name, f"cannot be fitted on {rows} rows of {columns} values"):
        model.fit(enrolled.values.copy(), enrolled.classes.copy())
        if not _predicts(model):
            raise TypeError("it has no method to predict with")

    def guess(values: np.ndarray) -> np.ndarray:
        with _blaming(name, "cannot predict"):
            return _scores(model, values, classes)

    return guess


def _scores(model: Any, values: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return (rows, classes). The first guess is `predict`'s, and scores order the others."""
    scores = np.zeros((len(values), len(classes)))
    if method := next((name for name in _SCORING_METHODS if hasattr(model, name)), None):
        given = np.asarray(getattr(model, method)(values.copy()), float)
        given = np.stack([-given, given], 1) if given.ndim == 1 else given
        if np.isnan(given).any():
            raise ValueError(f"{method} gives NaN")
        if given.shape == scores.shape:
            scores[:, getattr(model, "classes_", classes)] = given
        elif not hasattr(model, "predict"):  # with it, scores for pairs of classes do no harm
            raise ValueError(f"{method} does not give one score for each class")
    if hasattr(model, "predict"):
        chosen = np.reshape(model.predict(values.copy()), (len(values), 1)) == classes
        if not chosen.any(1).all():
            raise ValueError("predict gives values that are not among the classes")
        scores = np.where(chosen, np.inf, scores.clip(max=np.finfo(np.float32).max))
    return scores


@contextmanager
def _blaming(name: str, failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # whatever the user's code raises
        raise InputError(
            f"attacker {name!r} {failure} ({type(error).__name__}: {error}). "
            "Correct its parameters or its code, or leave it out."
        ) from error


def _predicts(model: Any) -> bool:
    return any(hasattr(model, method) for method in ("predict", *_SCORING_METHODS))


def _estimator_type(estimator: Any) -> str | None:
    """Return what it declares itself to be, such as "regressor"."""
    if isinstance(estimator, type):
        return None
    kind = getattr(estimator, "_estimator_type", None)  # before scikit-learn 1.6
    with suppress(AttributeError):
        kind = estimator.__sklearn_tags__().estimator_type
    return kind


def _without_path(match: re.Match[str]) -> str:
    return match[0] if re.fullmatch(r"[\w-]+", match[1] or "") else "..."


def _parts(value: Any) -> Iterator[Any]:
    """Yield `value` and, depth first, all that its parameters hold."""
    yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    elif isinstance(value, partial):
        value = [value.func, value.args, value.keywords]
    if isinstance(value, list | tuple | dict):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _parts(child)
