"""Convolution by FFT, for every optic that has one point spread function over its field."""

from abc import abstractmethod
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from veilcam.core.keys import file_version
from veilcam.optics._element import Element


class Convolution(NamedTuple):
    """Pads with darkness to `padded`, convolves, and crops to the size that it was given."""

    transfer: Tensor
    padded: tuple[int, int]

    def __call__(self, light: Tensor) -> Tensor:
        spectrum = torch.fft.rfft2(light, self.padded) * self.transfer
        return torch.fft.irfft2(spectrum, self.padded)[..., : light.shape[-2], : light.shape[-1]]


def convolution(psf: np.ndarray, height: int, width: int, device: torch.device) -> Convolution:
    """For frames of one size, with a kernel (..., rows, columns) whose centre is its middle."""
    *others, rows, columns = psf.shape
    padded = (
        next_fast_len(max(rows, height + rows // 2), real=True),
        next_fast_len(max(columns, width + columns // 2), real=True),
    )
    grid = np.zeros((*others, *padded), np.float32)
    grid[..., :rows, :columns] = psf
    centred = np.roll(grid, (-(rows // 2), -(columns // 2)), (-2, -1))
    return Convolution(torch.fft.rfft2(torch.from_numpy(centred).to(device)), padded)


def mirrored(size: int, margin: int) -> Tensor:
    """Indices of an axis with mirrored margins; the leading one wraps round to the end."""
    padding = next_fast_len(size + 2 * margin, real=True) - size
    indices = np.pad(np.arange(size), (margin, padding - margin), mode="symmetric")
    return torch.from_numpy(np.roll(indices, -margin))


class Convolving(Element):
    """y = crop(kernel * pad(x)), with dark padding and a kernel that never changes."""

    @abstractmethod
    def _kernel(self, height: int, width: int) -> np.ndarray:
        """(1 or 3, rows, columns), in the pixels of a frame of this size."""

    def transmit(self, light: Tensor) -> Tensor:
        versions = tuple(map(file_version, self.files))
        return _plan(self, *light.shape[-2:], light.device, versions)(light)


@lru_cache(maxsize=8)
def _plan(
    optic: Convolving, height: int, width: int, device: torch.device, _versions: object
) -> Convolution:
    return convolution(optic._kernel(height, width), height, width, device)
