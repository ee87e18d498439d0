"""Wiener deconvolution under the power spectrum of natural scenes."""

import torch
from torch import Tensor

from veilcam.solvers._convolution import Convolution, Transmit


def wiener(measured: Tensor, blur: Convolution, k: float, steps: int = 20) -> Tensor:
    """Minimise |blur(x) - y|^2 + k |gradient x|^2.

    Where the scene goes on beyond the frame, this is the filter H* / (|H|^2 + k |D|^2) on the
    mirrored measurement. Where it is dark, the sensor misses part of the light, so the filter
    only preconditions `steps` of conjugate gradients.
    """
    power = blur.transfer.abs().square()
    inverse = 1 / (power + k * blur.roughness)
    adjoint = blur.transfer.conj().resolve_conj()
    if not blur.dark_outside:
        return blur.crop(blur.filter(blur.extend(measured), adjoint * inverse))

    def back(pictures: Tensor) -> Tensor:
        return blur.crop(blur.filter(pictures, adjoint))

    flat = blur(torch.ones_like(measured[:1]))
    level = _dot(measured, flat) / _dot(flat, flat)
    return level + _conjugate_gradients(
        lambda scene: back(blur(scene)) + k * _negative_laplacian(scene),
        back(measured - level * flat),
        lambda residual: blur.crop(blur.filter(residual, inverse)),
        steps,
    )


def _conjugate_gradients(
    operator: Transmit, residual: Tensor, precondition: Transmit, steps: int
) -> Tensor:
    solution, direction = torch.zeros_like(residual), torch.zeros_like(residual)
    previous = residual.new_ones(())
    for _ in range(steps):
        descent = precondition(residual)
        progress = _dot(residual, descent).clamp_min(1e-30)
        direction = descent.addcmul(progress / previous, direction)
        image = operator(direction)
        step = progress / _dot(direction, image).clamp_min(1e-30)
        solution.addcmul_(step, direction)
        residual, previous = residual.addcmul(step, image, value=-1), progress
    return solution


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum((-2, -1), keepdim=True)


def _negative_laplacian(scene: Tensor) -> Tensor:
    total = torch.zeros_like(scene)
    for axis in (-2, -1):
        slope = scene.diff(dim=axis)
        total.narrow(axis, 1, slope.shape[axis]).add_(slope)
        total.narrow(axis, 0, slope.shape[axis]).sub_(slope)
    return total
