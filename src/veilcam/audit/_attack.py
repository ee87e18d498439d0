"""Run attackers on one surface, fold by fold. No attacker outlives its fold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from veilcam._device import seeded
from veilcam.audit._enrolment import Enrolment
from veilcam.audit._folds import Problem
from veilcam.audit._intervals import Tally
from veilcam.audit._ladder import Attacker
from veilcam.audit._views import Views

# Beyond these, enrolment is a sample: time then grows linearly and memory not at all.
_MAX_ENROLLED_ROWS, _MAX_ENROLLED_VALUES = 20_000, 60_000_000
_TEST_CHUNK = 512
_MANY_ROWS = 2000

_thread_pools = cache(ThreadpoolController)


class Outcome(NamedTuple):
    """What a ladder achieved. The first axis of each array runs over the attackers."""

    attackers: np.ndarray
    ranks: np.ndarray  # (attackers, rows): where the true class came; 0 is a hit
    merit: np.ndarray  # (attackers, test folds): how it did on that fold's enrolment rows alone


def attack(
    views: Views,
    problem: Problem,
    attackers: Mapping[str, Attacker],
    seed: int,
    *,
    tested_on: Views | None = None,
    nested: bool = True,
) -> Outcome:
    """`tested_on` shows the attackers another surface than the one they enrolled on."""
    usable = {name: one for name, one in attackers.items() if one.view in views}
    ladder = list(usable.values())

    def run(left_out: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        held = np.isin(problem.folds, left_out)
        # NumPy's idle threads spin for longer than a small fit takes, which starves torch's.
        threads = 1 if len(problem.rows) < _MANY_ROWS else None
        with seeded(seed), _thread_pools().limit(limits=threads, user_api="blas"):
            return held, _ranks(views, tested_on or views, problem, ladder, held, seed)

    ranks = np.full((len(ladder), len(problem.rows)), problem.class_count, np.int32)
    for fold in problem.test_folds:
        held, found = run([fold])
        ranks[:, held] = found

    validation = np.full((len(problem.test_folds), *ranks.shape), -1, np.int32)
    for pair in problem.validation_pairs() if nested else []:
        held, found = run(pair)
        for position, fold in enumerate(problem.test_folds):
            if fold in pair:
                other = problem.folds != fold
                validation[position][:, held & other] = found[:, other[held]]
    merit = [[_merit(row, problem.classes) for row in fold] for fold in validation]
    return Outcome(np.array(list(usable)), ranks, np.array(merit).T)


def strongest(outcomes: Sequence[Outcome], problem: Problem) -> tuple[np.ndarray, list[int]]:
    """Each row's rank under its fold's best attacker, and those attackers' places in `outcomes`."""
    ranks = np.concatenate([outcome.ranks for outcome in outcomes])
    winners = np.concatenate([outcome.merit for outcome in outcomes]).argmax(0)
    chosen = np.full(len(problem.rows), problem.class_count)
    for fold, winner in zip(problem.test_folds, winners, strict=True):
        chosen[problem.folds == fold] = ranks[winner, problem.folds == fold]
    return chosen, winners.tolist()


def tally(correct: np.ndarray, problem: Problem, among: np.ndarray | None = None) -> Tally:
    """Balanced accuracy over the tested rows."""
    rows = problem.tested if among is None else problem.tested & among
    return Tally.of(correct[rows], problem.units[rows], problem.classes[rows])


def _merit(ranks: np.ndarray, classes: np.ndarray) -> float:
    """Balanced accuracy; near misses count a little, to settle close calls on few rows."""
    ranks, classes = ranks[ranks >= 0], classes[ranks >= 0]
    if not len(ranks):
        return 0.0
    credit = (ranks == 0) + 0.2 / (ranks + 1)
    return float(np.average(credit, weights=1 / np.bincount(classes)[classes]))


def _ranks(
    views: Views,
    tested_on: Views,
    problem: Problem,
    ladder: Sequence[Attacker],
    held: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Enrol every attacker on the rows that are not held out, and rank the rest."""
    rows, truth = problem.rows[held], problem.classes[held]
    found = []
    for view, attackers in groupby(ladder, lambda attacker: attacker.view):
        limit = min(_MAX_ENROLLED_ROWS, _MAX_ENROLLED_VALUES // views[view][0].size)
        chosen = _sample(np.flatnonzero(~held), problem.classes, limit, seed)
        known, classes = np.unique(problem.classes[chosen], return_inverse=True)
        enrolled = Enrolment(np.array(views[view][problem.rows[chosen]]), classes)
        for attacker in attackers:
            guess = attacker.enrol(enrolled) if len(known) > 1 else _only_class
            chunks = _chunks(tested_on[view], rows, truth)
            found.append(np.concatenate([_rank(guess, known, problem, *one) for one in chunks]))
    return np.array(found)


def _only_class(values: np.ndarray) -> np.ndarray:
    return np.zeros((len(values), 1))


def _chunks(
    view: np.ndarray, rows: np.ndarray, truth: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for first in range(0, len(rows), _TEST_CHUNK):
        part = slice(first, first + _TEST_CHUNK)
        yield np.array(view[rows[part]]), truth[part]


def _rank(
    guess: Callable[[np.ndarray], np.ndarray],
    known: np.ndarray,
    problem: Problem,
    values: np.ndarray,
    truth: np.ndarray,
) -> np.ndarray:
    scores = np.full((len(truth), problem.class_count), -np.inf)
    scores[:, known] = np.nan_to_num(guess(values), nan=-np.inf)
    own = scores[np.arange(len(truth)), truth][:, None]
    # A tie goes to the lower class, so an attacker that knows nothing scores exactly the baseline.
    ahead = (scores > own) | ((scores == own) & (np.arange(problem.class_count) < truth[:, None]))
    return np.asarray(ahead.sum(1))


def _sample(candidates: np.ndarray, classes: np.ndarray, limit: int, seed: int) -> np.ndarray:
    """At most `limit` candidates, taken from each class in turn, but at least one from each."""
    if len(candidates) <= limit:
        return candidates
    order = np.random.default_rng(seed).permutation(candidates)
    order = order[np.argsort(classes[order], kind="stable")]
    turn = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return np.sort(order[np.argsort(turn, kind="stable")[: max(limit, (turn == 0).sum())]])
