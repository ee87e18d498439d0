"""The frames of the two controls."""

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
    # Windows into one long draw cost a tenth of a draw for each frame.
    noise = separation.summary.noise * rng.standard_normal(4 * view.size, np.float32)
    for time in times:
        window = noise[rng.integers(3 * view.size) :][: view.size]
        yield Frame(time, (view + window.reshape(view.shape)).clip(0, 1))


def pasted_frames(
    frames: Iterable[Frame],
    separation: Separation,
    placement: Placement,
    backgrounds: Iterable[Frame],
) -> Iterator[Frame]:
    """The figure of each frame, relit, moved and scaled onto the next of `backgrounds`."""
    _, scale, shift, gain, offset = placement
    down, right = np.add(shift, (scale - 1) / 2)  # OpenCV counts from the centre of a pixel
    transform = np.array([[scale, 0, right], [0, scale, down]])
    relight = np.zeros((4, 4), np.float32)  # of colours that are multiplied by their opacity
    relight[range(4), range(4)], relight[:3, 3] = (*gain, 1), offset
    for (time, pixels), (_, background) in zip(frames, backgrounds, strict=True):
        layer = cv2.transform(np.dstack(cut_out(pixels, separation)), relight)
        if scale < 0.8:
            layer = cv2.GaussianBlur(layer, (0, 0), 0.4 * np.sqrt(scale**-2 - 1))
        layer = cv2.warpAffine(layer, transform, background.shape[1::-1])
        yield Frame(time, (layer[..., :3] + (1 - layer[..., 3:]) * background).clip(0, 1))
