"""How sharp an image is, whatever its scene, exposure and noise."""

import math

import cv2
import numpy as np

from veilcam.media._frame import resize, to_grey
from veilcam.media._read import fitted

SHARPNESS_SIDE = 128
_TILES = 4  # each way
_SHARP_TILES = 5  # a clock or a caption, drawn by the camera after the optic, covers fewer
_BLURS_PX = (1.0, 2.0, 4.0)
_STANDARD_ERRORS = 2.0
_NOISE_SPREAD = 1.3  # of its power, from the lowest tile to the higher ones
_FAINTEST = 0.0015  # contrast that 8 bits and compression can make up


def sharpness(first: np.ndarray, second: np.ndarray) -> float:
    """Fine contrast over coarse: what lies above about 25 cycles a frame, over 6 to 12.

    Natural scenes have as much in one octave as in another, so a clear image gives about 1.
    Only what two frames have in common counts, which noise is not.
    """
    (fine, coarse), (fine_again, coarse_again) = _bands(first), _bands(second)
    shared, noise, shapes = (
        resize(product, _TILES, _TILES)
        for product in (fine * fine_again, (fine - fine_again) ** 2 / 2, coarse * coarse_again)
    )
    by_chance = _STANDARD_ERRORS * noise * _TILES / np.sqrt(fine.size)
    return _ratio(shared - by_chance, shapes)


def sharpness_of_one(pixels: np.ndarray, most_noise: float = math.inf) -> float:
    """The same, where no second frame has noise of its own.

    The fine contrast of the plainest tile is taken for noise, up to a deviation of `most_noise`.
    """
    detail, shapes = (resize(band**2, _TILES, _TILES) for band in _bands(pixels))
    return _ratio(detail - min(_NOISE_SPREAD * detail.min(), most_noise**2), shapes)


def _ratio(fine_power: np.ndarray, coarse_power: np.ndarray) -> float:
    detail, shapes = (np.sqrt(power.clip(min=0)) for power in (fine_power, coarse_power))
    return float(np.sort((detail / (shapes + 2 * _FAINTEST)).ravel())[-_SHARP_TILES])


def _bands(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    grey = resize(to_grey(pixels), *fitted(pixels.shape[0], pixels.shape[1], SHARPNESS_SIDE))
    soft, softer, softest = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in _BLURS_PX)
    return grey - soft, softer - softest
