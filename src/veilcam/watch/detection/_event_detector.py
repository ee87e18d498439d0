"""Observations to the events of one camera."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from veilcam.core.errors import InputError
from veilcam.formats import Event, Kind, LiveSettings, Rule, Signal
from veilcam.formats.watch import CameraSettings
from veilcam.outputs import Publisher, required_policy
from veilcam.watch.detection._health import FAULTS, LOST
from veilcam.watch.detection._observer import Observation
from veilcam.watch.detection._triggers import Trigger, calibrated

NO_MOVEMENT = "no-movement"

_LEAVES, _STAYS = 0.5, 0.15  # probabilities of the label for leaving
_UP_AGAIN_S = 10.0  # of movement after a fall


class EventDetector:
    def __init__(
        self, model: LiveSettings, camera: CameraSettings, still_open: Iterable[Event] = ()
    ) -> None:
        if unknown := camera.events.keys() - model.events.keys():
            raise InputError(
                f"{camera.name}: its model has no event {', '.join(sorted(unknown))}. "
                f"Use {', '.join(model.events)}."
            )
        self._model, self._camera = model, camera
        self._triggers = {label: Trigger(self._rule(label)) for label in model.events}
        self._publisher = None
        if camera.policy:
            self._publisher = Publisher(required_policy(model.policy, camera.model or camera.name))
        self._presence = next(
            (label for label, signal in model.events.items() if signal.ends == "on leaving"), None
        )
        self._open = {event.label: event.kind for event in still_open}
        for label, trigger in self._triggers.items():
            trigger.open = label in self._open
        self.scores = dict.fromkeys(model.events, 0.0)
        self._time_s: float | None = None
        self._place: tuple[float, float] | None = None  # of the latest movement
        self._alarmed_s = self._left_s = self._moved_s = -math.inf
        self._gone = False
        self._moving_s = 0.0  # in all, since the latest alarm
        self._still_s = 0.0
        self._told_of_stillness = NO_MOVEMENT in self._open

    @property
    def kinds(self) -> dict[str, Kind]:
        """Every label that it can raise."""
        kinds: dict[str, Kind] = {
            label: "alarm" if trigger.rule.alarm else "activity"
            for label, trigger in self._triggers.items()
        }
        if self._publisher:
            alarms = {label: kind for label, kind in kinds.items() if kind == "alarm"}
            kinds = {**dict.fromkeys(self._publisher.policy.labels, "activity"), **alarms}
        if self._camera.no_movement_minutes:
            kinds[NO_MOVEMENT] = "alarm"
        return kinds | dict.fromkeys(FAULTS, "health")

    def see(self, seen: Observation) -> Iterator[Event]:
        yield from self._health(seen.time, seen.faults)
        if seen.fresh:
            self._time_s = None
            for trigger in self._triggers.values():
                trigger.interrupt()
        if seen.probabilities is None:
            return
        passed_s = 0 if self._time_s is None else seen.time - self._time_s
        self._time_s, self._place = seen.time, seen.moved_at or self._place
        model = self._model
        self.scores = {
            label: float(calibrated(signal, model.labels, seen.probabilities))
            for label, signal in model.events.items()
        }
        moving = seen.moved_at is not None
        self._moved_s = seen.time if moving else self._moved_s
        if self._presence:
            threshold = self._triggers[self._presence].rule.threshold
            moving = self._stirred(seen.time) and self.scores[self._presence] >= threshold
        self._moving_s += passed_s * moving
        self._still_s = 0 if moving else self._still_s + passed_s
        self._told_of_stillness &= not moving
        if model.leaving:
            self._follow(seen.time, seen.probabilities[model.labels.index(model.leaving)], moving)
        for label, signal in model.events.items():
            if not self._publisher or self._triggers[label].rule.alarm:
                yield from self._update(seen.time, label, signal)
        if self._publisher and self._in_ignored_zone:
            yield from self._end_activity(seen.time)
        elif self._publisher:
            label = model.labels[seen.probabilities.argmax()]
            yield from self._publish(seen.time, self._publisher.publish(label, seen.time))
        yield from self._stillness(seen.time)

    def lose(self, time_s: float, reason: str) -> Iterator[Event]:
        """Whatever else is open stays so: nothing shows that it has ended."""
        if LOST not in self._open:
            yield self._event("start", LOST, time_s, "health", f"The camera is down: {reason}.")

    def clear(self, time_s: float, label: str | None = None) -> Iterator[Event]:
        """One alarm, or all."""
        for name, kind in list(self._open.items()):
            if kind == "alarm" and label in (name, None):
                if name in self._triggers:
                    self._triggers[name].clear()
                yield self._event("end", name, time_s, kind, "Cleared.")

    def finish(self, time_s: float) -> Iterator[Event]:
        """The recording is over. That says nothing of whether someone still lies there."""
        for label, kind in list(self._open.items()):
            signal = self._model.events.get(label)
            if kind == "activity" and (not signal or signal.ends == "with its score"):
                yield self._event("end", label, time_s, kind)

    def _publish(self, time_s: float, label: str | None) -> Iterator[Event]:
        """A published label lasts until the next. One that names an alarm is left to that alarm."""
        if label is None or self._open.get(label) == "activity":
            return
        yield from self._end_activity(time_s)
        if self.kinds[label] == "activity":
            yield self._event("start", label, time_s, "activity")

    def _end_activity(self, time_s: float) -> Iterator[Event]:
        for label, kind in list(self._open.items()):
            if kind == "activity":
                yield self._event("end", label, time_s, kind)

    def _rule(self, label: str) -> Rule:
        changes = self._camera.events.get(label, Rule()).model_dump(exclude_unset=True)
        return self._model.events[label].rule.model_copy(update=changes)

    def _health(self, time_s: float, faults: Mapping[str, str]) -> Iterator[Event]:
        for name in FAULTS:
            if name in faults and name not in self._open:
                yield self._event("start", name, time_s, "health", faults[name])
            elif name in self._open and name not in faults:
                yield self._event("end", name, time_s, "health")

    def _follow(self, time_s: float, leaving: float, moving: bool) -> None:
        """Someone is gone if the last thing seen of them is an exit, and that exit was no fall."""
        window_s = self._model.window_s
        if time_s - self._alarmed_s < 2 * window_s:
            self._gone = False
        elif leaving > _LEAVES:
            self._gone, self._left_s = True, time_s
        elif moving and leaving < _STAYS and time_s - self._left_s > window_s:
            self._gone = False

    def _update(self, time_s: float, label: str, signal: Signal) -> Iterator[Event]:
        trigger, score = self._triggers[label], self.scores[label]
        if label != self._presence and self._in_ignored_zone:
            score = 0
        # A model with no label for an empty room has to call it something, perhaps a fall.
        guarded = label == self._presence if self._presence else trigger.rule.alarm
        if guarded and not self._stirred(time_s):
            score = 0
        may_end = {
            "with its score": True,
            "on movement": self._moving_s > _UP_AGAIN_S,
            "on leaving": self._gone,
        }[signal.ends]
        change = trigger.update(time_s, score, may_end=may_end)
        if signal.ends == "on movement" and score >= trigger.rule.threshold:
            self._alarmed_s, self._moving_s, self._gone = time_s, 0, False
        if change:
            yield self._event(change, label, time_s, self.kinds[label])

    def _stillness(self, time_s: float) -> Iterator[Event]:
        minutes = self._camera.no_movement_minutes
        there = self._presence is None or self._presence in self._open
        if not minutes or not there or self._in_ignored_zone or self._told_of_stillness:
            return
        if self._still_s >= 60 * minutes:
            self._told_of_stillness = True
            detail = f"Nothing has moved for {minutes:g} min."
            yield self._event("start", NO_MOVEMENT, time_s, "alarm", detail)

    def _stirred(self, time_s: float) -> bool:
        """Whether anything in the window rose above the noise, which a model may take for life."""
        return time_s - self._moved_s <= self._model.window_s

    @property
    def _in_ignored_zone(self) -> bool:
        if self._place is None:
            return False
        x, y = self._place
        zones = self._camera.ignore
        return any(left <= x <= right and top <= y <= bottom for left, top, right, bottom in zones)

    def _event(
        self,
        change: Literal["start", "end"],
        label: str,
        time_s: float,
        kind: Kind,
        detail: str = "",
    ) -> Event:
        if change == "start":
            self._open[label] = kind
        else:
            del self._open[label]
        scores = {} if self._publisher and kind == "activity" else self.scores
        return Event(
            type=change,
            label=label,
            # A finer figure would tell more of the person, and no more of the event.
            score=round(scores.get(label, change == "start"), 2),
            time=round(time_s, 3),
            camera=self._camera.name,
            kind=kind,
            detail=detail,
        )
