"""Pairs of rows, and how well scores tell mated pairs (of one person) from non-mated ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import stdtrit

from veilcam.formats import Estimate

# Each half of the people trains the other's comparator, so their errors go together.
CROSS_FITTED_WORTH = 0.6
_TINY = 1e-9


@dataclass(frozen=True)
class Sample:
    """Rows of a surface, with what decides how they are paired. The arrays run over `rows`."""

    rows: np.ndarray
    people: np.ndarray  # from 0, with none missing
    sessions: np.ndarray  # rows that share one are alike for reasons other than the person
    conditions: np.ndarray  # (kinds, rows): the task label and the like, numbered

    def __getitem__(self, chosen: np.ndarray) -> "Sample":
        people = np.unique(self.people[chosen], return_inverse=True)[1]
        return Sample(self.rows[chosen], people, self.sessions[chosen], self.conditions[:, chosen])

    @property
    def people_count(self) -> int:
        return int(self.people.max(initial=-1)) + 1

    @cached_property
    def takes(self) -> np.ndarray:
        """Numbers the rows of one person in one session, in the order of the people."""
        keys = self.people * (self.sessions.max(initial=0) + 1) + self.sessions
        return np.unique(keys, return_inverse=True)[1]

    @cached_property
    def owners(self) -> np.ndarray:
        """The person of each take."""
        return np.asarray(self.people[np.unique(self.takes, return_index=True)[1]])

    def shuffled(self, random: np.random.Generator) -> Self:
        """The same takes, dealt to the people at random."""
        return replace(self, people=random.permutation(self.owners)[self.takes])

    @property
    def in_two_sessions(self) -> np.ndarray:
        """Whether each row's person can have a mated pair."""
        return np.asarray(np.bincount(self.owners)[self.people] > 1)


@dataclass(frozen=True)
class Comparison:
    """How one comparator's scores order the pairs of some people. Each person counts equally."""

    # For each mated pair: its person, its share of that person's pairs, and the fractions of
    # non-mated pairs that score higher and that score the same.
    people: np.ndarray
    weights: np.ndarray
    higher: np.ndarray
    tied: np.ndarray
    # For each person: the AUC of their mated pairs, and of the non-mated pairs that they are in.
    mated_areas: np.ndarray
    non_mated_areas: np.ndarray
    # How many independent pairs of takes the pairs of each kind are worth.
    mated_count: float
    non_mated_count: float

    @property
    def area(self) -> float:
        return float(self.mated_areas.mean())

    def non_match_rates(self, false_match_rates: np.ndarray) -> np.ndarray:
        """(people, rates): the fraction of mated pairs that are missed. Ties are split evenly."""
        matched = (
            ((rate - self.higher + _TINY) / (self.tied + _TINY)).clip(0, 1)
            for rate in false_match_rates
        )
        missed = [np.bincount(self.people, self.weights * (1 - part)) for part in matched]
        return np.stack(missed, 1).round(6)


class Pairs:
    """Every pair of a sample's rows from different sessions. Each person needs two sessions."""

    def __init__(self, sample: Sample) -> None:
        first, second = np.triu_indices(len(sample.rows), 1)
        apart = sample.sessions[first] != sample.sessions[second]
        first, second = first[apart], second[apart]
        self._places = first * len(sample.rows) + second
        self._people = sample.people[first], sample.people[second]
        self._mated = mated = self._people[0] == self._people[1]
        self._mated_people = self._people[0][mated]
        self._mated_weights = 1 / np.bincount(self._mated_people)[self._mated_people]

        share = 1 / np.bincount(sample.people)[sample.people]
        weights = share[first] * share[second] * ~mated
        mated_weights = np.zeros(len(mated))
        mated_weights[mated] = self._mated_weights / sample.people_count
        shared = [condition[first] == condition[second] for condition in sample.conditions]
        weights = _no_more_alike(weights / weights.sum(), mated_weights, shared)
        self._weights = weights / weights.sum()

        takes = sample.takes[first], sample.takes[second]
        take_pairs = np.minimum(*takes) * len(sample.owners) + np.maximum(*takes)
        self._counts = (
            _effective_count(take_pairs[mated], self._mated_weights),
            _effective_count(take_pairs, self._weights),
        )

    def compare(self, scores: np.ndarray) -> Comparison:
        """`scores` is (rows, rows), higher where two rows are more alike."""
        levels = np.unique(scores.ravel()[self._places], return_inverse=True)[1]
        own, count = levels[self._mated], levels.max() + 1
        non_mated = np.bincount(levels, self._weights, count)
        mated = np.bincount(own, self._mated_weights / self._mated_weights.sum(), count)
        higher, tied = (1 - non_mated.cumsum())[own].clip(min=0), non_mated[own]
        beaten = (1 - mated.cumsum() + mated / 2)[levels] * self._weights
        mated_areas = np.bincount(self._mated_people, self._mated_weights * (1 - higher - tied / 2))
        sums, totals = (
            np.sum([np.bincount(side, part, len(mated_areas)) for side in self._people], 0)
            for part in (beaten, self._weights)
        )
        return Comparison(
            self._mated_people,
            self._mated_weights,
            higher,
            tied,
            mated_areas,
            np.divide(sums, totals, out=np.full(len(sums), mated_areas.mean()), where=totals > 0),
            *self._counts,
        )


def area_under_roc(comparisons: Sequence[Comparison], confidence: float = 0.95) -> Estimate:
    """The AUC over all people, each compared within one of `comparisons`.

    The interval is DeLong's with people as clusters, and Student's t. The variance is never taken
    to be less than it would be for scores that say nothing.
    """
    sizes = np.array([len(part.mated_areas) for part in comparisons])
    count = sizes.sum()
    area = sizes @ [part.area for part in comparisons] / count
    influence = np.concatenate([_influence(part, area) for part in comparisons])
    null = [(1 / part.mated_count + 1 / part.non_mated_count) / 12 for part in comparisons]
    variance = max(influence @ influence / (count * (count - 1)), (sizes / count) ** 2 @ null)
    variance /= CROSS_FITTED_WORTH if len(comparisons) > 1 else 1
    freedom = max(1, count - (sizes == 2).sum() - 1)
    reach = stdtrit(freedom, (1 + confidence) / 2) * np.sqrt(variance)
    area = round(float(area), 9)
    return Estimate(value=area, interval=(max(0, area - reach), min(1, area + reach)))


def _influence(part: Comparison, overall: float) -> np.ndarray:
    """How far each person moves the AUC, times the number of people: a jackknife's deviations."""
    count = len(part.mated_areas)
    if count == 2:  # neither can be left out, so together they count as one
        return np.full(2, np.sqrt(2) * (part.area - overall))
    non_mated = 2 * (count - 1) / (count - 2) * (part.non_mated_areas - part.area)
    return np.asarray(part.mated_areas - overall + non_mated)


def _no_more_alike(
    non_mated: np.ndarray, mated: np.ndarray, shared: Sequence[np.ndarray]
) -> np.ndarray:
    """Reweigh the non-mated pairs, so that they share a condition no more often than mated ones.

    With one take of each label, only non-mated pairs can share a label. They would look more alike
    than mated pairs, which would put the AUC below chance and hide a leak.

    Args:
        non_mated: Each pair's weight among the non-mated pairs, summing to 1.
        mated: The same among the mated pairs.
        shared: For each condition, whether a pair's rows share it.
    """
    strata = np.zeros(len(mated), int)
    for alike in shared:
        if non_mated @ alike > mated @ alike + _TINY:
            strata = 2 * strata + alike
    wanted, present = np.bincount(strata, mated), np.bincount(strata, non_mated)
    balanced = non_mated * (wanted / present.clip(min=_TINY))[strata]
    return balanced if balanced.any() else non_mated


def _effective_count(clusters: np.ndarray, weights: np.ndarray) -> float:
    totals = np.bincount(clusters, weights)
    return float(totals.sum() ** 2 / (totals @ totals))
