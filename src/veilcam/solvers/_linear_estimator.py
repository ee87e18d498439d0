"""Single-pixel readings to small images, by one fixed matrix.

Stored models begin with this layer, so its numbers must never change.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from veilcam.optics import Optic, sensing_matrix, to_srgb
from veilcam.solvers._cosines import cosines

_MID_GREY = 0.18
_CONTRAST = 0.06  # RMS of a cosine with half a cycle across the frame, in linear light
_BRIGHTNESS_SPREAD = 0.2


def linear_estimator(optic: Optic, shape: tuple[int, int]) -> Callable[[np.ndarray], np.ndarray]:
    """Readings (n, patterns) to grey sRGB images (n, height, width).

    The posterior mean for Gaussian scenes whose amplitude falls as 1 / frequency. Detail too
    fine for `shape` counts as noise.
    """
    weights, bias = linear_layer(optic, shape)

    def estimate(readings: np.ndarray) -> np.ndarray:
        light = torch.addmm(bias, torch.tensor(readings, dtype=torch.float32), weights)
        return to_srgb(light).view(-1, *shape).numpy()

    return estimate


def linear_layer(optic: Optic, shape: tuple[int, int]) -> tuple[Tensor, Tensor]:
    """The weights (patterns, pixels) and the bias that give the image in linear light."""
    # Readings do not show the footage's width, so an element that needs it cannot be undone.
    optic = Optic(tuple(element for element in optic.elements if not element.needs_source_width))
    return _layer(optic, optic.key, *shape)


@lru_cache(4)
def _layer(optic: Optic, _content: str, height: int, width: int) -> tuple[Tensor, Tensor]:
    rows, columns = 2 * height, 2 * width
    modes = sensing_matrix(optic, rows, columns, torch.device("cpu"))
    expected = _MID_GREY * modes.sum((1, 2)).double()
    prior_std = _CONTRAST / torch.hypot(torch.arange(rows)[:, None].float(), torch.arange(columns))
    prior_std[0, 0] = _BRIGHTNESS_SPREAD
    down, across = cosines(rows).float(), cosines(columns).float()
    for block in modes.split(64):
        block.copy_(down @ block @ across.T * prior_std * (rows * columns) ** 0.5)
    coarse = modes[:, :height, :width].double().flatten(1)
    modes[:, :height, :width] = 0
    # Twice this octave's power, to stand for the finer ones too.
    detail = 2 * modes.square_().sum((1, 2)).double()[:, None]
    del modes

    noise = (optic.bucket.noise**2 + detail + 1e-6).sqrt()
    coarse /= noise
    precision = coarse.T @ coarse
    precision.diagonal().add_(1)
    solved = torch.cholesky_solve(coarse.div_(noise).T, torch.linalg.cholesky(precision))
    amplitudes = solved.T.reshape(-1, height, width) * prior_std[:height, :width]
    weights = (cosines(height).T @ amplitudes @ cosines(width)).flatten(1) * (height * width) ** 0.5
    return weights.float(), (_MID_GREY - expected @ weights).float()
