"""The past by day: alarms, and every period in which a fall could have been missed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from veilcam.formats import Event
from veilcam.watch.outputs._site import OWN_LABELS, Site

_REASONS = {
    "stopped": "The monitor was switched off",
    "crashed": "The monitor stopped without warning, as in a power cut",
    "paused": "The monitor was frozen or asleep",
}


class PastAlarm(NamedTuple):
    start: Event
    end: Event | None  # None while it is open, or if another start followed it
    is_open: bool


class Period(NamedTuple):
    start: datetime
    end: datetime | None  # None while it lasts
    cause: Event | str  # a camera's problem, or why the whole monitor was away


class Day(NamedTuple):
    start: datetime
    end: datetime
    alarms: list[PastAlarm]
    away: list[Period]  # of the whole monitor
    blind: dict[str, list[Period]]  # by camera
    record_begins: datetime | None  # if that is after this day's start
    is_oldest: bool


def days(site: Site, midnights: Sequence[datetime]) -> Iterator[Day]:
    """The newest first, like `midnights`, and none from before the record begins.

    The first day also takes what is dated later, so that a clock set back hides nothing.
    """
    outbox, since = site.outbox, site.outbox.since
    # All of them, since what began long ago may reach into these days.
    events = outbox.history(kinds=("alarm", "health"))[::-1]
    still_open = outbox.open_events()
    recorded = {event.id for event in events}
    events = [event for event in still_open if event.id not in recorded] + events
    open_ids = {event.id for event in still_open}
    alarms, blind = _alarms(events, open_ids), _blind(events, open_ids, since)
    away = [Period(gap.start, gap.end, _REASONS[gap.reason]) for gap in outbox.gaps()]
    oldest = min([since, *(alarm.start.at for alarm in alarms)])
    for index, (end, start) in enumerate(pairwise(midnights)):
        limit = end if index else datetime.max.replace(tzinfo=end.tzinfo)
        by_camera = defaultdict(list)
        for camera, period in blind:
            if _overlaps(period, start, limit):
                by_camera[camera].append(period)
        yield Day(
            start,
            end,
            [alarm for alarm in alarms if start <= alarm.start.at < limit],
            [period for period in away if _overlaps(period, start, limit)],
            dict(by_camera),
            since if since > start else None,
            start <= oldest,
        )
        if start <= oldest:
            return


def covered(periods: Sequence[Period], day: Day, now: datetime) -> timedelta:
    """How much of the day they take, counting overlaps once."""
    total, reached = timedelta(), day.start
    for period in sorted(periods, key=lambda period: period.start):
        start, end = max(period.start, reached), min(period.end or now, day.end)
        if end > start:
            total, reached = total + (end - start), end
    return total


def _overlaps(period: Period, start: datetime, end: datetime) -> bool:
    return period.start < end and (period.end is None or max(period.start, period.end) >= start)


def _alarms(events: list[Event], open_ids: set[str]) -> list[PastAlarm]:
    """From events with the oldest first, to alarms with the newest first."""
    alarms, ends = [], dict[tuple[str, str], Event]()
    for event in reversed(events):
        place = (event.camera, event.label)
        if event.kind == "alarm" and event.type == "end":
            ends[place] = event
        elif event.kind == "alarm":
            alarms.append(PastAlarm(event, ends.pop(place, None), event.id in open_ids))
    return alarms


def _blind(events: list[Event], open_ids: set[str], since: datetime) -> list[tuple[str, Period]]:
    """Each camera's problems, the newest first. One whose start was pruned began at `since`."""
    periods, starts = [], dict[tuple[str, str], Event]()
    for event in events:
        if event.kind != "health" or event.label in OWN_LABELS:
            continue
        place = (event.camera, event.label)
        if event.type == "start":
            starts.setdefault(place, event)
            continue
        pruned = event.model_copy(update={"type": "start", "at": min(since, event.at)})
        start = starts.pop(place, pruned)
        periods.append((event.camera, Period(start.at, event.at, start)))
    lasting = {(event.camera, event.label) for event in events if event.id in open_ids}
    periods += [
        (start.camera, Period(start.at, None, start))
        for place, start in starts.items()
        if place in lasting
    ]
    return sorted(periods, key=lambda found: found[1].start, reverse=True)
