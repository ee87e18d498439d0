"""The alarm for someone who has kept still for too long."""

from collections.abc import Iterator

from veilcam.formats import Event
from veilcam.watch._labels import NO_MOVEMENT
from veilcam.watch.detection._health import DARK
from veilcam.watch.detection._observer import Observation
from veilcam.watch.detection._open_events import OpenEvents
from veilcam.watch.detection._presence import Presence


class NoMovement:
    def __init__(self, minutes: float | None, presence: Presence, events: OpenEvents) -> None:
        self._minutes, self._presence, self._events = minutes, presence, events
        self.told = False  # of this spell of stillness
        self._dark_s: float | None = None  # of the latest observation, if that was dark

    def see(self, seen: Observation, *, there: bool, after_gap: bool) -> Iterator[Event]:
        """Take any observation, once `presence` has. `there` says whether someone is present."""
        dark_s, self._dark_s = self._dark_s, seen.time if DARK in seen.faults else None
        if seen.probabilities is not None:
            self.told &= not self._presence.moving
        # A dim picture still has windows, and those count the time themselves.
        elif dark_s is not None and self._dark_s is not None and after_gap:
            self._presence.wait_in_the_dark(seen.time - dark_s)
        else:
            return
        minutes = self._minutes
        if minutes and there and not self.told and self._presence.still_s >= 60 * minutes:
            self.told = True
            detail = f"Nothing has moved for {minutes:g} min."
            if self._dark_s is not None:
                detail = f"No movement has been seen for {minutes:g} min, and the room is now dark."
            yield self._events.change("start", NO_MOVEMENT, seen.time, "alarm", detail)
