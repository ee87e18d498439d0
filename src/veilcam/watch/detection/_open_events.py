"""One camera's open events, and the making of each start and end."""

from collections.abc import Iterator, Mapping
from typing import Literal

from veilcam.formats import Event, Kind
from veilcam.watch.detection._health import FAULTS


class OpenEvents(dict[str, Event]):
    """By label, the latest start.

    Attributes:
        scores: The latest, which the events carry.
    """

    def __init__(self, camera: str, *, activity_scores: bool) -> None:
        self._camera, self._activity_scores = camera, activity_scores
        self.scores: dict[str, float] = {}

    def change(
        self,
        change: Literal["start", "end"],
        label: str,
        time_s: float,
        kind: Kind,
        detail: str = "",
    ) -> Event:
        event = self.draft(change, label, time_s, kind, detail)
        if change == "start":
            self[label] = event
        else:
            del self[label]
        return event

    def draft(
        self, change: Literal["start", "end"], label: str, time_s: float, kind: Kind, detail: str
    ) -> Event:
        """Return the event without opening or closing anything."""
        scores = self.scores if self._activity_scores or kind != "activity" else {}
        return Event(
            type=change,
            label=label,
            # A finer figure would tell more of the person, and no more of the event.
            score=round(scores.get(label, change == "start"), 2),
            time=round(time_s, 3),
            camera=self._camera,
            kind=kind,
            detail=detail,
            refers_to=self[label].id if change == "end" else None,
        )

    def of_kind(self, kind: Kind) -> list[str]:
        return [label for label, start in list(self.items()) if start.kind == kind]

    def follow_health(self, time_s: float, faults: Mapping[str, str]) -> Iterator[Event]:
        for name in FAULTS:
            if name in faults and name not in self:
                yield self.change("start", name, time_s, "health", faults[name])
            elif name in self and name not in faults:
                yield self.change("end", name, time_s, "health")

    def publish(self, time_s: float, label: str, kind: Kind | None) -> Iterator[Event]:
        """A policy's label lasts until the next. One that names an alarm is left to that alarm."""
        if label not in self.of_kind("activity"):
            yield from self.end_activities(time_s)
            if kind == "activity":
                yield self.change("start", label, time_s, kind)

    def end_activities(self, time_s: float) -> Iterator[Event]:
        for label in self.of_kind("activity"):
            yield self.change("end", label, time_s, "activity")
