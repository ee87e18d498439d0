"""Wiener deconvolution under the power spectrum of natural scenes."""

import torch
from torch import Tensor

from veilcam.optics import PaddedConvolution
from veilcam.solvers._convolution import Convolution, Transmit

_CHROMA_PENALTY = 9.0  # natural scenes vary far less in hue than in brightness


def wiener(measured: Tensor, blur: Convolution, k: float, steps: int | None = None) -> Tensor:
    """Minimise |blur(x) - y|^2 + k (|D x|^2 + 9 |D (x - grey)|^2), where D is the gradient.

    Where the scene goes on beyond the frame, this is one filter on the mirrored measurement; for
    one channel, H* / (|H|^2 + k |D|^2). Where it is dark, the sensor misses part of the light and
    no filter undoes that, so it takes `steps` of conjugate gradients.
    """
    blur = blur.unfolded
    adjoint = blur.transfer.conj().resolve_conj()
    if not blur.dark_outside:
        power, penalty = (blur.transfer * adjoint).real, k * blur.roughness
        inverse = 1 / (power + (1 + _CHROMA_PENALTY) * penalty)
        # The colours are coupled by a term of rank one: the Sherman-Morrison formula.
        coupling = _CHROMA_PENALTY * penalty
        shared = inverse * coupling / ((power + penalty) * inverse).mean(0)
        spectrum = torch.fft.rfft2(blur.extend(measured)).mul_(adjoint * inverse)
        spectrum += shared * (spectrum.sum(1, keepdim=True) / len(adjoint))
        return blur.crop(torch.fft.irfft2(spectrum, blur.grid))

    grid = (blur.grid[0], blur.grid[1])
    forth, back = (PaddedConvolution(one, grid).column_major() for one in (blur.transfer, adjoint))

    def normal(scene: Tensor) -> Tensor:
        penalised = scene + _CHROMA_PENALTY * (scene - scene.mean(1, keepdim=True))
        return back(forth(scene)) + k * _negative_laplacian(penalised)

    flat = blur(torch.ones_like(measured[:1]))
    level = measured.mean((2, 3), keepdim=True) / flat.mean((2, 3), keepdim=True)
    steps = steps or min(max(30, max(blur.size) // 4), 100)
    return level + _conjugate_gradients(normal, back(measured - level * flat), steps)


def _conjugate_gradients(operator: Transmit, residual: Tensor, steps: int) -> Tensor:
    solution, direction = torch.zeros_like(residual), torch.zeros_like(residual)
    previous = residual.new_ones(())
    for _ in range(steps):
        left = _dot(residual, residual)
        direction = residual.addcmul(left / previous, direction)
        image = operator(direction)
        step = left / _dot(direction, image)
        solution.addcmul_(step, direction)
        residual, previous = residual.addcmul(step, image, value=-1), left
    return solution


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first * second).sum((1, 2, 3), keepdim=True).clamp_min(1e-30)


def _negative_laplacian(scene: Tensor) -> Tensor:
    total = torch.zeros_like(scene)
    for axis in (-2, -1):
        slope = scene.diff(dim=axis)
        total.narrow(axis, 1, slope.shape[axis]).add_(slope)
        total.narrow(axis, 0, slope.shape[axis]).sub_(slope)
    return total
