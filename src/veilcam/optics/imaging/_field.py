"""Blur that varies over the field: a blend of a few convolutions, on a coarser grid."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn import functional

_LONGEST_BY_MATRIX = 640  # up to this side, two products are quicker than `interpolate`


def blended_blur(light: Tensor, plan: Sequence[Tensor]) -> Tensor:
    """`plan` holds the grid's padded row and column indices, the transfer function of each core,
    and the weight of each core at every pixel of the grid.
    """
    ys, xs, transfers, weights = plan
    rows, columns = weights.shape[-2:]
    spectrum = torch.fft.rfft2(
        resized(light, (rows, columns)).index_select(-2, ys).index_select(-1, xs)
    )
    blurred = light.new_zeros((*light.shape[:-2], rows, columns))
    for transfer, weight in zip(transfers, weights, strict=True):
        padded = torch.fft.irfft2(spectrum * transfer, s=(len(ys), len(xs)))
        blurred.addcmul_(weight, padded[..., :rows, :columns])
    return resized(blurred, (light.shape[-2], light.shape[-1]))


def resized(light: Tensor, size: tuple[int, int]) -> Tensor:
    if light.shape[-2:] == size:
        return light
    if max(*light.shape[-2:], *size) > _LONGEST_BY_MATRIX:
        return _interpolated(light, size)
    down, across = (
        _bicubic(source, target, light.dtype, light.device)
        for source, target in zip(light.shape[-2:], size, strict=True)
    )
    return down @ light @ across.T


@lru_cache(16)
@torch.inference_mode(False)
def _bicubic(source: int, target: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    units = torch.eye(source, dtype=dtype, device=device)[None, None]
    return _interpolated(units, (target, source))[0, 0]


def _interpolated(light: Tensor, size: tuple[int, int]) -> Tensor:
    return functional.interpolate(light, size, mode="bicubic", antialias=True)
