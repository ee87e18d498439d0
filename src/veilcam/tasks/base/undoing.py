"""An optic's linear inverse, for an attacker who holds the camera and can calibrate it."""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache, partial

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
_ESTIMATE_SIDE = 48
_SMALLEST_SIDE = 8
_BATCH_PIXELS = 200_000


def linear_undo(optic: Optic, size: Size) -> Callable[[np.ndarray], np.ndarray] | None:
    """Return a function from a clip's frames to sRGB images, (frames, height, width, 3).

    The optic is calibrated on first use. Frames come back unchanged if no inverse helps, and there
    is no function for an optic that is not simulated.

    Args:
        optic: The camera, as it acts on frames of this size.
        size: The height and width of its frames or, for a single pixel, of the scene.
    """
    if not optic.imaging:
        return partial(_from_readings, optic, size)
    if not optic.simulated or min(size) < _SMALLEST_SIDE:
        return None
    return partial(_from_frames, optic)


def _from_readings(optic: Optic, size: Size, readings: np.ndarray) -> np.ndarray:
    scale = min(1, _ESTIMATE_SIDE / max(size))
    height, width = (max(_SMALLEST_SIDE, round(side * scale)) for side in size)
    return np.stack([linear_estimator(optic, (height, width))(readings)] * 3, -1)


def _from_frames(optic: Optic, frames: np.ndarray) -> np.ndarray:
    _, height, width, _ = frames.shape
    if (inverse := _best_inverse(optic, optic.key, (height, width))) is None:
        return frames
    batches = _as_tensor(frames).split(max(1, _BATCH_PIXELS // (height * width)))
    return np.concatenate([_as_frames(to_srgb(inverse(to_linear(batch)))) for batch in batches])


@lru_cache(4)
def _best_inverse(optic: Optic, _content: str, size: Size) -> Inverse | None:
    """Choose on a generated image that passed the whole camera, with its noise and compression."""
    scene = dead_leaves(*size).to(pick_device())
    # An even field comes first, for a sensor that reports only what changes.
    shown = _as_frames(to_srgb(torch.cat([torch.full_like(scene, MID_GREY), scene])))
    *_, last = optic.record([Frame(0.0, shown[0]), Frame(1.0, shown[1])])
    measured = to_linear(resized(_as_tensor(last.pixels[None]), size))

    def error(inverse: Inverse) -> float:
        return _unexplained_variance(inverse(measured), scene)

    best, least = None, error(torch.clone)
    if least < _NEGLIGIBLE_ERROR or not measured.std() > 0:
        return None
    for candidate in _candidates(optic, size, lambda: least):
        if (found := error(candidate)) * _SLACK < least:
            best, least = candidate, found
    if best is None:
        return None
    # Auto-exposure is a gain that the optic's linear part does not show.
    chosen, gain = best, MID_GREY / best(measured).mean().clamp_min(1e-6)
    return lambda light: chosen(light) * gain


def _candidates(optic: Optic, size: Size, least_error: Callable[[], float]) -> Iterator[Inverse]:
    """Wiener filters from smooth to sharp. Then, for a lensless camera, a matrix."""
    with torch.no_grad():
        response = measure_response(optic.transmit, size, pick_device())
    blur = Convolution(response.blur.kernel, size, dark_outside=False)

    def filtered(smoothness: float, light: Tensor) -> Tensor:
        return wiener(response.deglare(light), blur, smoothness)

    yield from (partial(filtered, smoothness) for smoothness in _SMOOTHNESSES)
    # Its sensor misses part of each point's light, which no filter undoes.
    if response.blur.dark_outside and least_error() > _ERROR_WORTH_A_MATRIX:
        side = min(_MATRIX_SIDE, *size)
        yield partial(_by_matrix, linear_inverse_matrix(optic, size, side))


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
    return images.permute(0, 3, 1, 2).contiguous() / (255 if frames.dtype == np.uint8 else 1)


def _as_frames(images: Tensor) -> np.ndarray:
    return images.permute(0, 2, 3, 1).contiguous().cpu().numpy()
