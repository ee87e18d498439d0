"""How a change inside zones shows in the rest of the picture: blur, glare and reflections."""

from collections.abc import Sequence

import numpy as np

from veilcam.formats.watch import Zone
from veilcam.media import resize

_CELLS = (3, 4)  # of each zone
_MEMORY = 500  # calls of `learn`


def zone_pixels(zone: Zone, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """Return the rows and columns that a zone touches, of which there is always one."""
    top, left = int(zone.top * shape[0]), int(zone.left * shape[1])
    bottom, right = np.ceil([zone.bottom * shape[0], zone.right * shape[1]]).astype(int)
    return slice(top, bottom), slice(left, right)


def inside(zones: Sequence[Zone], shape: tuple[int, ...]) -> np.ndarray:
    found = np.zeros(shape[:2], bool)
    for zone in zones:
        found[zone_pixels(zone, shape)] = True
    return found


def cells(zones: Sequence[Zone], image: np.ndarray) -> np.ndarray:
    """Return the image's means over a coarse grid in each zone: (channels, cells)."""
    means = [resize(image[zone_pixels(zone, image.shape)], *_CELLS) for zone in zones]
    return np.reshape(means, (len(zones) * _CELLS[0] * _CELLS[1], -1)).T


class Spread:
    """Online ridge regression with exponential forgetting, from zones' cells to pixels."""

    def __init__(self, ridge: float) -> None:
        self._ridge = ridge
        self._gram: np.ndarray | float = 0.0
        self._cross: np.ndarray | float = 0.0
        self._weights: np.ndarray | None = None  # (cells, pixels)

    def learn(self, cause: np.ndarray, effect: np.ndarray) -> None:
        """Take examples as rows."""
        kept = 1 - 1 / _MEMORY
        self._gram = kept * self._gram + (cause.T @ cause).astype(float)
        self._cross = kept * self._cross + cause.T @ effect
        inverse = np.linalg.inv(self._gram + self._ridge * np.eye(cause.shape[1]))
        self._weights = inverse.astype(np.float32) @ self._cross

    def predict(self, cause: np.ndarray, size: int) -> np.ndarray:
        if self._weights is None:
            return np.zeros((len(cause), size), np.float32)
        return np.asarray(cause @ self._weights)
