"""The events of a model that can tell who is on the floor: `person-down` and `up-again`."""

from collections.abc import Iterator, Mapping, Sequence

from veilcam.formats import Event, Kind, Rule
from veilcam.formats.watch import Zone
from veilcam.watch._labels import FALL, PERSON_DOWN, UP_AGAIN
from veilcam.watch.detection._observer import Observation
from veilcam.watch.detection._open_events import OpenEvents
from veilcam.watch.detection._person_down import PersonDown
from veilcam.watch.detection._recovery import Recovery

_GOT_UP = "They got up, and have been seen to move about."
_STAYS_OPEN = "The fall alarm stays open until it is cleared."


class FloorEvents:
    def __init__(
        self,
        rule: Rule,
        resting_places: Sequence[Zone],
        kinds: Mapping[str, Kind],
        events: OpenEvents,
    ) -> None:
        self.down, self._recovery = PersonDown(rule, resting_places), Recovery()
        self._kinds, self._events = kinds, events

    def see(self, seen: Observation, passed_s: float, *, moving: bool) -> Iterator[Event]:
        """Take any observation. `moving` says whether a person moved in the latest window."""
        events, down = self._events, self.down
        change = down.see(seen, moving=moving)
        events.scores = events.scores | {PERSON_DOWN: down.belief}
        if change:
            detail = down.describe() if change == "start" else _GOT_UP
            yield events.change(change, PERSON_DOWN, seen.time, self._kinds[PERSON_DOWN], detail)
        if FALL not in events:
            self._recovery.reset()
        elif seen.down is not None:
            self._recovery.update(down, passed_s * (moving and seen.usable), seen.moved)
        if UP_AGAIN in self._kinds and self._recovery.up and UP_AGAIN not in events:
            yield events.change("start", UP_AGAIN, seen.time, "activity", _STAYS_OPEN)
        elif UP_AGAIN in events and not self._recovery.up:
            yield events.change("end", UP_AGAIN, seen.time, "activity")

    def fall(self) -> None:
        self.down.fall()
        self._recovery.reset()

    def adopt(self, event: Event) -> None:
        if event.label == UP_AGAIN:
            self._recovery.up = event.type == "start"
        elif event.label == PERSON_DOWN and event.type == "start":
            self.down.reopen()
        elif event.label == PERSON_DOWN:
            self.down.clear(false_alarm=event.false_alarm)
