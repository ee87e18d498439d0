"""What one frame is good for: its light, contrast, noise and sharpness."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import cv2
import numpy as np

from veilcam.media import Frame, resize, sharpness, sharpness_of_one, steadying_gain, to_grey
from veilcam.watch.detection._repeats import Repeats

_THUMBNAIL, _COARSE = (48, 64), (6, 8)
_BLACK, _DIM = 0.03, 0.12  # below the second, 8 bits and compression leave too little of a person
_DUSKY, _FAINT = 0.3, 0.005  # it is dim below the first too, if its deviation is below the second
_FLAT = 0.006  # the relative deviation of a frame's brightness; twenty layers of film leave more
_COARSE_NOISE = 0.9  # times the noise: more deviation than that alone gives
_NOISE_FRAMES = 3  # their median is not upset by a change of light
_TILES, _MOST_UNEVEN = (3, 4), 2.0
_REPEATED_NOISE = 0.01  # more fine contrast than this, all over a repeated frame, is texture
_SHARPNESS_EVERY_S = 0.39


def _noise(change: np.ndarray) -> float:
    """The median, unless a quarter of the picture is far quieter: then it is a large movement."""
    rows, columns = _TILES
    tiles = change.reshape(rows, len(change) // rows, columns, -1)
    quiet = np.sort(np.median(tiles, (1, 3)), None)[rows * columns // 4 - 1]
    return min(float(np.median(change)), _MOST_UNEVEN * float(quiet))


class Quality(NamedTuple):
    black: bool  # or nothing but noise
    blank: bool
    dim: bool
    noisy: bool
    frozen: bool
    noise: float  # the median change of its detail between two frames, at the model's brightness
    gain: float  # that brings it to that brightness
    sharpness: float | None  # None if it has no contrast to tell by, or there is no limit
    skipped_s: float  # see `Repeats`


class QualityMeter:
    def __init__(
        self, frozen_s: float, noisiest: float, *, with_sharpness: bool, compressed: bool = True
    ) -> None:
        self._noisiest, self._with_sharpness = noisiest, with_sharpness
        self._repeats = Repeats(frozen_s, compressed=compressed)
        self._last: tuple[np.ndarray, np.ndarray] | None = None  # grey, and its thumbnail's detail
        self._noise: deque[float] = deque(maxlen=_NOISE_FRAMES)
        self._sharpness: float | None = None
        self._measured_s = -math.inf

    def __call__(self, frame: Frame) -> Quality:
        grey = to_grey(frame.pixels)
        small = resize(grey, *_THUMBNAIL)
        coarse, gain = resize(small, *_COARSE), steadying_gain(small)
        # Noise harms at the size of a limb, which is where compression leaves it.
        detail = (cv2.blur(small, (3, 3)) - cv2.blur(small, (13, 13))) * np.float32(gain)
        last, self._last = self._last, (grey, detail)
        if last:
            self._noise.append(_noise(np.abs(detail - last[1])[::2, ::2]))
        noise, mean = median(self._noise or [0.0]), float(coarse.mean())
        dim = mean < _DIM or (mean < _DUSKY and bool(coarse.std() < _FAINT))
        noisy = noise > self._noisiest
        flat = bool(coarse.std() < _FLAT * mean + _COARSE_NOISE * noise / gain)
        black = bool(coarse.max() < _BLACK) or (flat and (dim or noisy))
        self._repeats.add(frame.time, small)
        if black or flat or not self._with_sharpness:
            self._sharpness = None
        elif last and last[0].shape == grey.shape:
            recent = 0 <= frame.time - self._measured_s < _SHARPNESS_EVERY_S
            if self._sharpness is None or not recent:
                self._measured_s = frame.time
                # A repeat shares its noise with the last frame, and that would pass for detail.
                self._sharpness = (
                    sharpness_of_one(grey, _REPEATED_NOISE)
                    if self._repeats.repeated
                    else sharpness(last[0], grey)
                )
        return Quality(
            black=black,
            blank=flat and not black,
            dim=dim,
            noisy=noisy,
            frozen=self._repeats.frozen,
            noise=noise,
            gain=gain,
            sharpness=self._sharpness,
            skipped_s=self._repeats.skipped_s,
        )
