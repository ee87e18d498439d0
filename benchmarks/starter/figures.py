"""Counts with their intervals, and Markdown tables of them."""

from typing import NamedTuple

import numpy as np

from veilcam.audit import Tally
from veilcam.deploy._event_scores import per_hour


class Figure(NamedTuple):
    """As watch.json stores it: a count among clips or in hours, and its ratio's 95% interval."""

    count: int
    among: int | float
    low: float
    high: float


class Share(Figure):
    def __str__(self):
        count, among, low, high = self
        return f"{count} of {among}, {count / among:.0%} ({100 * low:.0f} to {high:.0%})"


class Rate(Figure):
    def __str__(self):
        count, hours, low, high = self
        return f"{count / hours:.1f} ({low:.1f} to {high:.1f}); {count} in {60 * hours:.0f} min"


def share(outcomes):
    """Return the share of (success, group) pairs. Its interval counts groups, not clips."""
    if not (outcomes := list(outcomes)):
        return ""
    successes, groups = map(np.array, zip(*outcomes, strict=True))
    interval = Tally.of(successes, groups).interval()
    return Share(int(successes.sum()), len(outcomes), *(round(float(end), 3) for end in interval))


def rate(count, hours):
    if not hours:
        return ""
    interval = per_hour(count, hours).interval
    return Rate(count, round(hours, 4), *(round(float(end), 1) for end in interval))


def markdown(corner, rows):
    """Return a table of {row's title: {column's title: cell}}."""
    columns = list(dict.fromkeys(column for cells in rows.values() for column in cells))
    lines = [[corner, *columns], ["---"] * (len(columns) + 1)]
    lines += [[title, *(cells.get(one, "") for one in columns)] for title, cells in rows.items()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
