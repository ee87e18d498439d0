"""Run attackers on one surface, fold by fold. No attacker outlives its fold."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from veilcam.audit._cost import MAX_ENROLLED_ROWS, MAX_ENROLLED_VALUES, fit_seconds, shows_images
from veilcam.audit._ensemble import (
    GUESSES_KEPT,
    Validation,
    in_order,
    merits,
    places_of,
    settles_alone,
    validated_vote,
    weights,
)
from veilcam.audit._folds import MANY_ROWS, Problem
from veilcam.audit._intervals import Tally
from veilcam.audit._remember import Arrays, Remember
from veilcam.audit._views import Views
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._enrolment import Enrolment, sample_evenly
from veilcam.audit.attackers._screening import ROWS_PER_CLASS
from veilcam.audit.attackers._suite import ENSEMBLE
from veilcam.core.keys import key
from veilcam.core.memmap import to_memmap
from veilcam.core.work import report_work
from veilcam.nn import seeded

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
    remember: Remember | None = None,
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
        remember: Keeps the result of each training of a video attacker on this surface.
    """
    usable = {name: attacker for name, attacker in attackers.items() if attacker.view in views}
    suite = list(usable.values())
    voters = np.array([attacker.votes for attacker in suite], bool)
    names = [ENSEMBLE, *usable] if voters.sum() >= _SMALLEST_ENSEMBLE else list(usable)
    run = partial(_run, views, tested_on or views, problem, seed, None if tested_on else remember)
    if views.make(attacker.view for attacker in suite) and shows_images(views):
        report_work("images", len(views.values))

    validations: dict[int, list[Validation]] = {fold: [] for fold in problem.test_folds}
    essential = {held.tobytes() for held, _ in problem.validations(few=True)} if nested else set()
    for held, informed in problem.validations() if nested else []:
        left_out = held.tobytes() not in essential
        taking_part = [None if attacker.slow and left_out else attacker for attacker in suite]
        ranks, guesses = run(taking_part, held, None)
        for fold in informed:
            if (other := problem.folds[held] != fold).any():
                rows = np.flatnonzero(held)[other]
                validations[fold].append(Validation(rows, ranks[:, other], guesses[:, other]))

    ranks, guesses = np.full((2, len(names), len(problem.rows)), problem.class_count, np.int32)
    merit = np.zeros((len(names), len(problem.test_folds)))
    for number, (fold, parts) in enumerate(validations.items()):
        tested, voting = problem.folds == fold, len(names) > len(suite)
        shares = weights(parts, problem, voters)
        found = run(suite, tested, shares if voting else None)
        ranks[:, tested], guesses[:, tested] = found[0], found[1][..., 0]
        scored = validated_vote(parts, problem, voters) if voting else parts
        merit[:, number] = merits(scored, problem, len(names))
        if voting:
            # The best of many noisy scores is mostly luck, so another attacker must beat the
            # ensemble (on tokens, the lookup) by about a standard error.
            # One that settles the vote alone has the same first guesses, and a more telling name.
            alone = 1 + int(shares.argmax()) if settles_alone(shares) else 0
            favoured = names.index("lookup") if "lookup" in names else alone
            merit[favoured, number] += _standard_error(scored, favoured, problem)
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


def training_name(
    problem: Problem, attacker: Attacker, held: np.ndarray, seed: int
) -> tuple[object, ...]:
    """Return what tells one training of a video attacker from the others on its surface."""
    rows = key(problem.rows.tobytes(), problem.classes.tobytes(), held.tobytes())
    return "training", attacker.description, attacker.settings, rows, seed


def training_result(
    load: Callable[[], Views], problem: Problem, attacker: Attacker, held: np.ndarray, seed: int
) -> Arrays:
    """Train an attacker, and return where it places each class for each of the `held` rows."""
    if attacker.view not in (views := load()):
        return {}
    scores = [part for _, _, part in _scores(views, views, problem, [attacker], held, seed)]
    places = places_of(in_order(np.concatenate(scores)))
    return {"places": places.astype(np.min_scalar_type(problem.class_count))}


def _standard_error(validations: Sequence[Validation], attacker: int, problem: Problem) -> float:
    """Of the difference between this attacker's accuracy and another's."""
    rows = np.concatenate([np.empty(0, np.int64), *(part.rows for part in validations)])
    hits = sum(int((part.ranks[attacker] == 0).sum()) for part in validations)
    accuracy = (hits + 0.5) / (len(rows) + 1)
    variance = min(2 * accuracy * (1 - accuracy), _LARGEST_VARIANCE)
    return float(np.sqrt(variance / max(len(np.unique(problem.units[rows])), 1)))


def _run(
    views: Views,
    tested_on: Views,
    problem: Problem,
    seed: int,
    remember: Remember | None,
    suite: Sequence[Attacker | None],
    held: np.ndarray,
    vote_weights: np.ndarray | None,
) -> tuple[np.ndarray, np.ndarray]:
    """Enrol on the rows that are not held out, and score the rest.

    Returns:
        The true class's rank as (attackers, rows), and the first few guesses for each. With
        `vote_weights`, the ensemble comes first. An attacker that is None has ranks of -1.
    """
    truth, first = problem.classes[held], int(vote_weights is not None)
    ranks = np.full((first + len(suite), len(truth)), -1, np.int32)
    kept = min(GUESSES_KEPT, problem.class_count)
    guesses = np.zeros((*ranks.shape, kept), np.min_scalar_type(problem.class_count))
    votes = np.zeros((len(truth) * first, problem.class_count), np.float32)

    def record(number: int, part: slice, scores: np.ndarray) -> np.ndarray:
        order = in_order(scores)
        places = places_of(order)
        ranks[number, part] = places[np.arange(len(places)), truth[part]]
        guesses[number, part] = order[:, :kept]
        return places

    # NumPy's idle threads spin for longer than a small fit takes, which starves torch's.
    threads = 1 if len(problem.rows) < MANY_ROWS else None
    # BLAS now and then flags finite products of small matrices as invalid.
    with _thread_pools().limit(limits=threads, user_api="blas"), np.errstate(invalid="ignore"):
        for number, part, scores in _scores(views, tested_on, problem, suite, held, seed, remember):
            places = record(first + number, part, scores)
            if vote_weights is not None:
                votes[part] += vote_weights[number] / (1 + places)
    if vote_weights is not None:
        record(0, slice(None), votes)
    return ranks, guesses


def _scores(
    views: Views,
    tested_on: Views,
    problem: Problem,
    suite: Sequence[Attacker | None],
    held: np.ndarray,
    seed: int,
    remember: Remember | None = None,
) -> Iterator[tuple[int, slice, np.ndarray]]:
    """Yield an attacker's number, some of the held rows, and their scores for each class."""
    rows = problem.rows[held]
    enrolments: dict[str, tuple[np.ndarray, Enrolment]] = {}
    for number, attacker in enumerate(suite):
        if attacker is None:
            continue
        if attacker.steps and remember:
            job = partial(training_result, lambda: views, problem, attacker, held, seed)
            places = remember(training_name(problem, attacker, held, seed), job)["places"]
            yield number, slice(None), -places.astype(float)
            continue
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
            scores = np.full((len(rows[part]), problem.class_count), -np.inf)
            guessed = guess(np.array(tested_on[attacker.view][rows[part]]))
            scores[:, known] = np.nan_to_num(guessed, nan=-np.inf)
            yield number, part, scores
        report_work("attacks", fit_seconds(views, [attacker], len(enrolled.classes)))


def _enrol(
    view: np.ndarray, problem: Problem, allowed: np.ndarray, least: int, seed: int
) -> tuple[np.ndarray, Enrolment]:
    limit = min(MAX_ENROLLED_ROWS, MAX_ENROLLED_VALUES // max(view[0].size, problem.class_count))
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
