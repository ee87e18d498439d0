"""The matched probes on an embedding with a planted leak, beside scikit-learn's."""

import sys
import time
import warnings
from functools import cache, partial
from itertools import product

import numpy as np
from contest import Contest
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from veilcam.audit import Problem, Surface, Views
from veilcam.audit.analyses import _probes
from veilcam.audit.analyses._context import Context

_ROWS, _WIDTH, _PEOPLE, _FOLDS, _SEEDS = 2000, 192, 20, 5, 5
_SLACK = 0.01


def probes() -> Contest:
    """The perceptron has our width, and scikit-learn's own rate and rule for stopping."""
    return _contest("linear and MLP probes, five seeds", {}, 5)


def tuned_probes() -> Contest:
    """Its rate and epochs are the quickest that reach our accuracy, on another such embedding."""
    context = _embedding(seed=1)
    wanted, reached = _ours(context)["mlp"] - _SLACK, []
    for rate, batch in product((0.003, 0.01, 0.03), (128, 256)):
        for epochs in (2, 3, 5, 8, 12, 20, 30, 50):
            settings = {"learning_rate_init": rate, "batch_size": batch, "max_iter": epochs}
            start = time.perf_counter()
            if _accuracy(context, MLPClassifier((128,), random_state=0, **settings)) >= wanted:
                reached.append((time.perf_counter() - start, settings))
                break
    if not reached:
        sys.exit(f"No setting of scikit-learn's perceptron reaches {wanted:.1%}.")
    settings = min(reached, key=lambda one: one[0])[1]
    return _contest(
        f"the same, its perceptron tuned to {settings['max_iter']} epochs", settings, None
    )


def _contest(artifacts: str, settings: dict, target: float | None) -> Contest:
    context = _embedding(seed=0)

    def peer() -> dict[str, float]:
        perceptrons = [MLPClassifier((128,), random_state=one, **settings) for one in range(_SEEDS)]
        return {
            "linear": _accuracy(context, LogisticRegression()),
            "mlp": float(np.mean([_accuracy(context, one) for one in perceptrons])),
        }

    def agreement() -> tuple[bool, str]:
        ours, theirs = _ours(context), peer()
        said = "; ".join(f"{name} {ours[name]:.1%} against {theirs[name]:.1%}" for name in theirs)
        return all(ours[name] >= theirs[name] - 2 * _SLACK for name in theirs), said

    return Contest(artifacts, partial(_ours, context), peer, target, agreement, turns=3)


@cache
def _embedding(seed: int) -> Context:
    """Who it is shifts a few hidden causes, which a random network then mixes."""
    random, people = np.random.default_rng(seed), np.arange(_ROWS) % _PEOPLE
    causes = 0.6 * random.standard_normal((_PEOPLE, 24))[people] + random.normal(size=(_ROWS, 24))
    values = np.tanh(causes @ random.normal(0, 0.3, (24, _WIDTH)))
    values = (values + random.normal(0, 0.1, values.shape)).astype(np.float32)
    rows = np.arange(_ROWS)
    problem = Problem.rotating(rows, people, rows, rows // _PEOPLE % _FOLDS)
    surface = Surface("embedding", [lambda: values])
    return Context(Views.of_vectors(values), [], problem, 0, lambda: None, surface)


def _ours(context: Context) -> dict[str, float]:
    return {name: one.value for name, one in _probes.probes(context).figures.items()}


def _accuracy(context: Context, probe) -> float:
    problem, pipeline = context.problem, make_pipeline(StandardScaler(), probe)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        folds = PredefinedSplit(problem.folds)
        guesses = cross_val_predict(pipeline, context.views.plain, problem.classes, cv=folds)
    return float((guesses == problem.classes).mean())
