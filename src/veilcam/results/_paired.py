"""The difference between two figures, paired by person where they were tested on the same rows."""

import math

import numpy as np
from scipy.stats import t as student

from veilcam.formats import Estimate, RowScores


def is_paired(first: Estimate, other: Estimate) -> bool:
    """Whether both figures hold the results of the same rows."""
    own, others = first.row_scores, other.row_scores
    return own is not None and others is not None and np.array_equal(own.rows, others.rows)


def difference(first: Estimate, other: Estimate, among: int = 1, copies: float = 1.0) -> Estimate:
    """Return `first` minus `other`, with Student's interval on each person's own difference.

    Pairing keeps people who are easy or hard under both settings from widening the interval.
    Without the rows' results, the two intervals are combined as if independent (Newcombe's method).

    Args:
        first: A figure of one setting.
        other: The same figure of another.
        among: The number of differences whose intervals must all hold at once (Bonferroni).
        copies: Imagine that many times the units, with the same results.
    """
    value = first.value - other.value
    own, others = first.row_scores, other.row_scores
    if own and others and is_paired(first, other):
        return paired_difference(own, others, among, copies, value)
    scale = student.isf(0.025 / among, np.inf) / student.isf(0.025, np.inf) / math.sqrt(copies)
    below = math.hypot(first.value - first.interval[0], other.interval[1] - other.value)
    above = math.hypot(first.interval[1] - first.value, other.value - other.interval[0])
    return Estimate(value=value, interval=(value - scale * below, value + scale * above))


def paired_difference(
    own: RowScores,
    others: RowScores,
    among: int = 1,
    copies: float = 1.0,
    value: float | None = None,
) -> Estimate:
    """Return the mean of `own` minus that of `others`, with Student's interval over people.

    Args:
        own: Each row's result under one setting. Its units and classes are those of both.
        others: The results of the same rows, in the same order, under another.
        among: See `difference`.
        copies: See `difference`.
        value: The difference of the two figures as they are published, if there are such.
    """
    weights = np.ones(len(own.rows))
    if own.classes is not None:
        weights /= np.bincount(own.classes)[own.classes]
    weights /= weights.sum()
    changes = own.scores.astype(float) - others.scores
    value = float(weights @ changes) if value is None else value
    # Identity's classes are people. One of them, hidden in all their groups, is one observation.
    people, worth = (own.units, own.worth) if own.classes is None else (own.classes, 1.0)
    units = np.unique(people, return_inverse=True)[1]
    deviations = np.bincount(units, weights * (changes - weights @ changes))
    count, largest = len(deviations), own.worst or 1.0
    if count < 2:
        return Estimate(value=value, interval=(-largest, largest))
    variance = deviations @ deviations * count / (count - 1)
    if own.worst is None:
        # One imagined row on which they disagree, so that equal results are not a certainty.
        variance += np.mean(weights**2) / copies
    reach = student.isf(0.025 / among, count * copies - 1) * math.sqrt(variance / worth / copies)
    ends = max(value - reach, -largest), min(value + reach, largest)
    return Estimate(value=value, interval=ends)
