"""Where someone is believed to be on the floor, kept for as long as they lie still."""

import math

import cv2
import numpy as np

from veilcam.watch.detection._motion import Region

# Time constants of the belief. The network tells floor from bed best just after someone has moved,
# since it has seen how far they went down, so what it said then outlasts what it says later.
_MOVING_S, _RISING_S, _FADING_S, _VACATED_S = 0.7, 8.0, 120.0, 3.0
_SETTLING_S = 1.5  # for which a place counts as moving afterwards
# Whoever has just fallen is likelier to be on the floor, by odds that fade in this time.
_ODDS_AFTER_FALL, _FALLEN_S = 12.0, 30.0
_LIKE_THE_ROOM = 0.15  # a difference from the empty room, over the contrast, that shows nobody
_NEAR, _BESIDE = np.ones((5, 5), np.uint8), np.ones((3, 3), np.uint8)
_FAINTEST = 0.1


class Floor:
    def __init__(self, cells: tuple[int, ...]) -> None:
        self.belief = np.zeros(cells, np.float32)
        self._active, self._fallen = np.zeros(cells, np.float32), 0.0

    def update(
        self,
        passed_s: float,
        down: np.ndarray,
        moving: np.ndarray,
        difference: np.ndarray,
        fall: float,
    ) -> None:
        """Take the next frame's maps.

        Args:
            passed_s: The time since the last frame.
            down: The network's probability that someone is on the floor in each cell.
            moving: Its probability that someone moves there.
            difference: How much the cell differs from the empty room.
            fall: The score of `fall`.
        """
        self._fallen = max(fall**2, self._fallen * math.exp(-passed_s / _FALLEN_S))
        odds = np.float32(_ODDS_AFTER_FALL**self._fallen)
        down = odds * down / (1 + (odds - 1) * down)
        near = cv2.dilate(np.clip(2 * moving - 0.4, 0, 1), _NEAR)
        self._active = np.maximum(near, self._active * math.exp(-passed_s / _SETTLING_S))
        vacated = cv2.dilate(difference, _BESIDE) < _LIKE_THE_ROOM
        still_s = np.where(down > self.belief, _RISING_S, np.where(vacated, _VACATED_S, _FADING_S))
        rate = self._active**2 / _MOVING_S + 1 / still_s
        self.belief += -np.expm1(-passed_s * rate) * (down - self.belief)

    @property
    def places(self) -> tuple[Region, ...]:
        """The peaks of the belief."""
        belief, (height, width) = self.belief, self.belief.shape
        rows, columns = np.nonzero((belief >= cv2.dilate(belief, _NEAR)) & (belief > _FAINTEST))
        return tuple(
            Region((column + 0.5) / width, (row + 0.5) / height, float(belief[row, column]))
            for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
        )
