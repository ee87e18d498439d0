"""Run attackers on one surface, fold by fold. No attacker outlives its fold."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from veilcam.audit._folds import MANY_ROWS, Problem
from veilcam.audit._intervals import Tally
from veilcam.audit._views import Views
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._enrolment import Enrolment, sample_evenly
from veilcam.audit.attackers._screening import ROWS_PER_CLASS
from veilcam.audit.attackers._suite import ENSEMBLE
from veilcam.core.memmap import to_memmap
from veilcam.nn import seeded

# Beyond these, enrolment is a sample: time then grows linearly and memory not at all.
_MAX_ENROLLED_ROWS, _MAX_ENROLLED_VALUES = 100_000, 60_000_000
_TEST_CHUNK, _BATCHED_TEST_CHUNK = 512, 8
_TEST_CHUNK_VALUES = 32_000_000
_SMALLEST_ENSEMBLE = 4
_LARGEST_VARIANCE = 0.16  # of the difference of two attackers' hits, which agree on most rows

_thread_pools = cache(ThreadpoolController)


class Outcome(NamedTuple):
    """What a suite of attackers achieved. The first axis of each array runs over the attackers."""

    attackers: np.ndarray
    ranks: np.ndarray  # (attackers, rows): where the true class came; 0 is a hit
    merit: np.ndarray  # (attackers, test folds): how it did on that fold's enrolment rows alone
    guesses: np.ndarray  # (attackers, rows): the class that came first


def attack(
    views: Views,
    problem: Problem,
    attackers: Mapping[str, Attacker],
    seed: int,
    *,
    tested_on: Views | None = None,
    nested: bool = True,
) -> Outcome:
    """Train and test every attacker that can read the surface, on every fold.

    Args:
        views: The surface.
        problem: Its rows' classes and folds.
        attackers: By name. With enough of them, their ensemble competes too.
        seed: For sampling and training.
        tested_on: Another surface to test on than the one that they enrol on.
        nested: Whether to cross-validate within each fold's enrolment rows, which gives the merit
            that `strongest` chooses by.
    """
    usable = {name: attacker for name, attacker in attackers.items() if attacker.view in views}
    suite = list(usable.values())
    voters = sum(attacker.votes for attacker in suite)
    names = [ENSEMBLE, *usable] if voters >= _SMALLEST_ENSEMBLE else list(usable)

    def run(held: np.ndarray) -> np.ndarray:
        # NumPy's idle threads spin for longer than a small fit takes, which starves torch's.
        threads = 1 if len(problem.rows) < MANY_ROWS else None
        # BLAS now and then flags finite products of small matrices as invalid.
        with _thread_pools().limit(limits=threads, user_api="blas"), np.errstate(invalid="ignore"):
            found = _ranks(views, tested_on or views, problem, suite, held, seed)
        return found[:, -len(names) :]

    ranks, guesses = both = np.full(
        (2, len(names), len(problem.rows)), problem.class_count, np.int32
    )
    for fold in problem.test_folds:
        both[..., problem.folds == fold] = run(problem.folds == fold)

    validation = np.full((len(problem.test_folds), *ranks.shape), -1, np.int32)
    for held, informed in problem.validations() if nested else []:
        found = run(held)[0]
        for fold in informed:
            other = problem.folds != fold
            validation[problem.test_folds.index(fold)][:, held & other] = found[:, other[held]]
    merit = np.array([[_merit(row, problem.classes) for row in fold] for fold in validation]).T
    if names[0] == ENSEMBLE:
        # The best of many noisy scores is mostly luck, so another attacker must beat the
        # ensemble (on tokens, the lookup) by about a standard error.
        units = [len(np.unique(problem.units[fold[0] >= 0])) for fold in validation]
        favoured = names.index("lookup") if "lookup" in names else 0
        scored = [fold[favoured][fold[favoured] >= 0] for fold in validation]
        accuracy = np.array([((rank == 0).sum() + 0.5) / (len(rank) + 1) for rank in scored])
        variance = np.minimum(2 * accuracy * (1 - accuracy), _LARGEST_VARIANCE)
        merit[favoured] += np.sqrt(variance / np.maximum(units, 1))
    return Outcome(np.array(names), ranks, merit, guesses)


def strongest(outcomes: Sequence[Outcome], problem: Problem) -> tuple[np.ndarray, list[int]]:
    """Return each row's rank under its fold's best attacker, and those attackers' indices."""
    ranks = np.concatenate([outcome.ranks for outcome in outcomes])
    winners = np.concatenate([outcome.merit for outcome in outcomes]).argmax(0)
    chosen = np.full(len(problem.rows), problem.class_count)
    for fold, winner in zip(problem.test_folds, winners, strict=True):
        chosen[problem.folds == fold] = ranks[winner, problem.folds == fold]
    return chosen, winners.tolist()


def tally(correct: np.ndarray, problem: Problem, among: np.ndarray | None = None) -> Tally:
    """Balanced accuracy over the tested rows."""
    rows = problem.tested if among is None else problem.tested & among
    counted = Tally.of(correct[rows], problem.units[rows], problem.classes[rows])
    return replace(counted, worth=problem.unit_worth)


def clearly_over(correct: np.ndarray, problem: Problem, limit: float, *, among: int) -> bool:
    """Whether an attacker's whole interval is over the limit, widened as one `among` so many."""
    return tally(correct, problem).interval(1 - 0.05 / among)[0] > limit


def best_single(outcome: Outcome) -> str:
    """The one attacker that did best on enrolment rows, for checks that cannot afford them all."""
    merit = np.where(outcome.attackers == ENSEMBLE, -1, outcome.merit.mean(1))
    return str(outcome.attackers[merit.argmax()])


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
    suite: Sequence[Attacker],
    held: np.ndarray,
    seed: int,
) -> np.ndarray:
    """Enrol on the rows that are not held out, and score the rest.

    Returns:
        The true class's rank and the first guess, each as (the ensemble and the attackers, rows).
    """
    rows, truth = problem.rows[held], problem.classes[held]
    votes = np.zeros((len(rows), problem.class_count), np.float32)
    found = np.zeros((2, 1 + len(suite), len(rows)), np.int32)
    enrolments: dict[str, tuple[np.ndarray, Enrolment]] = {}
    for number, attacker in enumerate(suite, 1):
        if attacker.view not in enrolments:  # only one view is held at a time
            least = ROWS_PER_CLASS * problem.class_count if attacker.view == "ranks" else 0
            enrol = _enrol_on_disk if attacker.batches else partial(_enrol, least=least, seed=seed)
            enrolments = {attacker.view: enrol(views[attacker.view], problem, ~held)}
        known, enrolled = enrolments[attacker.view]
        with seeded(seed):
            guess = attacker.enrol(enrolled) if len(known) > 1 else _only_class
        chunk = _BATCHED_TEST_CHUNK if attacker.batches else _TEST_CHUNK
        chunk = max(1, min(chunk, _TEST_CHUNK_VALUES // enrolled.values[0].size))
        for first in range(0, len(rows), chunk):
            part = slice(first, first + chunk)
            scores = np.full(votes[part].shape, -np.inf)
            guessed = guess(np.array(tested_on[attacker.view][rows[part]]))
            scores[:, known] = np.nan_to_num(guessed, nan=-np.inf)
            places = _places(scores)
            found[:, number, part] = _rank_and_guess(places, truth[part])
            votes[part] += attacker.votes / (1 + places)
    found[:, 0] = _rank_and_guess(_places(votes), truth)
    return found


def _rank_and_guess(places: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return places[np.arange(len(truth)), truth], places.argmin(1)


def _enrol(
    view: np.ndarray, problem: Problem, allowed: np.ndarray, least: int, seed: int
) -> tuple[np.ndarray, Enrolment]:
    limit = min(_MAX_ENROLLED_ROWS, _MAX_ENROLLED_VALUES // max(view[0].size, problem.class_count))
    chosen = np.flatnonzero(allowed)
    chosen = chosen[sample_evenly(problem.classes[chosen], max(limit, least), seed)]
    known, classes = np.unique(problem.classes[chosen], return_inverse=True)
    return known, Enrolment(np.array(view[problem.rows[chosen]]), classes, problem.units[chosen])


def _enrol_on_disk(
    view: np.ndarray, problem: Problem, allowed: np.ndarray
) -> tuple[np.ndarray, Enrolment]:
    known, classes = np.unique(problem.classes[allowed], return_inverse=True)
    return known, Enrolment(to_memmap(view[row][None] for row in problem.rows[allowed]), classes)


def _only_class(values: np.ndarray) -> np.ndarray:
    return np.zeros((len(values), 1))


def _places(scores: np.ndarray) -> np.ndarray:
    """A tie goes to the lower class, so an attacker that knows nothing gets just the baseline."""
    order = np.argsort(-scores, axis=1, kind="stable")
    places = np.empty_like(order)
    np.put_along_axis(places, order, np.arange(scores.shape[1]), axis=1)
    return places
