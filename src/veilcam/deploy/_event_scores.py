"""Compare the times at which an event was raised with the rows that hold it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.stats import chi2

from veilcam.audit import Tally
from veilcam.data import Row
from veilcam.deploy._starts import Starts
from veilcam.formats import Estimate, EventScore, Point, Rule
from veilcam.watch import PERSON_DOWN

_FALL = "fall"
_DOWN_AFTER_FALL_S = 60.0  # beyond the rule's own wait, in which a faller may still lie there

_Span = tuple[float, float]


class WatchedFile(NamedTuple):
    rows: Sequence[Row]
    starts: Mapping[float | None, Starts]  # by threshold, where None is the one in use


class _Truth(NamedTuple):
    """One file's rows, as they bear on one event."""

    due: list[Row]  # each should raise it
    others: list[Row]  # none should
    right: list[_Span]  # in which it is no false alarm


def per_hour(count: int, hours: float) -> Estimate:
    """Return a rate with Garwood's exact interval for a Poisson count."""
    low = chi2.ppf(0.025, 2 * count) / 2 if count else 0
    high = chi2.ppf(0.975, 2 * count + 2) / 2
    return Estimate(value=count / hours, interval=(low / hours, high / hours))


class EventScorer:
    """Scores one event.

    Args:
        event: Its name.
        rule: The rule in use.
        events: The event that each label means.
        grace_s: How long after a row's end an alarm still counts for it.
    """

    def __init__(self, event: str, rule: Rule, events: Mapping[str, str], grace_s: float) -> None:
        self._event, self._rule, self._events, self._grace_s = event, rule, events, grace_s

    def score(self, files: Sequence[WatchedFile]) -> EventScore:
        """Return the figures at the threshold in use, and at each other that `files` have."""
        truths = list(map(self._truth, files))
        seconds = (file.starts[None].seconds for file in files)
        hours = sum(map(_uncovered_s, seconds, (truth.right for truth in truths))) / 3600
        points = {
            threshold: self._point(files, truths, threshold, hours) for threshold in files[0].starts
        }
        chosen, caught = points.pop(None)
        groups = np.array([row.group for truth in truths for row in truth.due])
        return EventScore(
            events=len(groups),
            other_rows=sum(len(truth.others) for truth in truths),
            hours=hours,
            chosen=chosen,
            caught=Tally.of(np.array(caught), groups).estimate() if caught else None,
            false_alarms_per_hour=per_hour(chosen.false_alarms, hours) if hours > 0 else None,
            points=[point for point, _ in points.values()],
        )

    def _truth(self, file: WatchedFile) -> _Truth:
        truth = _Truth([], [], [])
        for row in file.rows:
            meant, (begin_s, end_s) = self._events.get(str(row.label)), self._span(row)
            if meant == self._event:
                truth.right.append((begin_s, end_s))
                lasts_s = min(row.end or math.inf, file.starts[None].seconds) - begin_s
                if meant != PERSON_DOWN or lasts_s > self._rule.min_s:
                    truth.due.append(row)
            elif (self._event, meant) == (PERSON_DOWN, _FALL):
                # The row does not say whether they got up, so the alarm is neither due nor false.
                truth.right.append((begin_s, end_s + self._rule.min_s + _DOWN_AFTER_FALL_S))
            else:
                truth.others.append(row)
        return truth

    def _point(
        self,
        files: Sequence[WatchedFile],
        truths: Sequence[_Truth],
        threshold: float | None,
        hours: float,
    ) -> tuple[Point, list[bool]]:
        """Return the figures at one threshold, and whether each labelled event was caught."""
        delays_s, false_alarms, rows_alarmed = [], 0, 0
        for file, truth in zip(files, truths, strict=True):
            starts_s = file.starts[threshold].times_s.get(self._event, ())
            for span in map(self._span, truth.due):
                delays_s.append(min(_within([span], starts_s), default=math.inf) - span[0])
            false_s = set(starts_s) - _within(truth.right, starts_s)
            false_alarms += len(false_s)
            rows_alarmed += sum(bool(_within([self._span(row)], false_s)) for row in truth.others)
        caught = list(map(math.isfinite, delays_s))
        point = Point(
            threshold=threshold or self._rule.threshold,
            caught=sum(caught),
            delay_s=median(filter(math.isfinite, delays_s)) if any(caught) else None,
            false_alarms=false_alarms,
            false_alarms_per_hour=false_alarms / hours if hours > 0 else None,
            rows_alarmed=rows_alarmed,
        )
        return point, caught

    def _span(self, row: Row) -> _Span:
        return row.start or 0, math.inf if row.end is None else row.end + self._grace_s


def _within(spans: Sequence[_Span], times_s: Iterable[float]) -> set[float]:
    return {time_s for time_s in times_s if any(low <= time_s <= high for low, high in spans)}


def _uncovered_s(seconds: float, spans: Iterable[_Span]) -> float:
    """Return how much of the time from 0 to `seconds` lies in no span. Spans may overlap."""
    covered_s = reached_s = 0.0
    for begin_s, end_s in sorted(spans):
        end_s = min(end_s, seconds)
        covered_s += max(0, end_s - max(begin_s, reached_s))
        reached_s = max(reached_s, end_s)
    return seconds - covered_s
