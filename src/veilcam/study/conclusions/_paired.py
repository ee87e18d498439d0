"""Figures from each row's result, and what they would be with more people."""

import math
from collections.abc import Callable
from dataclasses import replace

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
