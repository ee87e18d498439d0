"""Where in the picture something has just moved."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from veilcam.formats.watch import Zone
from veilcam.media import Clip, nearest, resize, to_grey
from veilcam.watch.detection._spread import Spread, cells, inside

_RECENT_S = 0.7
_LARGEST = (48, 64)  # that a change is looked at
_BLUR_PX = 2.0
_ABOVE_NOISE, _FAINTEST = 8.0, 0.004  # of a region's change, against the median and outright
_FAINTEST_MASKED = 0.01  # above what a mask leaves of a screen's light
_WEAKEST = 0.5  # of the strongest change on the same side of the zones' outlines
_PEAK = np.ones((7, 7), np.uint8)  # a region's centre is the strongest change in this square
_RIDGE = 1e-4
_UNEXPLAINED = 0.15  # of a zone's strongest change: what may be left of it outside


class Region(NamedTuple):
    x: float  # of its centre, in 0..1
    y: float
    strength: float = 1.0


class MotionFinder:
    """Finds separate regions of motion.

    A resting place may hold a screen, so the light that spreads from one is no motion outside it.
    """

    def __init__(self, resting_places: Sequence[Zone] = (), *, masked: bool = False) -> None:
        self._zones, self._spread = resting_places, Spread(_RIDGE)
        self._faintest = _FAINTEST_MASKED if masked else _FAINTEST

    def __call__(self, window: Clip) -> tuple[Region, ...]:
        """Return what changed in the window's last moments, which is where a fall ends."""
        times, pixels = window
        earlier = min(nearest(times, times[-1:] - _RECENT_S)[0], len(times) - 2)
        change = to_grey(pixels[-1] - pixels[earlier])
        change = resize(change, *map(min, change.shape, _LARGEST))
        change = cv2.GaussianBlur(change - np.median(change), (0, 0), _BLUR_PX)
        size, within = np.abs(change), inside(self._zones, change.shape)
        if not self._zones:
            return _regions(size, ~within, self._noise_floor(size))
        cause, in_zones = cells(self._zones, change), size[within].max()
        rest = change - self._spread.predict(cause, change.size).reshape(change.shape)
        if in_zones > max(_FAINTEST, size[~within].max(initial=0)):
            self._spread.learn(cause, change.reshape(1, -1))
        rest = np.abs(rest - np.median(rest))
        floor = self._noise_floor(rest)
        # Only what shows both with and without the correction is certain to be there.
        outside = np.where(within, size, np.minimum(size, rest))
        return (
            *_regions(size, within, floor),
            *_regions(outside, ~within, max(floor, _UNEXPLAINED * in_zones)),
        )

    def _noise_floor(self, size: np.ndarray) -> float:
        return max(self._faintest, _ABOVE_NOISE * float(np.median(size)))


def _regions(size: np.ndarray, where: np.ndarray, floor: float) -> tuple[Region, ...]:
    peaks = where & (size >= cv2.dilate(size, _PEAK)) & (size >= floor)
    rows, columns = np.nonzero(peaks & (size >= _WEAKEST * size[peaks].max(initial=0)))
    height, width = size.shape
    return tuple(
        Region((column + 0.5) / width, (row + 0.5) / height, float(size[row, column]))
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
    )
