"""Hold a stream still and at one exposure, so that frame differences show only what moves."""

import math
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from veilcam.media._frame import Frame, resize

_FIT_WIDTH = 64  # pixels at which the camera's movement is estimated
_ITERATIONS = 8
_MEMORY_S = 2.0  # of the running average that frames are aligned to
_OUTLIER = 2.5  # in robust standard deviations
_SMALLEST_DEVIATION = 2e-4
_RIM = 0.015  # of the width: there, interpolation lacks its neighbours
_DAMPING = 1e-3
# Shift (two), roll and zoom, in half-widths of the frame; then gain - 1 and offset. A camera that
# goes further is followed, so that a lasting move is forgotten.
_REACH = np.array([0.3, 0.3, 0.15, 0.15, 0.6, 0.3])


def aligned(frames: Iterable[Frame]) -> Iterator[Frame]:
    """Each frame, moved and scaled in brightness to match the recent ones. It looks at no later.

    One shift, roll and zoom serve the whole frame, so parallax remains.
    """
    reference, pose, before_s = None, np.zeros(6), 0.0
    for time_s, pixels in frames:
        if reference is None or reference.shape != pixels.shape:
            reference, pose = pixels, np.zeros(6)
        else:
            pose = _fit(_small(pixels), _small(reference), pose)
            moved, inside = _moved(pixels, pose)
            lit = ((1 + pose[4]) * moved + pose[5]).astype(np.float32)
            # What has left the view is taken to have stayed as it was.
            pixels = np.where(inside if lit.ndim == 2 else inside[..., None], lit, reference)
            follow = -math.expm1((before_s - time_s) / _MEMORY_S)
            reference = reference + np.float32(follow) * (pixels - reference)
        before_s = time_s
        yield Frame(time_s, pixels)


def _small(pixels: np.ndarray) -> np.ndarray:
    grey = pixels if pixels.ndim == 2 else pixels.mean(2)
    return resize(grey, max(2, round(_FIT_WIDTH * grey.shape[0] / grey.shape[1])), _FIT_WIDTH)


def _places(shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """x and y of each pixel from the centre, in half-widths."""
    ys, xs = ((np.arange(n, dtype=np.float32) - (n - 1) / 2) * 2 / shape[1] for n in shape[:2])
    return xs[None], ys[:, None]


def _moved(pixels: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The frame where the reference expects it, and where it has anything to show."""
    height, width = pixels.shape[:2]
    (x, y), (right, down, roll, zoom) = _places(pixels.shape), pose[:4].astype(np.float32)
    columns = ((1 + zoom) * x - roll * y + right) * (width / 2) + (width - 1) / 2
    rows = ((1 + zoom) * y + roll * x + down) * (width / 2) + (height - 1) / 2
    rim = _RIM * width - 0.5
    inside = (np.minimum(columns, width - 1 - columns) > rim) & (
        np.minimum(rows, height - 1 - rows) > rim
    )
    return cv2.remap(pixels, columns, rows, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE), inside


def _fit(frame: np.ndarray, reference: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Lucas-Kanade with Cauchy's weights, under which whoever moves counts for little."""
    x, y = _places(frame.shape)
    down, across = (slope * (frame.shape[1] / 2) for slope in np.gradient(reference))
    geometry = [across, down, x * down - y * across, x * across + y * down]
    for _ in range(_ITERATIONS):
        moved, inside = _moved(frame, pose)
        if not inside.any():
            break
        errors = (reference - (1 + pose[4]) * moved - pose[5])[inside]
        slopes = np.stack([*geometry, moved, np.ones_like(moved)], -1)[inside].astype(np.float64)
        deviation = max(1.48 * np.median(np.abs(errors)), _SMALLEST_DEVIATION)
        weighted = slopes.T / (1 + (errors / (_OUTLIER * deviation)) ** 2)
        normal = weighted @ slopes
        # A bare wall leaves the movement open; then it stays what it was.
        normal += np.eye(6) * len(errors) * _DAMPING**2
        pose = (pose + np.linalg.solve(normal, weighted @ errors)).clip(-_REACH, _REACH)
    return pose
