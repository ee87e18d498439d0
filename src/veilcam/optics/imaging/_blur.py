"""Gaussian blur, as software applies it."""

import math
from functools import lru_cache

import numpy as np
import torch
from pydantic import Field
from scipy.ndimage import gaussian_filter
from torch import Tensor

from veilcam.optics.imaging._convolution import PaddedConvolution, mirrored
from veilcam.optics.imaging._software import Software

_SIGMA_THAT_HIDES_DETAIL = 0.025  # frame widths


class Blur(Software):
    """Gaussian blur, in software.

    y = gaussian(sigma) * x in linear light. The scene continues, mirrored, beyond the frame.

    This equals `scipy.ndimage.gaussian_filter`. Set `width` to blur the same fraction of the view
    in files of different sizes: `blur:sigma=10,width=1920` is 5 pixels on a 960-wide file. It is
    marked `hides_detail` if the width is known and `sigma` is at least 2.5% of it.
    """

    name = "blur"
    sigma: float = Field(
        10.0, ge=0, le=1000, description="The Gaussian's standard deviation, in pixels."
    )

    @property
    def hides_detail(self) -> bool:
        return self.width is not None and self.sigma / self.width >= _SIGMA_THAT_HIDES_DETAIL

    def transmit(self, light: Tensor) -> Tensor:
        height, width = light.shape[-2:]
        ys, xs, blur = _plan(self.sigma * self._shrinkage(width), height, width, light.device)
        return blur(light[..., ys, :][..., xs])[..., :height, :width]


@lru_cache(maxsize=8)
def _plan(
    sigma: float, height: int, width: int, device: torch.device
) -> tuple[Tensor, Tensor, PaddedConvolution]:
    (ys, down), (xs, across) = _axis(height, sigma), _axis(width, sigma)
    transfer = torch.outer(torch.fft.fft(down).real, torch.fft.rfft(across).real).float()
    return ys.to(device), xs.to(device), PaddedConvolution(transfer.to(device), (len(ys), len(xs)))


def _axis(size: int, sigma: float) -> tuple[Tensor, Tensor]:
    """Padded indices, and the kernel wrapped round them."""
    margin, own = math.ceil(4 * sigma), torch.arange(size)
    # A mirrored axis repeats after twice its length, so no blur needs more than that.
    indices = mirrored(size, margin) if 2 * margin < size else torch.cat([own, own.flip(0)])
    impulse = np.eye(1, len(indices))[0]
    return indices, torch.from_numpy(gaussian_filter(impulse, sigma, mode="wrap"))
