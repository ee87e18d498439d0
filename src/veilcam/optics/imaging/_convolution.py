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


class PaddedConvolution(NamedTuple):
    """Pads with darkness to `padded`, convolves, and crops to the size that it was given."""

    transfer: Tensor
    padded: tuple[int, int]

    def __call__(self, light: Tensor) -> Tensor:
        # One axis at a time, so that the rows that are padded or cropped are never transformed.
        (height, width), (rows, columns) = light.shape[-2:], self.padded
        spectrum = torch.fft.fft(torch.fft.rfft(light, columns).mT, rows) * self.transfer.mT
        kept = torch.fft.ifft(spectrum)[..., :height].mT
        return torch.fft.irfft(kept, columns)[..., :width]

    def column_major(self) -> "PaddedConvolution":
        """Return the same convolution, with its spectrum laid out as `__call__` reads it."""
        return self._replace(transfer=self.transfer.mT.contiguous().mT)


def convolution(
    psf: np.ndarray, height: int, width: int, device: torch.device
) -> PaddedConvolution:
    """For frames of one size, with a kernel (..., rows, columns) whose centre is its middle."""
    *others, rows, columns = psf.shape
    padded = (
        next_fast_len(max(rows, height + rows // 2), real=True),
        next_fast_len(max(columns, width + columns // 2), real=True),
    )
    grid = np.zeros((*others, *padded), np.float32)
    grid[..., :rows, :columns] = psf
    centred = np.roll(grid, (-(rows // 2), -(columns // 2)), (-2, -1))
    return PaddedConvolution(
        torch.fft.rfft2(torch.from_numpy(centred).to(device)), padded
    ).column_major()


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
) -> PaddedConvolution:
    kernel = optic._kernel(height, width)
    is_grey = (kernel == kernel[:1]).all()
    return convolution(kernel[:1] if is_grey else kernel, height, width, device)
