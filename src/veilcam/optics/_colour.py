"""sRGB coding (IEC 61966-2-1). Optics act on linear light; files hold coded values."""

import torch
from torch import Tensor

LUMINANCE = (0.2126, 0.7152, 0.0722)
MID_GREY = 0.18  # in linear light


def to_linear(coded: Tensor) -> Tensor:
    return torch.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def to_srgb(light: Tensor) -> Tensor:
    light = light.clamp(0, 1)
    return torch.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
