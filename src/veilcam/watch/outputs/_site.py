"""What the outputs know of the installation that they speak for, and what they can do to it."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from veilcam.formats import Event, Kind
from veilcam.watch._camera import Camera
from veilcam.watch._labels import CLEARED, CLEARED_TOGETHER, FALL, PERSON_DOWN
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.state._cleared import ClearedRecord

# Faults of `watch` itself are health events with this in place of a camera's name.
MONITOR = "monitor"
STORAGE_FAILED, STATE_DAMAGED = "storage-failed", "state-damaged"
OWN_LABELS: dict[str, Kind] = {STORAGE_FAILED: "health", STATE_DAMAGED: "health"}

_UNCHECKED_S = 30.0


class Outcome(NamedTuple):
    status: Literal[
        "cleared", "superseded", "already-cleared", "reopened", "already-open", "unknown"
    ]
    event: Event | None


@dataclass
class Site:
    name: str  # for people
    labels: Mapping[str, Mapping[str, Kind]]  # what each camera in the settings can raise
    outbox: Outbox
    id: str = ""  # for topics; by default, the name
    notices: tuple[str, ...] = ()
    cameras: Mapping[str, Camera] = field(default_factory=dict)
    former_names: tuple[str, ...] = ()  # under which an earlier version published
    link: str | None = None  # to the status page, if others can reach it
    checked_s: float = field(default_factory=time.monotonic)  # when the cameras last were
    finished: set[str] = field(default_factory=set)  # cameras whose recording has ended
    listeners: list[Callable[[Event], None]] = field(default_factory=list)
    cleared: ClearedRecord | None = None

    def __post_init__(self) -> None:
        self.id = self.id or self.name
        self._lock = threading.RLock()  # taken after a camera's, never before

    def publish(self, event: Event) -> Event:
        """Record an event and have it sent. Return it as it was recorded."""
        with self._lock:
            start = self._open(event) if event.type == "end" else None
            refers_to = event.refers_to or (start.id if start else None)
            event = event.model_copy(update={"monitor": self.id, "refers_to": refers_to})
            self.outbox.add(event)
            for listener in self.listeners:
                listener(event)
        return event

    def analysed_s(self, camera: str) -> float | None:
        """The monotonic time of a camera's last usable window."""
        return self.cameras[camera].analysed_s if camera in self.cameras else None

    @property
    def stalled(self) -> bool:
        """Whether the checks have stopped, so that a camera could go blind unnoticed."""
        return time.monotonic() - self.checked_s > _UNCHECKED_S

    def blind(self) -> list[str]:
        """The cameras that would not see a fall now."""
        return [
            name
            for name in self.labels
            if any(event.kind == "health" for event in self.outbox.open_events(name))
            or (name in self.cameras and self.analysed_s(name) is None)
        ]

    def clear(self, event_id: str, by: str, *, false_alarm: bool = False) -> Outcome:
        """Acknowledge one alarm, unless a newer one has taken its place.

        Args:
            event_id: The id of its `start`.
            by: Where that was done, such as "on the status page".
            false_alarm: Whether whoever cleared it said that nothing had happened.
        """
        start = self.outbox.find(event_id)
        if not start or (start.kind, start.type) != ("alarm", "start"):
            return Outcome("already-cleared", None)
        with self._holding(start.camera):
            if not (current := self._open(start)):
                return Outcome("already-cleared", self.outbox.end_of(start.id))
            if current.id != start.id:
                return Outcome("superseded", current)
            detail = f"{CLEARED} {by}".strip() + ", as a false alarm" * false_alarm + "."
            end = self._clear(start, detail, false_alarm)
            # Whoever sees to someone on the floor has seen to the fall that put them there.
            fall = self._open(start.model_copy(update={"label": FALL}))
            follows = fall and fall.kind == "alarm" and fall.at <= start.at
            if fall and follows and start.label == PERSON_DOWN and not false_alarm:
                self._clear(fall, CLEARED_TOGETHER, False)
            return Outcome("cleared", end)

    def undo(self, end_event_id: str, by: str = "") -> Outcome:
        """Open a cleared alarm again, by a new `start`.

        Args:
            end_event_id: The id of its `end`.
            by: As for `clear`.
        """
        end = self.outbox.find(end_event_id)
        if not end or (end.kind, end.type) != ("alarm", "end"):
            return Outcome("unknown", None)
        with self._holding(end.camera):
            if current := self._open(end):
                return Outcome("already-open", current)
            if end.label == PERSON_DOWN:
                since = self.outbox.history(end.at, kinds=["alarm"])
                falls = [one for one in since if (one.camera, one.label) == (end.camera, FALL)]
                if falls and falls[0].detail == CLEARED_TOGETHER:
                    self._reopen(falls[0], by)
            return Outcome("reopened", self._reopen(end, by))

    def note_peaks(self) -> None:
        """Keep how strong each open alarm has been, for when it is cleared."""

        def peak_of(start: Event) -> tuple[str, float] | None:
            camera = self.cameras.get(start.camera)
            peak = camera.detector.peak(start.label) if camera else None
            return (camera.detector.checksum, peak) if camera and peak else None

        with self._lock:
            if self.cleared:
                alarms = [event for event in self.outbox.open_events() if event.kind == "alarm"]
                self.cleared.follow(alarms, peak_of)

    def prune_cleared(self) -> None:
        with self._lock:
            if self.cleared:
                self.cleared.prune()

    def end(self, start: Event, detail: str) -> Event:
        with self._holding(start.camera):
            return self._follow(start, "end", 0, detail)

    def _clear(self, start: Event, detail: str, false_alarm: bool) -> Event:
        self.note_peaks()
        end = self._follow(start, "end", 0, detail, false_alarm=false_alarm)
        if self.cleared:
            self.cleared.add(start, false_alarm=false_alarm)
        return end

    def _reopen(self, end: Event, by: str) -> Event:
        detail = f"Opened again {by}".strip() + "."
        if first := self.outbox.find(end.refers_to or ""):
            detail += f" It was raised at {first.at.astimezone():%H:%M on %d %b}."
        start = self._follow(end, "start", (first or end).score, detail)
        if self.cleared:
            self.cleared.undo(end)
        return start

    def _follow(
        self,
        earlier: Event,
        change: Literal["start", "end"],
        score: float,
        detail: str,
        *,
        false_alarm: bool = False,
    ) -> Event:
        camera = self.cameras.get(earlier.camera)
        event = Event(
            type=change,
            label=earlier.label,
            score=score,
            time=earlier.time if camera and not camera.settings.live else round(time.time(), 3),
            camera=earlier.camera,
            kind=earlier.kind,
            detail=detail,
            refers_to=earlier.id,
            false_alarm=false_alarm,
        )
        if camera:
            camera.detector.adopt(event)
        return self.publish(event)

    def _open(self, like: Event) -> Event | None:
        events = self.outbox.open_events(like.camera)
        return next((event for event in events if event.label == like.label), None)

    @contextmanager
    def _holding(self, name: str) -> Iterator[None]:
        """No second fall can come between a look at the open alarms and a change to them."""
        camera = self.cameras.get(name)
        with camera.lock if camera else nullcontext(), self._lock:
            yield
