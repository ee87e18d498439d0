"""Figures from each row's result, and differences between settings on the same rows."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.stats import t as student

from veilcam.audit import Tally
from veilcam.formats import Estimate, RowScores
from veilcam.tasks.base.splits import mean_by_unit

_MOST_TIMES_THE_DATA = 100  # an extrapolation beyond this is no advice


def estimate_of(rows: RowScores, copies: float = 1.0) -> Estimate:
    """Return the mean score with the interval that a task or an audit gives it.

    Args:
        rows: Each row's result.
        copies: Imagine that many times the units, with the same results.
    """
    worth = rows.worth * copies
    if rows.worst is None:
        found = replace(Tally.of(rows.scores, rows.units, rows.classes), worth=worth).estimate()
    else:
        found = mean_by_unit(rows.scores, rows.units, rows.worst, worth)
    return found.with_row_scores(rows._replace(worth=worth))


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
    value, tail = first.value - other.value, 0.025 / among
    own, others = first.row_scores, other.row_scores
    if not (own and others and is_paired(first, other)):
        scale = student.isf(tail, np.inf) / student.isf(0.025, np.inf) / math.sqrt(copies)
        below = math.hypot(first.value - first.interval[0], other.interval[1] - other.value)
        above = math.hypot(first.interval[1] - first.value, other.value - other.interval[0])
        return Estimate(value=value, interval=(value - scale * below, value + scale * above))

    weights = np.ones(len(own.rows))
    if own.classes is not None:
        weights /= np.bincount(own.classes)[own.classes]
    weights /= weights.sum()
    changes = own.scores.astype(float) - others.scores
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
    reach = student.isf(tail, count * copies - 1) * math.sqrt(variance / worth / copies)
    ends = max(value - reach, -largest), min(value + reach, largest)
    return Estimate(value=value, interval=ends)


def with_more_data(figure: Estimate, copies: float) -> Estimate:
    """Return the figure as it would be with `copies` times the units and the same results."""
    if figure.row_scores:
        return estimate_of(figure.row_scores, copies)
    low, high = (figure.value + (end - figure.value) / math.sqrt(copies) for end in figure.interval)
    return Estimate(value=figure.value, interval=(low, high))


def fewest_to_settle(count: int, settles: Callable[[float], bool]) -> int | None:
    """Return the least number above `count` that settles a question, or None if none is in reach.

    Args:
        count: The people or groups that there are.
        settles: Whether so many times the data would do.

    >>> fewest_to_settle(8, lambda copies: copies >= 1.3)
    11
    """
    too_few, enough = count, count * _MOST_TIMES_THE_DATA
    if not count or not settles(enough / count):
        return None
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if settles(middle / count) else (middle, enough)
    return enough
