"""Beliefs that someone is on the floor to the start and the end of `person-down`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from veilcam.formats import Rule
from veilcam.formats.watch import Zone
from veilcam.watch.detection._dwell import DwellTimer
from veilcam.watch.detection._motion import Region
from veilcam.watch.detection._observer import Observation
from veilcam.watch.detection._triggers import Change

_BLIND_S = 5.0  # without a window that can be believed
_LONGEST_STEP_S = 1.0  # that one window stands for
# Getting up is so long without the belief, and so much movement where they lay.
_UP_S, _RISING_S = 5.0, 0.75
_BELIEF_LAGS_S = 10.0  # behind that movement
_UP_AFTER_GAP_S = 10.0  # of movement, if the model had lost sight of them
_SAME_PLACE, _REACH, _EDGE = 0.2, 0.35, 0.1  # as fractions of the frame
_SNOOZE_S = 900.0
_FALL_EXPLAINS_S = 30.0  # a belief that begins so soon after it


@dataclass
class _Snooze:
    """A place whose alarm was cleared."""

    place: Region
    until_s: float
    false_alarm: bool
    absent_s: float = 0.0


class PersonDown:
    """Only seeing someone get up ends the alarm. Not seeing them changes nothing.

    An alarm that was reopened has to be cleared. After a restart the person is part of the model's
    empty room, so a struggle on the floor, or a visitor, would pass for getting up.

    Attributes:
        belief: That someone is on the floor outside the resting places, in the latest window.
        got_up: Whether the latest observation showed that they have.
        peak: The lowest threshold at which the open alarm would not have started, or 0.
    """

    def __init__(self, rule: Rule, resting_places: Sequence[Zone]) -> None:
        self.rule, self._zones, self._timer = rule, resting_places, DwellTimer(rule)
        self.open = self.got_up = False
        self.belief = self.peak = 0.0
        self._places: list[Region] = []  # where they were last believed to be
        self._snoozes: list[_Snooze] = []
        self._again = False  # a snooze has run out
        self._must_be_cleared = False
        self._gap = False  # since they were last seen; the model may have lost them in it
        self._low_s = 0.0
        self._rising: list[tuple[float, float]] = []  # when, and for how long
        self._time_s = self._window_s = self._judged_s = -math.inf
        self._fell_s = self._started_s = -math.inf

    @property
    def anyone(self) -> bool:
        """Whether someone is taken to be on the floor, with or without an alarm."""
        cleared = any(not snooze.false_alarm for snooze in self._snoozes)
        return self.open or self._timer.established or cleared

    def see(self, seen: Observation, *, moving: bool) -> Change:
        """Take any observation. `moving` says whether a person moves in its window."""
        self._time_s, self.got_up = seen.time, False
        self._gap |= seen.fresh and (self.open or self._timer.established)
        self._wake()
        belief = None if seen.down is None else self._judge(seen, seen.down, moving)
        if self.got_up:
            self._forget()
            if self.open and not (self.rule.alarm and self.rule.latch):
                self.open = False
                return "end"
        if belief is None and not self._blind:
            return None
        peak = self._timer.peak(seen.time, belief)
        self.peak = max(peak, self.peak * self.open)
        if peak and not self.open and seen.time - self._started_s >= self.rule.cooldown_s:
            self.open, self._started_s = True, seen.time
            return "start"
        return None

    def describe(self) -> str:
        """Return the `detail` of an alarm that starts now."""
        lasted_s = self._timer.lasted_s(self._time_s)
        found = f"They have been on the floor for {lasted_s:.0f} s"
        if self._again:
            found = f"They are still on the floor, {_SNOOZE_S / 60:.0f} min after it was cleared"
        elif self._fell_s >= self._time_s - lasted_s - _FALL_EXPLAINS_S:
            found += ", after a fall"
        return f"{found}." + " The camera has lost sight of them." * self._blind

    def fall(self) -> None:
        """A new fall is news, whatever was cleared before."""
        self._fell_s, self._snoozes, self._again = self._time_s, [], False

    def reopen(self) -> None:
        """The alarm is open from an earlier run, or by an undo."""
        self.open, self._gap, self._snoozes = True, True, []
        self._must_be_cleared = self.rule.alarm

    def clear(self, *, false_alarm: bool) -> None:
        """Keep quiet about that place for a while. Whoever cleared it blind has looked instead."""
        until_s = math.inf if false_alarm else self._time_s + _SNOOZE_S
        if not self._blind:
            self._snoozes += [_Snooze(place, until_s, false_alarm) for place in self._places]
        self.open, self.peak, self._started_s = False, 0, -math.inf
        self._must_be_cleared = False
        self._forget()

    @property
    def _blind(self) -> bool:
        return self._time_s - self._judged_s > _BLIND_S

    def _judge(self, seen: Observation, down: Sequence[Region], moving: bool) -> float | None:
        """Return the belief that counts towards an alarm, or None if the window shows nothing."""
        if (passed_s := seen.time - self._window_s) < 0:
            self._shift(passed_s)
        passed_s, self._window_s = min(max(passed_s, 0), _LONGEST_STEP_S), seen.time
        places = [at for at in down if not any(zone.contains(at.x, at.y) for zone in self._zones)]
        self.belief = max((place.strength for place in places), default=0.0)
        places = [at for at in places if at.strength >= self.rule.threshold * self.rule.release]
        places = self._not_snoozed(places, seen, passed_s)
        if not (places or moving or (seen.usable and not self._gap)):
            return None
        self._judged_s = seen.time
        belief = max((place.strength for place in places), default=0.0)
        self._timer.update(seen.time, passed_s, belief)
        if moving and any(_near(region, self._places, _REACH) for region in seen.moved):
            self._rising.append((seen.time, passed_s))
        if places:
            # From the edge, someone who vanishes may have crawled out of view.
            self._low_s, self._gap = 0, self.open and any(map(_at_the_edge, places))
            self._rising = [step for step in self._rising if seen.time - step[0] <= _BELIEF_LAGS_S]
            if belief >= self.rule.threshold or self._places or self.open:
                self._places = places
        elif (self.open or self._places) and not self._must_be_cleared:
            self._low_s += passed_s
            self._see_nobody()
        return belief

    def _see_nobody(self) -> None:
        rose = not self._places or sum(step_s for _, step_s in self._rising) >= _RISING_S
        self.got_up = rose and self._low_s >= (_UP_AFTER_GAP_S if self._gap else _UP_S)
        # A belief that fades while nothing moves has lost the person, and not seen them leave.
        if self.open and not (rose or self._gap) and self._low_s >= _UP_S:
            self._gap, self._low_s = True, 0
        elif not self.open and self._timer.lasted_s(self._time_s) < 0:
            self._forget()

    def _not_snoozed(
        self, places: list[Region], seen: Observation, passed_s: float
    ) -> list[Region]:
        for snooze in self._snoozes:
            if here := _near(snooze.place, places, _SAME_PLACE):
                snooze.place, snooze.absent_s = here[0], 0
            elif seen.usable:
                snooze.absent_s += passed_s
            if _near(snooze.place, seen.moved, _SAME_PLACE):  # someone may have lain down there
                snooze.until_s = min(snooze.until_s, seen.time + _SNOOZE_S)
        self._snoozes = [snooze for snooze in self._snoozes if snooze.absent_s < _UP_S]
        quiet = [snooze.place for snooze in self._snoozes]
        return [place for place in places if not _near(place, quiet, _SAME_PLACE)]

    def _wake(self) -> None:
        """Count again for whoever still lies where an alarm was cleared, even unseen."""
        for snooze in [snooze for snooze in self._snoozes if self._time_s >= snooze.until_s]:
            self._snoozes.remove(snooze)
            if not snooze.false_alarm:
                self._places, self._again = [*self._places, snooze.place], True
                self._timer.presume(self._time_s - self.rule.min_s)

    def _forget(self) -> None:
        self._timer.reset()
        self._places, self._rising, self._low_s = [], [], 0
        self._gap = self._again = False

    def _shift(self, by_s: float) -> None:
        self._timer.shift(by_s)
        self._judged_s += by_s
        self._fell_s += by_s
        self._started_s += by_s
        for snooze in self._snoozes:
            snooze.until_s += by_s


def _at_the_edge(place: Region) -> bool:
    return min(place.x, place.y, 1 - place.x, 1 - place.y) < _EDGE


def _near(centre: Region, places: Iterable[Region], within: float) -> list[Region]:
    return [place for place in places if math.dist(centre[:2], place[:2]) < within]
