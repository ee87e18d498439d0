"""Where things have moved, too coarsely to show anyone."""

import math

import numpy as np

from veilcam.media import Clip, Frame, Steadier, fitted, resize, sharpness, to_grey
from veilcam.watch.detection._motion import MotionFinder
from veilcam.watch.detection._overlay import OverlayRemover

CELLS, LEVELS = 16, 4  # along the longer side; shades above "nothing"

_STEP_S = 0.39
_STEPS_AT_ONCE = 4  # so that two versions of the map never differ by one moment's outline
_WEAKEST = 0.5  # of a step's strongest change
_SHARPEST = 0.7  # whatever the settings allow: a clear picture gives about 1


class MotionMap:
    """Counts how often each cell changed. It keeps neither brightness nor the size of a change.

    It takes frames before their masks, which could hide that the film is off.
    """

    def __init__(self, sharpest: float | None) -> None:
        self._sharpest = min(sharpest or math.inf, _SHARPEST)
        self._without_overlays, self._steady = OverlayRemover(), Steadier()
        self._find_motion = MotionFinder()
        self._previous: np.ndarray = np.zeros((0, 0))
        self._counts: np.ndarray = np.zeros((0, 0))
        self._step: Frame | None = None  # the steadied frame at which this step began
        self._pending: list[np.ndarray] = []
        self.withheld = False

    def add(self, frame: Frame) -> None:
        grey = to_grey(self._without_overlays(frame))
        previous, self._previous = self._previous, grey
        if previous.shape != grey.shape:
            self._steady, self._step = Steadier(), None
            self._counts, self._pending = np.zeros(fitted(len(grey), grey.shape[1], CELLS)), []
        steady = Frame(frame.time, self._steady(grey))
        if self._step and frame.time - self._step.time < _STEP_S:
            return
        began, self._step = self._step, steady
        if began is None:
            return
        if sharpness(previous, grey) > self._sharpest:
            self.withheld, self._pending = True, []
            return
        self._pending.append(self._changed(began, steady))
        if len(self._pending) == _STEPS_AT_ONCE:
            # After sharp frames, the first step began with one.
            self._counts += sum(self._pending[self.withheld :])
            self.withheld, self._pending = False, []

    def clear(self) -> None:
        self._counts[:], self._pending = 0, []

    def levels(self) -> list[list[int]]:
        """Return rows of cells from 0 to LEVELS, on a log scale so that a screen hides no path."""
        counts = np.log1p(self._counts * (not self.withheld))
        rows: list[list[int]] = (
            np.ceil(LEVELS * counts / counts.max(initial=1)).astype(int).tolist()
        )
        return rows

    def _changed(self, began: Frame, ended: Frame) -> np.ndarray:
        step = Clip(np.array([began.time, ended.time]), np.stack([began.pixels, ended.pixels]))
        if not self._find_motion(step):
            return np.zeros(self._counts.shape, bool)
        change = resize(ended.pixels - began.pixels, *self._counts.shape)
        size = np.abs(change - np.median(change))
        return np.asarray(size >= _WEAKEST * size.max())
