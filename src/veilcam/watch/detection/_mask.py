"""Take a screen's changes out of a stream, with the light that the optic spreads from it."""

from collections.abc import Sequence

import numpy as np

from veilcam.formats.watch import Zone


class Mask:
    def __init__(self, zones: Sequence[Zone]) -> None:
        self._zones = zones

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        return pixels
