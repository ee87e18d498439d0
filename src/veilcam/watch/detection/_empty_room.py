"""A picture of the room without people, in which someone who lies still goes on showing."""

import cv2
import numpy as np

_TOE = 0.055  # with this added, sRGB is a power law, so its logarithm makes exposure an offset
_LEARNING_S, _UNDER_SOMEONE_S = 8.0, 1800.0  # time constants
_SURELY_SOMEONE = 0.3
_AROUND = np.ones((3, 3), np.uint8)
_BLUR_PX = 2.0
_RELIT = 0.12  # the median change between two frames that means new lighting, over the contrast
_LEAST_CONTRAST = 0.01


class EmptyRoom:
    """A running average that leaves out people. It is held in memory only.

    Whoever is in the first frame is part of it until they move away, and then fades from it.
    """

    def __init__(self, first: np.ndarray) -> None:
        self._levels, self._latest = _levels(first), _levels(first)

    @property
    def picture(self) -> np.ndarray:
        """Grey sRGB, at an arbitrary exposure."""
        return np.asarray(np.exp(self._levels) / 2 - np.float32(_TOE))

    def see(self, frame: np.ndarray) -> None:
        """Take the next frame. When the light changes, the room changes with it."""
        levels = _levels(frame)
        step, self._latest = levels - self._latest, levels
        change = cv2.GaussianBlur(step, (0, 0), _BLUR_PX)[::2, ::2]
        if np.median(np.abs(change - np.median(change))) > _RELIT * self._contrast:
            self._levels += step

    def learn(self, passed_s: float, person: np.ndarray, down: np.ndarray) -> None:
        """Move towards the latest frame, slowly under `person` and not at all under `down`.

        Both are coarse maps of probabilities.
        """
        free, upright = (
            1 - np.minimum(1, cv2.dilate(where, _AROUND) / _SURELY_SOMEONE)
            for where in (person, down)
        )
        rate = min(1, passed_s) * upright * (free / _LEARNING_S + 1 / _UNDER_SOMEONE_S)
        self._levels += cv2.resize(rate, self._levels.shape[::-1]) * (self._latest - self._levels)

    def difference(self, cells: tuple[int, ...]) -> np.ndarray:
        """Return how much the latest frame differs in each cell, over the picture's contrast."""
        change = cv2.resize(self._latest - self._levels, cells[::-1], interpolation=cv2.INTER_AREA)
        return np.asarray(np.abs(change - np.median(change)) / self._contrast)

    @property
    def _contrast(self) -> float:
        return float(np.abs(self._latest).mean()) + _LEAST_CONTRAST


def _levels(frame: np.ndarray) -> np.ndarray:
    logarithms = np.log(frame + np.float32(_TOE))
    return np.asarray(logarithms - logarithms.mean())
