"""The frames of the two controls."""

import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from veilcam.media import Frame
from veilcam.separation._cutout import cut_out
from veilcam.separation._draws import Placement
from veilcam.separation._pixels import Box, inpainted
from veilcam.separation._separation import Separation


def empty_frames(
    times: Iterable[float], separation: Separation, hole: Box, rng: np.random.Generator
) -> Iterator[Frame]:
    """The background with `hole` filled in, and fresh noise as strong as the clip's."""
    view = inpainted(separation.background, hole.mask(separation.background.shape))
    for time, noise in zip(times, _noise(view.shape, separation.summary.noise, rng), strict=False):
        yield Frame(time, (view + noise).clip(0, 1))


def _noise(shape: tuple[int, ...], level: float, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Windows into one long draw, which cost a tenth of a draw for each frame."""
    size = math.prod(shape)
    values = level * rng.standard_normal(4 * size, np.float32)
    while True:
        yield values[rng.integers(3 * size) :][:size].reshape(shape)


def pasted_frames(
    frames: Iterable[Frame],
    separation: Separation,
    placement: Placement,
    backgrounds: Iterable[Frame],
    rng: np.random.Generator,
) -> Iterator[Frame]:
    """The figure of each frame, relit, moved and scaled onto the next of `backgrounds`."""
    _, scale, shift, gain, offset, level = placement
    noise = _noise(separation.background.shape, level, rng)
    down, right = np.add(shift, (scale - 1) / 2)  # OpenCV counts from the centre of a pixel
    transform = np.array([[scale, 0, right], [0, scale, down]])
    relight = np.zeros((4, 4), np.float32)  # of colours that are multiplied by their opacity
    relight[range(4), range(4)], relight[:3, 3] = (*gain, 1), offset
    for (time, pixels), (_, background) in zip(frames, backgrounds, strict=True):
        colours, opacity = cut_out(pixels, separation)
        colours += next(noise) * opacity[..., None]
        layer = cv2.transform(np.dstack([colours, opacity]), relight)
        if scale < 0.8:
            layer = cv2.GaussianBlur(layer, (0, 0), 0.4 * np.sqrt(scale**-2 - 1))
        layer = cv2.warpAffine(layer, transform, background.shape[1::-1])
        yield Frame(time, (layer[..., :3] + (1 - layer[..., 3:]) * background).clip(0, 1))
