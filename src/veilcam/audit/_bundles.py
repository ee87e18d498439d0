"""Attacks on bundles: several releases of one person that an attacker sees together."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from veilcam.audit._attack import Outcome, attack
from veilcam.audit._folds import Problem
from veilcam.audit._protocols import in_time_order
from veilcam.audit._views import Views
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._enrolment import Enrolment, Guess
from veilcam.audit.attackers._probes import centroid, gaussian, pca_lda
from veilcam.audit.attackers._screening import best_columns
from veilcam.core.memmap import to_memmap
from veilcam.data import Row

Aggregator = Callable[[Enrolment], Guess]

LEAST_FRACTION_OF_PEOPLE = 0.8  # with fewer, the baseline would no longer be comparable


def runs_of_releases(rows: Sequence[Row], problem: Problem) -> list[np.ndarray]:
    """Positions in `problem`, in time order, of each person in each unit, without overlaps."""
    runs: dict[tuple[int, ...], list[int]] = {}
    used_until: dict[object, float] = {}
    for position in in_time_order(rows).tolist():
        row = rows[position]
        if row.path and row.start is not None and row.end is not None:
            if row.start < used_until.get((row.path, row.subject), -np.inf):
                continue
            used_until[row.path, row.subject] = row.end
        home = (problem.units[position], problem.folds[position], problem.classes[position])
        runs.setdefault(home, []).append(position)
    return [np.array(run) for run in runs.values()]


def bundle(
    runs: Sequence[np.ndarray], whole: Problem, count: int
) -> tuple[np.ndarray, Problem] | None:
    """Cut runs into bundles of `count`. Return their rows and their problem, or None if too few."""
    members = np.concatenate([run[: len(run) // count * count].reshape(-1, count) for run in runs])
    classes, folds = whole.classes[members[:, 0]], whole.folds[members[:, 0]]
    homes = np.zeros((whole.class_count, whole.folds.max() + 1), bool)
    homes[classes, folds] = True
    covered = (homes.sum(1) > 1) & homes[:, whole.test_folds].any(1)  # both enrolled and tested
    if covered.sum() < max(2, LEAST_FRACTION_OF_PEOPLE * whole.class_count):
        return None
    members, folds = members[covered[classes]], folds[covered[classes]]
    classes = np.unique(classes[covered[classes]], return_inverse=True)[1]
    tested = tuple(fold for fold in whole.test_folds if fold in folds)
    problem = Problem(np.arange(len(members)), classes, whole.units[members[:, 0]], folds, tested)
    return whole.rows[members], problem


def attack_bundles(
    values: np.ndarray,
    members: np.ndarray,
    problem: Problem,
    aggregators: Mapping[str, Aggregator],
    seed: int,
    *,
    nested: bool = True,
) -> Outcome:
    """Attack `values[members]`, which is (bundles, releases, values), with each aggregator."""
    parts = np.array_split(members, 1 + members.size * values.shape[1] // 4_000_000)
    views = Views.of_vectors(to_memmap(np.asarray(values[part], np.float32) for part in parts))
    attackers = {
        name: Attacker("vector", enrol, name, votes=False) for name, enrol in aggregators.items()
    }
    return attack(views, problem, attackers, seed, nested=nested)


def _summarising(summary: Callable[[np.ndarray], np.ndarray], enrolled: Enrolment) -> Guess:
    guess = pca_lda(Enrolment(summary(enrolled.values), enrolled.classes))
    return lambda bundles: guess(summary(bundles))


def _voting(enrol: Aggregator, enrolled: Enrolment) -> Guess:
    """Enrols on single releases, and adds up the log-likelihoods of a bundle's."""
    _, count, width = enrolled.values.shape
    guess = enrol(enrolled.unbundled)
    return lambda bundles: guess(bundles.reshape(-1, width)).reshape(len(bundles), count, -1).sum(1)


def _best_standardised_columns(enrolled: Enrolment) -> Guess:
    guess = best_columns(replace(enrolled, values=enrolled.standardised))
    return lambda rows: guess(enrolled.standardise(rows))


def _mean_and_change(bundles: np.ndarray) -> np.ndarray:
    change = np.abs(np.diff(bundles, axis=1, prepend=bundles[:, :1]))
    return np.hstack([bundles.mean(1), change.mean(1)])


TOKEN_VOTE: Aggregator = partial(_voting, centroid)  # on counts of tokens, about their likelihood
# On tokens, the mean is their histogram. On equal enrolment scores, the earlier one counts.
AGGREGATORS: dict[str, Aggregator] = {
    "vote": partial(_voting, pca_lda),
    "vote on the best columns": partial(_voting, _best_standardised_columns),
    "vote by naive Bayes": partial(_voting, gaussian),
    "mean": partial(_summarising, lambda bundles: bundles.mean(1)),
    "mean and spread": partial(
        _summarising, lambda bundles: np.hstack([bundles.mean(1), bundles.std(1)])
    ),
    "mean and change": partial(_summarising, _mean_and_change),
}
