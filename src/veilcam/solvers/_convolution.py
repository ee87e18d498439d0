"""One kernel for the whole field, and a sensor that sees only part of the result."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor
from torch.nn import functional

Transmit = Callable[[Tensor], Tensor]


class Convolution:
    """y = crop(kernel * x), where x lies on a periodic grid with the frame at its top left.

    `kernel` is (channels, rows, columns), centred on (rows // 2, columns // 2). Beyond the frame
    the scene is dark if `dark_outside`, and unknown otherwise.
    """

    def __init__(
        self,
        kernel: Tensor,
        size: tuple[int, int],
        *,
        dark_outside: bool,
        grid: tuple[int, int] | None = None,
    ) -> None:
        self.kernel, self.size, self.dark_outside = kernel, size, dark_outside
        rows, columns = kernel.shape[-2:]
        margins = 1 if dark_outside else 2
        self.grid = grid or tuple(
            next_fast_len(max(side + margins * max(extent // 2, 1), extent), real=True)
            for side, extent in zip(size, (rows, columns), strict=True)
        )
        self.transfer = torch.fft.rfft2(
            self.pad(kernel).roll((-(rows // 2), -(columns // 2)), (1, 2))
        )
        self.inside = self.pad(kernel.new_ones(size))
        self.roughness = roughness(self.grid, kernel.device).to(kernel.dtype)

    @cached_property
    def unfolded(self) -> "Convolution":
        """On a grid of whole mirror images if the kernel is symmetric: borders are then exact."""
        skew = max((self.kernel - self.kernel.flip(axis)).abs().max() for axis in (1, 2))
        grid = (2 * self.size[0], 2 * self.size[1])
        fits = all(extent <= side for extent, side in zip(self.kernel.shape[1:], grid, strict=True))
        if self.dark_outside or self.grid == grid or skew > 1e-5 * self.kernel.max() or not fits:
            return self
        return Convolution(self.kernel, self.size, dark_outside=False, grid=grid)

    def __call__(self, scene: Tensor) -> Tensor:
        """The measurement of a frame-sized scene, taken as mirrored where it is unknown."""
        return self.crop(self.filter(self.extend(scene), self.transfer))

    def filter(self, images: Tensor, transfer: Tensor) -> Tensor:
        """On the grid; smaller images are padded with zeros."""
        return torch.fft.irfft2(torch.fft.rfft2(images, self.grid).mul_(transfer), self.grid)

    def crop(self, images: Tensor) -> Tensor:
        return images[..., : self.size[0], : self.size[1]]

    def pad(self, images: Tensor) -> Tensor:
        rows, columns = images.shape[-2:]
        return functional.pad(images, (0, self.grid[1] - columns, 0, self.grid[0] - rows))

    def extend(self, images: Tensor) -> Tensor:
        return self.pad(images) if self.dark_outside else mirrored(images, self.grid)


def mirrored(images: Tensor, grid: tuple[int, ...]) -> Tensor:
    """Pad to a periodic grid. One border's mirror image fades into the other's: a seam rings."""
    for axis in (-1, -2):
        side = images.shape[axis]
        margin = grid[axis] - side
        places = torch.from_numpy(np.pad(np.arange(side), margin, "symmetric")).to(images.device)
        after = images.index_select(axis, places[margin + side :])
        before = images.index_select(axis, places[:margin])
        fade = (torch.linspace(-2, 2, margin).to(images) * 3).sigmoid()
        joined = after.lerp(before, fade if axis == -1 else fade[:, None])
        images = torch.cat([images, joined], axis)
    return images


def roughness(grid: tuple[int, ...], device: torch.device) -> Tensor:
    """The spectrum of |gradient|^2. Natural scenes have about its inverse as their power."""
    down = torch.fft.fftfreq(grid[0], device=device)[:, None]
    across = torch.fft.rfftfreq(grid[1], device=device)
    return 4 * (math.pi * down).sin() ** 2 + 4 * (math.pi * across).sin() ** 2
