"""Pattern libraries of a single-pixel camera that have no fast transform."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

Map = Callable[[Tensor], Tensor]

_BLOCK_VALUES = 4_000_000
_FOLDED_VALUES = 2**26  # 256 MB
_SPECKLE_BLOCK = (256, 2048)  # patterns and pixels that stay in a CPU's cache


class Patterns(ABC):
    """The effective matrix: `count` rows of unit energy, each `size` pixels square."""

    orthonormal = False

    def __init__(self, count: int, size: int) -> None:
        self.count, self.size = count, size

    @abstractmethod
    def project(self, images: Tensor) -> Tensor:
        """(frames, size, size) to (frames, count)."""

    @abstractmethod
    def backproject(self, readings: Tensor) -> Tensor:
        """The transpose of `project`."""

    @abstractmethod
    def rows(self, start: int, stop: int, device: torch.device) -> Tensor:
        """(stop - start, size, size)."""

    def blocks(self, device: torch.device) -> Iterator[Tensor]:
        step = max(1, _BLOCK_VALUES // self.size**2)
        for start in range(0, self.count, step):
            yield self.rows(start, min(start + step, self.count), device)

    def measure(self, images: Tensor) -> Tensor:
        """As `project`, for images of any size, and differentiable."""
        height, width = images.shape[1:]
        small = height * width <= self.size**2 and self.count * height * width <= _FOLDED_VALUES
        if small and not self.orthonormal:
            return images.flatten(1) @ _kept(self, height, width, images.device).T
        return _Linear.apply(
            resampled(images, self.size, self.size), self.project, self.backproject
        )

    def folded(self, height: int, width: int, device: torch.device) -> Tensor:
        """(count, height, width): the patterns with the resampling of such an image folded in."""
        down, across = (_resampling(side, self.size).to(device) for side in (height, width))
        matrix, done = torch.empty(self.count, height, width, device=device), 0
        for block in self.blocks(device):
            same = height == width == self.size
            matrix[done : done + len(block)] = block if same else down.T @ block @ across
            done += len(block)
        return matrix

    def in_basis(self, basis: Tensor) -> tuple[Map, Map]:
        """`project` and `backproject` for images given as `basis @ image @ basis.T`."""
        return (
            lambda modes: self.project(basis.T @ modes @ basis),
            lambda readings: basis @ self.backproject(readings) @ basis.T,
        )

    def from_layout(self, coefficients: np.ndarray) -> np.ndarray | None:
        """Readings from (frames, size, size) in the transform's own layout, if they are that."""
        return None


class Speckle(Patterns):
    """Independent signs, kept as bits. Raw PCG64 output is the same in every NumPy."""

    def __init__(self, count: int, size: int, seed: int, key: int) -> None:
        super().__init__(count, size)
        words = np.random.PCG64([seed, key]).random_raw((count, math.ceil(size**2 / 64)))
        self._bytes = torch.from_numpy(words.astype("<u8", copy=False).view(np.uint8))
        bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
        self._values = torch.from_numpy((2 * bits.astype(np.float32) - 1) / size)

    def project(self, images: Tensor) -> Tensor:
        pixels, readings = images.flatten(1), images.new_zeros(len(images), self.count)
        for rows, columns, block in self._tiles(images.device):
            readings[:, rows] += pixels[:, columns] @ block.T
        return readings

    def backproject(self, readings: Tensor) -> Tensor:
        pixels = readings.new_zeros(len(readings), self.size**2)
        for rows, columns, block in self._tiles(readings.device):
            pixels[:, columns] += readings[:, rows] @ block
        return pixels.view(-1, self.size, self.size)

    def rows(self, start: int, stop: int, device: torch.device) -> Tensor:
        values = self._unpacked(self._bytes[start:stop].to(device))
        return values[:, : self.size**2].reshape(-1, self.size, self.size)

    def _tiles(self, device: torch.device) -> Iterator[tuple[slice, slice, Tensor]]:
        pixels, (down, across) = self.size**2, _SPECKLE_BLOCK
        across *= 1 if device.type == "cpu" else 64
        for top in range(0, self.count, down):
            packed = self._bytes[top : top + down].to(device)
            for left in range(0, pixels, across):
                block = self._unpacked(packed[:, left // 8 : (left + across) // 8])
                yield slice(top, top + down), slice(left, left + across), block[:, : pixels - left]

    def _unpacked(self, packed: Tensor) -> Tensor:
        values = self._values.to(packed.device)
        return values.index_select(0, packed.int().flatten()).view(len(packed), -1)


class Matrix(Patterns):
    """The user's own. One factor scales every row, so that real readings stay in proportion."""

    def __init__(self, values: np.ndarray) -> None:
        super().__init__(*values.shape[:2])
        self._rows = torch.from_numpy(values)

    def project(self, images: Tensor) -> Tensor:
        return images.flatten(1) @ self._rows.to(images.device).flatten(1).T

    def backproject(self, readings: Tensor) -> Tensor:
        return torch.tensordot(readings, self._rows.to(readings.device), 1)

    def rows(self, start: int, stop: int, device: torch.device) -> Tensor:
        return self._rows[start:stop].to(device)


def resampled(images: Tensor, height: int, width: int) -> Tensor:
    """Bilinear, with antialiasing, along the last two axes."""
    if images.shape[-2:] == (height, width):
        return images
    down, across = map(_resampling, images.shape[-2:], (height, width))
    return down.to(images) @ images @ across.to(images).T


@lru_cache(16)
@torch.inference_mode(False)
def _resampling(source: int, target: int) -> Tensor:
    step = source / target
    distances = np.abs((np.arange(target)[:, None] + 0.5) * step - 0.5 - np.arange(source))
    weights = (1 - distances / max(step, 1)).clip(min=0)
    return torch.from_numpy(weights / weights.sum(1, keepdims=True)).float()


@lru_cache(2)
@torch.inference_mode(False)
def _kept(patterns: Patterns, height: int, width: int, device: torch.device) -> Tensor:
    return patterns.folded(height, width, device).flatten(1)


class _Linear(torch.autograd.Function):
    """A linear map whose gradient is its transpose, so that autograd stores no patterns."""

    @staticmethod
    def forward(context: Any, values: Tensor, apply: Map, transpose: Map) -> Tensor:
        context.reverse = (transpose, apply)
        return apply(values)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return _Linear.apply(gradients[0], *context.reverse), None, None
