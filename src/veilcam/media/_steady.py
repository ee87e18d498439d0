"""Take changes of light out of a grey stream, so that its differences show only what moves."""

from collections.abc import Iterable, Iterator

import numpy as np

from veilcam.media._frame import Frame

_TOE = 0.055  # with this added, sRGB is a power law, and a change of exposure is a factor
_LEVEL = 0.45
_JUMP = 0.05  # of the mean brightness between two frames: more than a passer-by causes
# The median change between two frames that means new lighting: with such a jump, and without.
_RELIT = (0.003, 0.012)


class Steadier:
    """Scales each frame to one brightness. If the light's pattern changes, it hides the step.

    A step stays hidden in all later frames, so only differences between frames keep a meaning.
    """

    def __init__(self) -> None:
        self.disturbed = False  # whether the light changed with the last frame
        self._last: tuple[float, np.ndarray] | None = None
        self._hidden: np.ndarray | float = 0.0

    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        brightness = float(pixels.mean()) + _TOE
        scaled = (pixels + np.float32(_TOE)) * np.float32(_LEVEL / brightness)
        if self._last:
            jumped = abs(np.log(brightness / self._last[0])) > _JUMP
            step = scaled - self._last[1]
            relit = np.median(np.abs(step)) > _RELIT[not jumped]
            self._hidden = self._hidden + step if relit else self._hidden
            self.disturbed = bool(jumped or relit)
        self._last = brightness, scaled
        return scaled - self._hidden


def steadying_gain(pixels: np.ndarray) -> float:
    """By how much steadying magnifies this frame's changes, and so its noise."""
    return _LEVEL / (float(pixels.mean()) + _TOE)


def steadied(frames: Iterable[Frame]) -> Iterator[Frame]:
    steady = Steadier()
    return (Frame(time_s, steady(pixels)) for time_s, pixels in frames)
