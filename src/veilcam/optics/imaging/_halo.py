"""The wide halo of scattered light: a broad glow around each source, and an even veil."""

from functools import lru_cache

import torch
from torch import Tensor

_GLOW_SHARE = 0.2
_GLOW_SIGMA = 0.3  # frame widths
_KNOTS = 16


def halo(light: Tensor) -> Tensor:
    """Spread (..., height, width) over the frame. An even field stays even."""
    height, width = light.shape[-2:]
    gather_y, spread_y = _factors(height, height / width, light.device)
    gather_x, spread_x = _factors(width, 1.0, light.device)
    glow = spread_y @ (gather_y @ light @ gather_x.T) @ spread_x.T
    return _GLOW_SHARE * glow + (1 - _GLOW_SHARE) * light.mean((-2, -1), keepdim=True)


@lru_cache(maxsize=8)
def _factors(pixels: int, extent: float, device: torch.device) -> tuple[Tensor, Tensor]:
    """The glow is so smooth that it can pass through a few knots: two thin matrices per axis."""
    centres = (torch.arange(pixels) + 0.5) / pixels
    knots = (torch.arange(_KNOTS) + 0.5) / _KNOTS
    exponent = -(((knots[:, None] - centres) * extent / _GLOW_SIGMA) ** 2)
    return exponent.softmax(1).to(device), exponent.T.softmax(1).to(device)
