"""Blur that varies over the field: a blend of a few convolutions, on a coarser grid."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional


def blended_blur(light: Tensor, plan: Sequence[Tensor]) -> Tensor:
    """`plan` holds the grid's padded row and column indices, the transfer function of each core,
    and the weight of each core at every pixel of the grid.
    """
    ys, xs, transfers, weights = plan
    rows, columns = weights.shape[-2:]
    spectrum = torch.fft.rfft2(resized(light, (rows, columns))[..., ys, :][..., xs])
    blurred = light.new_zeros((*light.shape[:-2], rows, columns))
    for transfer, weight in zip(transfers, weights, strict=True):
        padded = torch.fft.irfft2(spectrum * transfer, s=(len(ys), len(xs)))
        blurred = blurred.addcmul(weight, padded[..., :rows, :columns])
    return resized(blurred, (light.shape[-2], light.shape[-1]))


def resized(light: Tensor, size: tuple[int, int]) -> Tensor:
    if light.shape[-2:] == size:
        return light
    return functional.interpolate(light, size, mode="bicubic", antialias=True)
