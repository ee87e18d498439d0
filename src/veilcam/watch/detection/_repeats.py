"""Whether a stream brings new pictures, or repeats old ones."""

import math
from collections import deque

import numpy as np

_LEVEL = 1 / 255
# Mean differences between thumbnails. H.264 changes a frozen picture by up to 0.15 levels while
# its rate control settles, and a live room's key frames by 0.2 or more: they hold new noise.
_SAME, _NEARLY_SAME = 0.03 * _LEVEL, 0.15 * _LEVEL
_NEARLY_TIMES = 4  # as long as `frozen_s`
_LOCAL = 3 * _LEVEL  # a change in any one pixel that is news, whatever the mean
_LIVELY_FRAMES = 8  # in a row that all differ: a sensor's noise gets through
_REMEMBERED = 32
_MOVING = 5 * _LEVEL  # in one pixel, between two frames
_RELIT = 0.03  # relative change of the mean


class Repeats:
    """Takes grey thumbnails of one size."""

    def __init__(self, frozen_s: float, *, compressed: bool) -> None:
        """In a stream that is not `compressed`, such as readings, the least change is news."""
        self._frozen_s = frozen_s
        self._same, self._nearly_same = (_SAME, _NEARLY_SAME) if compressed else (0.0, 0.0)
        self._pictures: deque[np.ndarray] = deque(maxlen=_REMEMBERED)
        self._last: tuple[float, np.ndarray] | None = None
        self._changed_s = self._renewed_s = -math.inf
        self._lively = 0
        self._halted: tuple[float, float] | None = None  # the latest move, and the latest repeat
        self.frozen = self.repeated = False  # the second, of the last frame alone
        self.skipped_s = 0.0  # for which repeats stood in for a movement that has just gone on

    def add(self, time_s: float, picture: np.ndarray) -> None:
        last, self._last = self._last, (time_s, picture)
        if last is None:
            self._changed_s = self._renewed_s = time_s
            self._pictures.append(picture)
            return
        step = np.abs(picture - last[1])
        largest = float(step.max())
        self.repeated = repeated = step.mean() <= self._same and largest < _LOCAL
        self._lively = 0 if repeated else self._lively + 1
        if self._lively >= _LIVELY_FRAMES:
            self._changed_s = self._renewed_s = time_s
        elif not repeated:
            self._compare(time_s, picture)
        self.frozen = (
            time_s - self._changed_s >= self._frozen_s
            or time_s - self._renewed_s >= _NEARLY_TIMES * self._frozen_s
        )

        halted, self.skipped_s = self._halted, 0.0
        if repeated:
            self._halted = halted and (halted[0], time_s)
        elif largest > _MOVING and abs(picture.mean() - last[1].mean()) < _RELIT * picture.mean():
            self.skipped_s = halted[1] - halted[0] if halted else 0.0
            self._halted = time_s, time_s
        else:
            self._halted = None

    def _compare(self, time_s: float, picture: np.ndarray) -> None:
        """With the nearest earlier picture, since each key frame starts the same cycle again."""
        differences = np.abs(np.stack(self._pictures) - picture)
        nearest = differences[differences.mean((1, 2)).argmin()]
        distance = math.inf if nearest.max() >= _LOCAL else nearest.mean()
        if distance > self._same:
            self._changed_s = time_s
            self._pictures.append(picture)
        if distance > self._nearly_same:
            self._renewed_s = time_s
