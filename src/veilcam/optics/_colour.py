"""sRGB coding (IEC 61966-2-1). Optics act on linear light; files hold coded values.

Every simulated pixel passes both curves, so they avoid `pow` and `where`, which are slow.
"""

import torch
from torch import Tensor

LUMINANCE = (0.2126, 0.7152, 0.0722)
MID_GREY = 0.18  # in linear light

_KNEE, _SLOPE = 0.04045, 12.92


def to_linear(coded: Tensor) -> Tensor:
    curve = coded.clamp_min(_KNEE).add_(0.055).div_(1.055).log2_().mul_(2.4).exp2_()
    # The straight part, which beyond the knee rises steeply out of the curve's way.
    line = (coded - _KNEE).clamp_min_(0).mul_(1e3).add_(coded, alpha=1 / _SLOPE)
    return torch.minimum(curve, line)


def to_srgb(light: Tensor) -> Tensor:
    power = light.clamp(_KNEE / _SLOPE, 1).log2_().div_(2.4).exp2_()
    return torch.minimum((power * 1.055).sub_(0.055), light.clamp_min(0).mul_(_SLOPE))
