"""A fixed first layer that undoes a known optic as far as a linear map can.

A lensless measurement spreads each point over the whole sensor, which convolutions and patches
are slow to learn. Being the same for everybody, the layer changes nothing about what leaks.
"""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from veilcam.media import Frame
from veilcam.nn import pick_device
from veilcam.optics import Optic, to_linear, to_srgb

# The scene's prior, in linear light: a free mean, and detail that decorrelates with distance.
_MEAN_VARIANCE, _DETAIL_VARIANCE, _DETAIL_REACH = 0.1, 0.01, 0.2  # the reach in frame widths
_NOISE_MARGIN = 1.3
_LEAST_NOISE = 1e-4
_DRAWS = 4  # averaged, of an optic that changes between frames


def linear_inverse_matrix(optic: Optic, native: tuple[int, int], size: int) -> Tensor:
    """W = (A C A' + s^2 I)^-1 A C, so that `measurement @ W` is the least-squares scene.

    A is the optic between grey images of `size` x `size`, found by passing it every pixel at the
    footage's `native` size. C is the prior and s the sensor's noise. If the footage was shrunk
    to that size, give the optic at its source width.
    """
    device = pick_device()
    impulses = torch.eye(size * size, device=device).view(-1, 1, size, size)
    transmit = optic.transmit if optic.fixed else partial(_mean_transmission, optic)
    responses = [
        resized(transmit(resized(part, native).expand(-1, 3, -1, -1)), (size, size)).mean(1)
        for part in impulses.split(64)
    ]
    forward = torch.cat(responses).flatten(1).T.double()

    flat = Frame(0.0, np.full((*native, 3), 0.45, np.float32))
    recorded = np.stack([next(optic.record([flat], seed=seed)).pixels for seed in (0, 1)])
    coded = resized(torch.from_numpy(recorded).permute(0, 3, 1, 2), (size, size))
    first, second = to_linear(coded).mean(1)
    noise = max(_NOISE_MARGIN * float((first - second).std()) / 2**0.5, _LEAST_NOISE)
    # Auto-exposure is a gain that the optic's linear part does not show.
    forward *= float(first.mean() / to_linear(torch.tensor(0.45))) / forward.sum(1).mean()

    axis = torch.arange(size, dtype=torch.float64, device=device) / size
    places = torch.cartesian_prod(axis, axis)
    prior = _MEAN_VARIANCE + _DETAIL_VARIANCE * (-torch.cdist(places, places) / _DETAIL_REACH).exp()
    cross = forward @ prior
    covariance = cross @ forward.T + noise**2 * torch.eye(size * size, device=device)
    return torch.linalg.solve(covariance, cross).float()


def _mean_transmission(optic: Optic, scenes: Tensor) -> Tensor:
    """Every scene meets the same draws; how a frame differs from their mean counts as noise."""
    repeated = (scene.expand(_DRAWS, -1, -1, -1) for scene in scenes)
    return torch.stack([optic.transmit(draws).mean(0) for draws in repeated])


def linearly_inverted(sensor: np.ndarray, matrix: Tensor) -> np.ndarray:
    """The scenes behind measurements (rows, height, width, 3), a colour at a time."""
    size = (math.isqrt(len(matrix)),) * 2
    light = to_linear(torch.from_numpy(sensor).to(matrix.device).permute(0, 3, 1, 2))
    scenes = (resized(light, size).flatten(2) @ matrix).unflatten(2, size)
    return to_srgb(scenes).permute(0, 2, 3, 1).contiguous().cpu().numpy()


def resized(images: Tensor, size: tuple[int, int]) -> Tensor:
    return functional.interpolate(images, size, mode="bilinear", antialias=True)
