"""A recording at another size than its scene, without simulating pixels that are averaged away."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor

from veilcam.media import Frame, resize
from veilcam.optics.imaging._field import resized

Size = tuple[int, int]  # height, width


@dataclass(frozen=True)
class Resizing:
    source: Size
    target: Size
    sufficient_width: float  # see `Element.sufficient_width`

    @property
    def grid(self) -> Size:
        """Where the optic acts. It keeps the scene's proportions, or a round blur would not be."""
        (height, width), (rows, columns) = self.source, self.target
        across = max(columns, min(rows * width / height, self.sufficient_width))
        scale = min(1.0, across / width)
        return max(1, round(height * scale)), max(1, round(width * scale))

    @cached_property
    def noise_share(self) -> float:
        """Of one source pixel's standard deviation, in a mean over a target pixel's area."""
        squares = (_areas(*sides).square().sum(1).mean() for sides in self._sides(self.source))
        return math.sqrt(math.prod(map(float, squares)))

    def shrunk(self, frame: Frame) -> Frame:
        pixels, (rows, columns) = frame.pixels, self.grid
        # OpenCV is far quicker by a whole factor.
        whole = math.gcd(*self.source)
        factor = max(n for n in range(1, whole + 1) if whole % n == 0 and n * rows <= len(pixels))
        pixels = resize(pixels, self.source[0] // factor, self.source[1] // factor)
        return Frame(frame.time, resize(pixels, rows, columns))

    def finished(self, light: Tensor) -> Tensor:
        """From the grid to the target."""
        covering = max(self.grid[0], self.target[0]), max(self.grid[1], self.target[1])
        light = resized(light, covering)
        if covering == self.target:
            return light
        down, across = (_areas(*sides).to(light) for sides in self._sides(covering))
        return down @ light @ across.T

    def _sides(self, size: Size) -> list[tuple[int, int]]:
        return list(zip(size, self.target, strict=True))


@lru_cache(8)
def _areas(source: int, target: int) -> Tensor:
    """Each source pixel's weight in each target pixel."""
    return torch.from_numpy(resize(np.eye(source, dtype=np.float32), target, source))
