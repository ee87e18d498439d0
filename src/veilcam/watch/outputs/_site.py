"""What the outputs know of the installation that they speak for, and what they can do to it."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from veilcam.formats import Event, Kind
from veilcam.watch._camera import Camera
from veilcam.watch.outputs._outbox import Outbox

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

    def clear(self, event_id: str, by: str) -> Outcome:
        """Acknowledge one alarm, unless a newer one has taken its place.

        Args:
            event_id: The id of its `start`.
            by: Where that was done, such as "on the status page".
        """
        start = self.outbox.find(event_id)
        if not start or (start.kind, start.type) != ("alarm", "start"):
            return Outcome("already-cleared", None)
        with self._holding(start.camera):
            if not (current := self._open(start)):
                return Outcome("already-cleared", self.outbox.end_of(start.id))
            if current.id != start.id:
                return Outcome("superseded", current)
            return Outcome("cleared", self.end(start, f"Cleared {by}".strip() + "."))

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
            detail = f"Opened again {by}".strip() + "."
            if first := self.outbox.find(end.refers_to or ""):
                detail += f" It was raised at {first.at.astimezone():%H:%M on %d %b}."
            return Outcome("reopened", self._follow(end, "start", (first or end).score, detail))

    def end(self, start: Event, detail: str) -> Event:
        with self._holding(start.camera):
            return self._follow(start, "end", 0, detail)

    def _follow(
        self, earlier: Event, change: Literal["start", "end"], score: float, detail: str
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
