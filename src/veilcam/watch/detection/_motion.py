"""Where in the picture something has just moved."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from veilcam.formats.watch import Zone
from veilcam.media import Clip, nearest, to_grey

_RECENT_S = 0.7
_BLUR_PX = 2.0
_ABOVE_NOISE, _FAINTEST = 8.0, 0.004  # of the strongest change, against the median and outright


class Region(NamedTuple):
    x: float  # of its centre, in 0..1
    y: float
    strength: float = 1.0


class MotionFinder:
    def __init__(self, resting_places: Sequence[Zone] = ()) -> None:
        self._zones = resting_places

    def __call__(self, window: Clip) -> tuple[Region, ...]:
        earlier = min(
            nearest(window.times, window.times[-1:] - _RECENT_S)[0], len(window.times) - 2
        )
        change = to_grey(window.pixels[-1] - window.pixels[earlier])
        size = np.abs(cv2.GaussianBlur(change - np.median(change), (0, 0), _BLUR_PX))
        if size.max() < max(_FAINTEST, _ABOVE_NOISE * np.median(size)):
            return ()
        y, x = (np.add(np.unravel_index(size.argmax(), size.shape), 0.5) / size.shape).tolist()
        return (Region(x, y),)
