"""Whether someone is in the room, where, and for how long they have kept still."""

import math
from collections.abc import Sequence

from veilcam.formats.watch import CameraSettings
from veilcam.watch._log import log
from veilcam.watch.detection._motion import Region
from veilcam.watch.detection._tracker import Tracker

_LEAVES, _STAYS = 0.5, 0.15  # probabilities of the label for leaving
_FORGET_S = 3600.0
_SETTLED_S = 10.0  # of stillness: such a person did not switch off the light
_SCREEN_S = 300.0  # of change in a resting place


class Presence:
    def __init__(self, camera: CameraSettings, window_s: float, *, occupied: bool) -> None:
        forget_s = max(_FORGET_S, 2 * 60 * (camera.no_movement_minutes or 0))
        self.tracker = Tracker(camera.ignore, forget_s, occupied=occupied)
        self._name, self._window_s = camera.name, window_s
        self._time_s = 0.0
        self._fell_s = self._left_s = self._moved_s = -math.inf
        self._exited = self._warned_of_screen = False
        self.moving = False  # whether someone is, outside the resting places
        self.moving_s = 0.0  # in all, since the latest fall or gap
        self.still_s = 0.0  # of whoever is outside the resting places

    @property
    def gone(self) -> bool:
        """Whether the last thing seen is an exit, and nobody stayed behind."""
        return self._exited and not self.tracker.anyone

    @property
    def stirred(self) -> bool:
        """Whether anything in the window rose above the noise, which a model may take for life."""
        return self._time_s - self._moved_s <= self._window_s

    @property
    def in_resting_place(self) -> bool:
        """Whether all the movement in the window ended in one."""
        return self.tracker.only_zones_moved(self._time_s - self._window_s)

    def update(
        self,
        time_s: float,
        passed_s: float,
        regions: Sequence[Region],
        *,
        alive: bool,
        leaving: float,
    ) -> None:
        """Take the next window.

        Args:
            time_s: When it ends.
            passed_s: The time since the last one, or 0 after a gap.
            regions: What has just moved.
            alive: Whether the model takes that for a person.
            leaving: The model's probability that someone has just left the view.
        """
        self._time_s, since_s = time_s, time_s - self._window_s
        self._moved_s = time_s if regions else self._moved_s
        self.tracker.follow(time_s, passed_s * (alive and self._left_s < since_s), regions)
        self._warn_of_screen()
        self.moving = alive and self.tracker.moved_outside(since_s)
        self.moving_s += passed_s * self.moving
        self.still_s = 0 if self.moving or self.tracker.all_resting else self.still_s + passed_s
        if time_s - self._fell_s < 2 * self._window_s:  # that exit was a fall
            self._exited = False
        elif leaving > _LEAVES and not (self.in_resting_place and self.tracker.anyone):
            if not self._exited or self._left_s < since_s:  # one exit shows in many windows
                self.tracker.leave(since_s)
            self._exited, self._left_s = True, time_s
        elif alive and self.stirred and leaving < _STAYS and self._left_s < since_s:
            self._exited = False

    def fall(self) -> None:
        self._fell_s, self.moving_s, self._exited = self._time_s, 0, False
        self.tracker.fall(self._time_s - self._window_s)

    def wait_in_the_dark(self, passed_s: float) -> None:
        """Someone who moved just before may have switched off the light and left unseen."""
        if self.still_s >= _SETTLED_S:
            self.still_s += passed_s

    def _warn_of_screen(self) -> None:
        if self.tracker.restless_s > _SCREEN_S and not self._warned_of_screen:
            self._warned_of_screen = True
            log.warning(
                f"{self._name}: something keeps moving in an ignore zone. If that is a "
                "screen, make the zone a mask, or its flicker can hide a fall from the model."
            )
