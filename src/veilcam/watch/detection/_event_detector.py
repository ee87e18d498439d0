"""Observations to the events of one camera."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

from veilcam.core.errors import InputError
from veilcam.formats import Event, Kind, LiveSettings, Rule, Signal
from veilcam.formats.watch import CameraSettings
from veilcam.outputs import Publisher, required_policy
from veilcam.watch._log import log
from veilcam.watch.detection._health import DARK, FAULTS
from veilcam.watch.detection._observer import Observation
from veilcam.watch.detection._presence import Presence
from veilcam.watch.detection._triggers import Trigger, calibrated

NO_MOVEMENT = "no-movement"

_Change = Literal["start", "end"]

_UP_AGAIN_S = 10.0  # of movement after a fall, or after a gap in which an alarm was open
_SCREEN_S = 300.0  # of change in a resting place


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
        self._presence_label = next(
            (label for label, signal in model.events.items() if signal.ends == "on leaving"), None
        )
        self.open: dict[str, Event] = {}  # by label, the latest start
        self._held: set[str] = set()  # alarms that were open during a gap
        self._told_of_stillness = self._warned_of_screen = False
        for event in still_open:
            self.adopt(event)
        occupied = self._presence_label in self.open
        self._presence = Presence(camera, model.window_s, occupied=occupied)
        self.scores = dict.fromkeys(model.events, 0.0)
        self._time_s: float | None = None  # of the latest window, unless a gap followed
        self._dark_s: float | None = None  # of the latest observation, if that was dark

    @property
    def occupied(self) -> bool:
        """Whether someone is present, as far as is known, or an alarm is open."""
        if any(event.kind == "alarm" for event in list(self.open.values())):
            return True
        if self._presence_label is None or self._publisher:
            return self._presence.tracker.anyone
        return self._presence_label in self.open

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
            self._interrupt()
        dark_s, self._dark_s = self._dark_s, seen.time if DARK in seen.faults else None
        if seen.probabilities is None:
            # A dim picture still has windows, and those count the time themselves.
            if dark_s is not None and DARK in seen.faults and self._time_s is None:
                self._presence.wait_in_the_dark(seen.time - dark_s)
                yield from self._stillness(seen.time)
            return
        passed_s = 0 if self._time_s is None else seen.time - self._time_s
        model, presence, self._time_s = self._model, self._presence, seen.time
        self.scores = {
            label: float(calibrated(signal, model.labels, seen.probabilities))
            for label, signal in model.events.items()
        }
        alive = bool(seen.moved)
        if label := self._presence_label:
            alive = self.scores[label] >= self._triggers[label].rule.threshold
        leaving = seen.probabilities[model.labels.index(model.leaving)] if model.leaving else 0
        presence.update(seen.time, passed_s, seen.moved, alive=alive, leaving=float(leaving))
        self._told_of_stillness &= not presence.moving
        self._warn_of_screen()
        for label, signal in model.events.items():
            if not self._publisher or self._triggers[label].rule.alarm:
                yield from self._update(seen.time, label, signal)
        if self._publisher and presence.in_resting_place:
            yield from self._end_activity(seen.time)
        elif self._publisher:
            label = model.labels[seen.probabilities.argmax()]
            yield from self._publish(seen.time, self._publisher.publish(label, seen.time))
        yield from self._stillness(seen.time)

    def clear(
        self,
        time_s: float,
        label: str | None = None,
        *,
        event_id: str | None = None,
        detail: str = "Cleared.",
    ) -> Iterator[Event]:
        """End all alarms, or only that with the label, or only that which `event_id` started."""
        for name, start in list(self.open.items()):
            if start.kind == "alarm" and label in (name, None) and event_id in (start.id, None):
                end = self._made("end", name, time_s, "alarm", detail)
                self.adopt(end)
                yield end

    def adopt(self, event: Event) -> None:
        """Agree with an event from elsewhere: an earlier run's, a clearing, or its undoing."""
        label, trigger = event.label, self._triggers.get(event.label)
        if event.type == "start":
            self.open[label] = event
            self._held.add(label)
            self._told_of_stillness |= label == NO_MOVEMENT
            if trigger:
                trigger.open = True
        elif label in self.open and event.refers_to in (self.open[label].id, None):
            del self.open[label]
            if trigger:
                trigger.clear()
            if label == NO_MOVEMENT:  # or a miscount would raise it after every visit
                self._presence.tracker.forget_superseded()

    def finish(self, time_s: float) -> Iterator[Event]:
        """The recording is over. That says nothing of whether someone still lies there."""
        for label, start in list(self.open.items()):
            signal = self._model.events.get(label)
            if start.kind == "activity" and (not signal or signal.ends == "with its score"):
                yield self._event("end", label, time_s, "activity")

    def _publish(self, time_s: float, label: str | None) -> Iterator[Event]:
        """A published label lasts until the next. One that names an alarm is left to that alarm."""
        if label is None or (label in self.open and self.open[label].kind == "activity"):
            return
        yield from self._end_activity(time_s)
        if self.kinds[label] == "activity":
            yield self._event("start", label, time_s, "activity")

    def _end_activity(self, time_s: float) -> Iterator[Event]:
        for label, start in list(self.open.items()):
            if start.kind == "activity":
                yield self._event("end", label, time_s, "activity")

    def _rule(self, label: str) -> Rule:
        changes = self._camera.events.get(label, Rule()).model_dump(exclude_unset=True)
        return self._model.events[label].rule.model_copy(update=changes)

    def _health(self, time_s: float, faults: Mapping[str, str]) -> Iterator[Event]:
        for name in FAULTS:
            if name in faults and name not in self.open:
                yield self._event("start", name, time_s, "health", faults[name])
            elif name in self.open and name not in faults:
                yield self._event("end", name, time_s, "health")

    def _warn_of_screen(self) -> None:
        if self._presence.tracker.restless_s > _SCREEN_S and not self._warned_of_screen:
            self._warned_of_screen = True
            log.warning(
                f"{self._camera.name}: something keeps moving in an ignore zone. If that is a "
                "screen, make the zone a mask, or its flicker can hide a fall from the model."
            )

    def _interrupt(self) -> None:
        """A low score after a gap does not show that whoever needed help is well."""
        self._time_s, self._presence.moving_s = None, 0
        self._held |= self.open.keys()
        for trigger in self._triggers.values():
            trigger.interrupt()

    def _update(self, time_s: float, label: str, signal: Signal) -> Iterator[Event]:
        trigger, score, presence = self._triggers[label], self.scores[label], self._presence
        if label != self._presence_label and presence.in_resting_place:
            score = 0
        # A model with no label for an empty room has to call it something, perhaps a fall.
        guarded = label == self._presence_label if self._presence_label else trigger.rule.alarm
        if guarded and not presence.stirred:
            score = 0
        up_again = presence.moving_s > _UP_AGAIN_S
        may_end = {
            "with its score": up_again or not (trigger.rule.alarm and label in self._held),
            "on movement": up_again,
            "on leaving": presence.gone,
        }[signal.ends]
        change = trigger.update(time_s, score, may_end=may_end)
        if signal.ends == "on movement" and score >= trigger.rule.threshold:
            presence.fall()
        if change:
            self._held.discard(label)
            yield self._event(change, label, time_s, self.kinds[label])

    def _stillness(self, time_s: float) -> Iterator[Event]:
        minutes = self._camera.no_movement_minutes
        there = self._presence_label is None or self._presence_label in self.open
        if not minutes or not there or self._told_of_stillness:
            return
        if self._presence.still_s >= 60 * minutes:
            self._told_of_stillness = True
            detail = f"Nothing has moved for {minutes:g} min."
            if self._dark_s is not None:
                detail = f"No movement has been seen for {minutes:g} min, and the room is now dark."
            yield self._event("start", NO_MOVEMENT, time_s, "alarm", detail)

    def _event(
        self, change: _Change, label: str, time_s: float, kind: Kind, detail: str = ""
    ) -> Event:
        event = self._made(change, label, time_s, kind, detail)
        if change == "start":
            self.open[label] = event
        else:
            del self.open[label]
        return event

    def _made(self, change: _Change, label: str, time_s: float, kind: Kind, detail: str) -> Event:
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
            refers_to=self.open[label].id if change == "end" else None,
        )
