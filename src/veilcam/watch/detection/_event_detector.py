"""Observations to the events of one camera."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from veilcam.formats import LIVE_NETWORK, Event, Kind, LiveSettings, Signal
from veilcam.formats.watch import CameraSettings
from veilcam.outputs import Publisher, required_policy
from veilcam.watch._labels import CLEARED, FALL, NO_MOVEMENT, PERSON_DOWN, UP_AGAIN
from veilcam.watch.detection._floor_events import FloorEvents
from veilcam.watch.detection._no_movement import NoMovement
from veilcam.watch.detection._observer import Observation
from veilcam.watch.detection._open_events import OpenEvents
from veilcam.watch.detection._presence import Presence
from veilcam.watch.detection._rules import event_kinds, event_rules
from veilcam.watch.detection._triggers import Trigger, calibrated

_UP_AGAIN_S = 10.0  # of movement after a fall, or after a gap in which an alarm was open


class EventDetector:
    """Follows one camera.

    Attributes:
        rules: The model's, with the camera's changes. Those that are off are among them.
        kinds: Every label that it can raise.
        open: By label, the latest start.
        checksum: That of the model's network.
    """

    def __init__(
        self, model: LiveSettings, camera: CameraSettings, still_open: Iterable[Event] = ()
    ) -> None:
        rules, still_open = event_rules(model, camera), list(still_open)
        self._model, self.checksum = model, model.checksums.get(LIVE_NETWORK, "")
        self.rules = rules
        self._triggers = {label: Trigger(rules[label]) for label in model.events}
        self._publisher = None
        if camera.policy:
            self._publisher = Publisher(required_policy(model.policy, camera.model or camera.name))
        published = self._publisher.policy.labels if self._publisher else None
        self.kinds = event_kinds(rules, camera, published)
        self._presence_label = next(
            (label for label, signal in model.events.items() if signal.ends == "on leaving"), None
        )
        self.open = OpenEvents(camera.name, activity_scores=not self._publisher)
        self.open.scores = {label: 0.0 for label, rule in rules.items() if rule.enabled}
        occupied = any(event.label == self._presence_label for event in still_open)
        self._presence = Presence(camera, model.window_s, occupied=occupied)
        self._stillness = NoMovement(camera.no_movement_minutes, self._presence, self.open)
        self._floor = None
        if PERSON_DOWN in self.kinds and model.down:
            self._floor = FloorEvents(rules[PERSON_DOWN], camera.ignore, self.kinds, self.open)
        self._held: set[str] = set()  # alarms that were open during a gap
        self._time_s: float | None = None  # of the latest window, unless a gap followed
        for event in still_open:
            self.adopt(event)

    @property
    def scores(self) -> dict[str, float]:
        """Of the events that are on, in the latest window."""
        return self.open.scores

    @property
    def occupied(self) -> bool:
        """Whether someone is present, as far as is known, or an alarm is open."""
        if self.open.of_kind("alarm") or self._anyone_down:
            return True
        if self._presence_label not in self.kinds or self._publisher:
            return self._presence.tracker.anyone
        return self._presence_label in self.open

    def peak(self, label: str) -> float | None:
        """Return the lowest threshold at which an open alarm would not have started, if known."""
        if label == PERSON_DOWN and self._floor:
            return self._floor.down.peak or None
        if (trigger := self._triggers.get(label)) and trigger.peak >= trigger.rule.threshold:
            return min((math.floor(trigger.peak * 10_000) + 1) / 10_000, 1)
        return None

    def see(self, seen: Observation) -> Iterator[Event]:
        yield from self.open.follow_health(seen.time, seen.faults)
        for label in self.open.of_kind("activity"):
            if label not in self.kinds:
                yield self.open.change("end", label, seen.time, "activity", "It was switched off.")
        if seen.fresh:
            self._interrupt()
        passed_s = 0 if self._time_s is None else seen.time - self._time_s
        if seen.probabilities is not None:
            self._time_s = seen.time
            yield from self._analyse(seen, seen.probabilities, passed_s)
        if self._floor:
            yield from self._floor.see(seen, passed_s, moving=self._presence.moving)
        presence = self._presence_label
        there = presence is None or presence in self.open or self._triggers[presence].open
        yield from self._stillness.see(seen, there=there, after_gap=self._time_s is None)

    def clear(
        self,
        time_s: float,
        label: str | None = None,
        *,
        event_id: str | None = None,
        detail: str = f"{CLEARED}.",
    ) -> Iterator[Event]:
        """End all alarms, or only that with the label, or only that which `event_id` started."""
        for name in self.open.of_kind("alarm"):
            if label in (name, None) and event_id in (self.open[name].id, None):
                end = self.open.draft("end", name, time_s, "alarm", detail)
                self.adopt(end)
                yield end

    def adopt(self, event: Event) -> None:
        """Agree with an event from elsewhere: an earlier run's, a clearing, or its undoing."""
        label, trigger = event.label, self._triggers.get(event.label)
        if event.type == "start":
            self.open[label] = event
            self._held.add(label)
            self._stillness.told |= label == NO_MOVEMENT
            if trigger:
                trigger.open = True
        elif label in self.open and event.refers_to in (self.open[label].id, None):
            del self.open[label]
            if trigger:
                trigger.clear()
            if label == NO_MOVEMENT:  # or a miscount would raise it after every visit
                self._presence.tracker.forget_superseded()
        else:
            return
        if self._floor:
            self._floor.adopt(event)

    def finish(self, time_s: float) -> Iterator[Event]:
        """The recording is over. That says nothing of whether someone still lies there."""
        for label in self.open.of_kind("activity"):
            signal = self._model.events.get(label)
            if signal.ends == "with its score" if signal else label not in (PERSON_DOWN, UP_AGAIN):
                yield self.open.change("end", label, time_s, "activity")

    @property
    def _anyone_down(self) -> bool:
        return self._floor is not None and self._floor.down.anyone

    def _analyse(
        self, seen: Observation, probabilities: np.ndarray, passed_s: float
    ) -> Iterator[Event]:
        model, presence = self._model, self._presence
        scores = {
            label: float(calibrated(signal, model.labels, probabilities))
            for label, signal in model.events.items()
        }
        self.open.scores = {label: scores.get(label, old) for label, old in self.scores.items()}
        alive = bool(seen.moved)
        if label := self._presence_label:
            alive = scores[label] >= self._triggers[label].rule.threshold
        leaving = probabilities[model.labels.index(model.leaving)] if model.leaving else 0
        presence.update(seen.time, passed_s, seen.moved, alive=alive, leaving=float(leaving))
        for label, signal in model.events.items():
            if not self._publisher or self._triggers[label].rule.alarm:
                yield from self._update(seen.time, label, signal, scores[label])
        if self._publisher and presence.in_resting_place:
            yield from self.open.end_activities(seen.time)
        elif self._publisher:
            label = self._publisher.publish(model.labels[probabilities.argmax()], seen.time)
            if label is not None:
                yield from self.open.publish(seen.time, label, self.kinds.get(label))

    def _interrupt(self) -> None:
        """A low score after a gap does not show that whoever needed help is well."""
        self._time_s, self._presence.moving_s = None, 0
        self._held |= self.open.keys()
        for trigger in self._triggers.values():
            trigger.interrupt()

    def _update(self, time_s: float, label: str, signal: Signal, score: float) -> Iterator[Event]:
        trigger, presence = self._triggers[label], self._presence
        if label != self._presence_label and presence.in_resting_place:
            score = 0
        # A model with no label for an empty room has to call it something, perhaps a fall.
        guarded = label == self._presence_label if self._presence_label else trigger.rule.alarm
        if guarded and not presence.stirred:
            score = 0
        if label == self._presence_label and self._floor and self._floor.down.open:
            score = 1
        up_again = presence.moving_s > _UP_AGAIN_S
        may_end = {
            "with its score": up_again or not (trigger.rule.alarm and label in self._held),
            "on movement": up_again and not self._anyone_down,
            "on leaving": presence.gone and not self._anyone_down,
        }[signal.ends]
        change = trigger.update(time_s, score, may_end=may_end)
        if signal.ends == "on movement" and score >= trigger.rule.threshold:
            presence.fall()
        if label == FALL and trigger.high and self._floor:
            self._floor.fall()
        if change and trigger.rule.enabled:
            self._held.discard(label)
            kind: Kind = "alarm" if trigger.rule.alarm else "activity"
            yield self.open.change(change, label, time_s, kind)
