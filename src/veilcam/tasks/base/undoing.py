"""An optic's linear inverse, for an attacker who holds the camera and can calibrate it."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from veilcam.media import Frame
from veilcam.nn import pick_device
from veilcam.optics import MID_GREY, Optic, to_linear, to_srgb
from veilcam.solvers import Convolution, dead_leaves, linear_estimator, measure_response, wiener
from veilcam.tasks.base.linear_inverse import linear_inverse_matrix, resized

Size = tuple[int, int]
Inverse = Callable[[Tensor], Tensor]  # on (frames, 3, height, width), in linear light

_SMOOTHNESSES = (1.0, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3)
_SLACK = 1.15  # a noisier inverse must cut the error by this factor, as noise looks like motion
_NEGLIGIBLE_ERROR = 0.01  # of the test image's variance
_ERROR_WORTH_A_MATRIX = 0.1
_MATRIX_SIDE = 40
_ESTIMATE_SIDE = 64
_CHANGE_GAIN = 0.25  # leaves room for a few full-scale changes in a row
_KEPT_INVERSES = 4
_SMALLEST_SIDE = 8
_BATCH_PIXELS = 200_000

# By the optic's key, since a user's optic need not be hashable.
_inverses: dict[tuple[str, Size], Inverse | None] = {}


def linear_undo(optic: Optic, size: Size) -> Callable[[np.ndarray], np.ndarray] | None:
    """Return a function from a clip's frames in 0..1 to sRGB images, (frames, height, width, 3).

    The optic is calibrated on first use. Frames come back unchanged if no inverse helps, and there
    is no function for an optic that is not simulated. Differences and events are summed over time.

    Args:
        optic: The camera, as it acts on frames of this size.
        size: The height and width of its frames or, for a single pixel, of the scene.
    """
    if not optic.imaging:
        estimator = cache(partial(_estimator, optic, size))
        return lambda readings: np.stack([estimator()(readings)] * 3, -1)
    if not optic.simulated or min(size) < _SMALLEST_SIDE:
        return None
    return partial(_from_frames, optic)


def _estimator(optic: Optic, size: Size) -> Callable[[np.ndarray], np.ndarray]:
    scale = min(1, _ESTIMATE_SIDE / max(size))
    height, width = (max(_SMALLEST_SIDE, round(side * scale)) for side in size)
    return linear_estimator(optic, (height, width))


def _from_frames(optic: Optic, frames: np.ndarray) -> np.ndarray:
    _, height, width, _ = frames.shape
    if (name := (optic.key, (height, width))) not in _inverses:
        if len(_inverses) >= _KEPT_INVERSES:
            _inverses.clear()
        _inverses[name] = _best_inverse(optic, (height, width))
    frames = _summed(frames) if optic.motion_only else frames
    if (inverse := _inverses[name]) is None:
        return frames
    batches = _as_tensor(frames).split(max(1, _BATCH_PIXELS // (height * width)))
    return np.concatenate([_as_frames(to_srgb(inverse(to_linear(batch)))) for batch in batches])


def _summed(changes: np.ndarray) -> np.ndarray:
    """The figure with its own contrast, on mid grey. The room was never recorded."""
    sums = np.cumsum(changes - 0.5, axis=0)
    room = np.median(sums[:: 1 + len(sums) // 15], axis=0)
    return np.asarray((0.5 + _CHANGE_GAIN * (sums - room)).clip(0, 1), np.float32)


def _best_inverse(optic: Optic, size: Size) -> Inverse | None:
    """Choose on a generated image that passed the whole camera, with its noise and compression."""
    scene = dead_leaves(*size).to(pick_device())
    # An even field comes first, for a sensor that reports only what changes.
    shown = _as_frames(to_srgb(torch.cat([torch.full_like(scene, MID_GREY), scene])))
    recorded = np.stack([frame.pixels for frame in optic.record(map(Frame, (0.0, 0.1), shown))])
    recorded = _summed(recorded) if optic.motion_only else recorded
    measured = to_linear(resized(_as_tensor(recorded[-1:]), size))

    def error(inverse: Inverse) -> float:
        return _unexplained_variance(inverse(measured), scene)

    best, least = None, error(torch.clone)
    if least < _NEGLIGIBLE_ERROR or not measured.std() > 0:
        return None
    with suppress(torch.linalg.LinAlgError):  # as from an optic that passes no light
        for candidate, worth_trying_above in _candidates(optic, size):
            if least > worth_trying_above and (found := error(candidate)) * _SLACK < least:
                best, least = candidate, found
    if best is None:
        return None
    # Auto-exposure is a gain that the optic's linear part does not show.
    chosen, gain = best, MID_GREY / best(measured).mean().clamp_min(1e-6)
    return lambda light: chosen(light) * gain


def _candidates(optic: Optic, size: Size) -> Iterator[tuple[Inverse, float]]:
    """Wiener filters from smooth to sharp and then, for a lensless camera, a matrix.

    Each comes with the error so far that would justify its cost.
    """
    with torch.no_grad():
        response = measure_response(optic.transmit, size, pick_device())
    blur = Convolution(response.blur.kernel, size, dark_outside=False)

    def filtered(smoothness: float, light: Tensor) -> Tensor:
        return wiener(response.deglare(light), blur, smoothness)

    yield from ((partial(filtered, smoothness), 0) for smoothness in _SMOOTHNESSES)
    # Its sensor misses part of each point's light, which no filter undoes.
    if response.blur.dark_outside:
        side = min(_MATRIX_SIDE, *size)
        linear = Optic(optic.elements[: len(optic.elements) - len(optic.steps)])
        matrix = cache(partial(linear_inverse_matrix, linear, size, side))
        yield (lambda light: _by_matrix(matrix(), light)), _ERROR_WORTH_A_MATRIX


def _by_matrix(matrix: Tensor, light: Tensor) -> Tensor:
    side = math.isqrt(len(matrix))
    scenes = (resized(light, (side, side)).flatten(2) @ matrix).unflatten(2, (side, side))
    return resized(scenes, (light.shape[2], light.shape[3]))


def _unexplained_variance(estimate: Tensor, scene: Tensor) -> float:
    """From 0 to 1, at the best gain and offset."""
    correlation = torch.corrcoef(torch.stack([estimate.flatten(), scene.flatten()]))[0, 1]
    return 1 - float(correlation.nan_to_num().clamp_min(0)) ** 2


def _as_tensor(frames: np.ndarray) -> Tensor:
    images = torch.tensor(frames, dtype=torch.float32, device=pick_device())
    return images.permute(0, 3, 1, 2).contiguous()


def _as_frames(images: Tensor) -> np.ndarray:
    return images.permute(0, 2, 3, 1).contiguous().cpu().numpy()
