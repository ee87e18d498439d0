"""The state of a monitor now, as the status page tells it."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from veilcam.formats import Event
from veilcam.watch import _words
from veilcam.watch._labels import FALL, UP_AGAIN
from veilcam.watch.detection._health import DARK
from veilcam.watch.outputs._delivery import DeliveryWorker
from veilcam.watch.outputs._site import OWN_LABELS, Site

# A "snapshot" is what a browser shows before its script has run, or without one.
Mode = Literal["fresh", "stale", "snapshot"]

_UNDO_FOR = timedelta(minutes=30)
_STALLED_S = 5.0
_LATELY_S = 15.0
_LATEST_ALARMS = 100


class Headline(NamedTuple):
    tone: Literal["alarm", "warning", "good", "plain"]
    first: str
    rest: str


class Alarm(NamedTuple):
    event: Event  # the start that Clear names
    raised: datetime  # before any undo
    again: bool  # it follows one that nobody has cleared
    up_again: bool  # it is a fall, and someone has been up since


class CameraState(NamedTuple):
    name: str
    state: Literal["watching", "starting", "blind"]
    problems: list[Event]
    activities: list[Event]


class OutputState(NamedTuple):
    worker: DeliveryWorker
    state: Literal["working", "untried", "failing"]


class Status:
    """One reading of the site, so that all parts of the page agree."""

    def __init__(self, site: Site, workers: Sequence[DeliveryWorker]) -> None:
        self.site, self.now = site, datetime.now(UTC)
        # The server's threads go on answering while the main loop hangs.
        idle_s = time.monotonic() - site.checked_s
        self.stalled, self.as_of = idle_s > _STALLED_S, self.now - timedelta(seconds=idle_s)
        still_open = site.outbox.open_events()
        self._open_places = set(map(_place, still_open))
        earlier = site.outbox.history(kinds=["alarm"], limit=_LATEST_ALARMS)
        self.alarms = [self._alarm(event, earlier) for event in still_open if event.kind == "alarm"]
        self.cleared = list(self._cleared(earlier))
        self.cameras = [self._camera(name, still_open) for name in site.labels]
        self.faults = [event for event in still_open if event.label in OWN_LABELS]
        self.outputs = [_output(worker) for worker in workers]

    def headline(self, mode: Mode) -> Headline:
        rooms = [alarm.event.camera for alarm in self.alarms]
        asked = "Please look in" if all(alarm.up_again for alarm in self.alarms) else "Help needed"
        help_needed = f"{asked}: {_listed(rooms, longest=0)}" if rooms else ""
        if mode == "snapshot":
            rest = "This is a snapshot, which may be out of date."
            return Headline("alarm" if rooms else "plain", help_needed or "Not live", rest)
        if mode == "stale":
            if rooms:
                return Headline("alarm", help_needed, "Out of date: the monitor is not answering.")
            rest = "The monitor is not answering, so an alarm would not show here."
            return Headline("warning", "Out of date", rest)
        blind, starting = self._named("blind"), self._named("starting")
        cameras, (alerts, alerts_fail) = self._of_cameras(), self._of_alerts()
        if rooms:
            return Headline("alarm", help_needed, f"{cameras} {alerts}")
        if blind:
            first = f"Cannot see: {_listed(blind)}"
            return Headline("warning", first, f"No alarm, but a fall could be missed. {alerts}")
        if alerts_fail:
            return Headline("warning", alerts.removesuffix("."), f"No alarm. {cameras}")
        if self.faults:
            first = _words.headline(self.faults[0])
            return Headline("warning", first, f"No alarm. {cameras} {alerts}")
        if starting:
            return Headline("plain", "Starting", f"No alarm so far. {cameras} {alerts}")
        return Headline("good", "No alarm", f"{cameras} {alerts}")

    def _of_cameras(self) -> str:
        if blind := self._named("blind"):
            return f"Cannot see: {_listed(blind)}."
        if starting := self._named("starting"):
            return f"Not seen yet: {_listed(starting)}."
        count = len(self.cameras)
        return {1: "The camera works.", 2: "Both cameras work."}.get(
            count, f"All {count} cameras work."
        )

    def _of_alerts(self) -> tuple[str, bool]:
        """A sentence, and whether it is bad news. A log reaches nobody."""
        states = {output.state for output in self.outputs if not output.worker.is_log}
        if not states:
            return "Alerts are sent to no one.", False
        if states == {"failing"}:
            return "Alerts cannot reach anyone.", True
        if "failing" in states:
            return "Some alerts are not going out.", True
        if states == {"untried"}:
            return "No alert has gone out yet.", False
        return "Alerts are going out.", False

    def is_expected(self, problem: Event) -> bool:
        camera = self.site.cameras.get(problem.camera)
        return bool(camera and problem.label == DARK and camera.settings.expects_darkness(self.now))

    def _named(self, state: str) -> list[str]:
        return [camera.name for camera in self.cameras if camera.state == state]

    def _alarm(self, event: Event, earlier: list[Event]) -> Alarm:
        same = [other for other in earlier if _place(other) == _place(event)]
        again = len(same) > 1 and same[1].type == "start"
        first = event  # an undo refers to an end, and that to its start
        while first.refers_to and (cause := self.site.outbox.find(first.refers_to)):
            first = cause
        up = event.label == FALL and (event.camera, UP_AGAIN) in self._open_places
        return Alarm(event, first.at if first.type == "start" else event.at, again, up)

    def _cleared(self, earlier: list[Event]) -> Iterator[Event]:
        passed = {_place(alarm.event) for alarm in self.alarms}
        for event in earlier:
            recent = event.type == "end" and abs(self.now - event.at) < _UNDO_FOR
            if recent and _place(event) not in passed:
                yield event
            passed.add(_place(event))

    def _camera(self, name: str, still_open: list[Event]) -> CameraState:
        own = [
            event for event in still_open if event.camera == name and event.label not in OWN_LABELS
        ]
        problems = [event for event in own if event.kind == "health"]
        activities = [event for event in own if event.kind == "activity"]
        analysed_s = self.site.analysed_s(name)
        silent = analysed_s is not None and time.monotonic() - analysed_s > _LATELY_S
        if problems or silent or name in self.site.finished:
            return CameraState(name, "blind", problems, activities)
        return CameraState(name, "starting" if analysed_s is None else "watching", [], activities)


def _output(worker: DeliveryWorker) -> OutputState:
    if worker.trouble:
        return OutputState(worker, "failing")
    return OutputState(worker, "working" if worker.last_success else "untried")


def _place(event: Event) -> tuple[str, str]:
    return event.camera, event.label


def _listed(names: Sequence[str], longest: int = 24) -> str:
    """Several rooms are counted if their names would take more characters than `longest`."""
    distinct = list(dict.fromkeys(names))
    text = ", ".join(distinct)
    return f"{len(distinct)} rooms" if distinct[1:] and len(text) > longest else text
