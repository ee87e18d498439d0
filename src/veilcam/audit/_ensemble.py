"""How well attackers did on enrolment rows, and their vote, weighted by that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from veilcam.audit._folds import Problem

GUESSES_KEPT = 5  # of each attacker, to count the vote on enrolment rows
_NEAR_MISS_CREDIT = 0.2
# An attacker with half the best one's skill gets a sixteenth of its weight, so that many blind
# ones, even if they agree, do not outvote one that sees.
_SHARPNESS = 4


class Validation(NamedTuple):
    """What attackers made of some enrolment rows that they were not trained on."""

    rows: np.ndarray  # positions in the problem
    ranks: np.ndarray  # (attackers, rows); -1 for an attacker that took no part
    guesses: np.ndarray  # (attackers, rows, guesses): classes, the likeliest first


def merits(validations: Sequence[Validation], problem: Problem, count: int) -> np.ndarray:
    """Return the merit of each of `count` attackers."""
    if not validations:
        return np.zeros(count)
    classes = problem.classes[np.concatenate([part.rows for part in validations])]
    return np.array(
        [merit(row, classes) for row in np.hstack([part.ranks for part in validations])]
    )


def merit(ranks: np.ndarray, classes: np.ndarray) -> float:
    """Balanced accuracy; near misses count a little, to settle close calls on few rows."""
    ranks, classes = ranks[ranks >= 0], classes[ranks >= 0]
    if not len(ranks):
        return 0.0
    credit = (ranks == 0) + _NEAR_MISS_CREDIT / (ranks + 1)
    return float(np.average(credit, weights=1 / np.bincount(classes)[classes]))


def weights(validations: Sequence[Validation], problem: Problem, voters: np.ndarray) -> np.ndarray:
    """Return each attacker's weight in the vote; with no validation, they are all equal."""
    count = problem.class_count
    chance = merit(np.arange(count), np.zeros(count, np.int64))
    skill = (merits(validations, problem, len(voters)) - chance).clip(min=0)
    units = sum(len(np.unique(problem.units[part.rows])) for part in validations)
    # Differences of less than a blind attacker's standard error should change little.
    trust = voters * (skill + np.sqrt((count - 1) / max(units, 1)) / count) ** _SHARPNESS
    return np.asarray(trust / max(trust.max(initial=0), 1e-300))


def settles_alone(shares: np.ndarray) -> bool:
    """Whether the others together cannot lift the heaviest one's second guess over its first."""
    return bool(shares.max() / 2 > shares.sum() - shares.max())


def validated_vote(
    validations: Sequence[Validation], problem: Problem, voters: np.ndarray
) -> list[Validation]:
    """Return the validations with the vote as a first attacker, whose weights the others set."""
    joined = []
    for part in validations:
        others = [other for other in validations if other is not part]
        taking_part = weights(others, problem, voters) * (part.ranks[:, 0] >= 0)
        votes = np.zeros((len(part.rows), problem.class_count), np.float32)
        rows = np.arange(len(part.rows))
        for weight, guesses in zip(taking_part, part.guesses, strict=True):
            votes[rows[:, None], guesses] += weight / (1 + np.arange(guesses.shape[1]))
        ranks = places_of(in_order(votes))[rows, problem.classes[part.rows]]
        joined.append(part._replace(ranks=np.vstack([ranks, part.ranks])))
    return joined


def in_order(scores: np.ndarray) -> np.ndarray:
    """A tie goes to the lower class, so an attacker that knows nothing gets just the baseline."""
    return np.argsort(-scores, axis=1, kind="stable")


def places_of(order: np.ndarray) -> np.ndarray:
    """Return where each class comes, given each row's classes in order."""
    found = np.empty_like(order)
    np.put_along_axis(found, order, np.arange(order.shape[1]), axis=1)
    return found
