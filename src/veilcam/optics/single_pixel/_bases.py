"""Orthonormal pattern libraries of any size, applied as transforms: Hadamard, Haar, Fourier."""

import math
from copy import copy
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor

from veilcam.optics.single_pixel._patterns import Map, Patterns

_ROUNDING = 1e-6
_CACHED_PIXELS = 300_000


class Separable(Patterns):
    """Each pattern is the outer product of two rows of `functions`.

    `places` are the patterns' rows and columns in the layout; `offsets` lead from there to the
    functions.
    """

    orthonormal = True

    def __init__(self, functions: np.ndarray, places: np.ndarray, offsets: np.ndarray | int):
        super().__init__(places.shape[1], functions.shape[1])
        self._places = places
        used, pairs = np.unique(places + offsets, return_inverse=True)
        self._functions = torch.from_numpy(functions[used]).float()
        self._down, self._across = torch.from_numpy(pairs.reshape(2, -1))
        self._cells = self._down * len(used) + self._across
        # Low orders are constant over runs of pixels, which can be added up first.
        self._coarse = self._functions
        while torch.equal(self._coarse[:, ::2], self._coarse[:, 1::2]):
            self._coarse = self._coarse[:, ::2].contiguous()

    def project(self, images: Tensor) -> Tensor:
        count = len(images) if images.is_cuda else max(1, _CACHED_PIXELS // self.size**2)
        return torch.cat([self._project(some) for some in images.split(count)])

    def _project(self, images: Tensor) -> Tensor:
        while images.shape[1] > self._coarse.shape[1]:
            images = images[:, ::2] + images[:, 1::2]
        coarse = self._coarse.to(images).expand(len(images), -1, -1)
        table = coarse.bmm(images) @ self._functions.to(images).T
        return table.flatten(1).gather(1, self._cells.to(table.device).expand(len(table), -1))

    def backproject(self, readings: Tensor) -> Tensor:
        functions = self._functions.to(readings)
        table = readings.new_zeros(len(readings), len(functions) ** 2)
        table.scatter_(1, self._cells.to(table.device).expand(len(table), -1), readings)
        rows = table.view(len(table), len(functions), -1) @ functions
        return functions.T.expand(len(rows), -1, -1).bmm(rows)

    def rows(self, start: int, stop: int, device: torch.device) -> Tensor:
        down, across = (
            self._functions[indices[start:stop]] for indices in (self._down, self._across)
        )
        return down.to(device)[:, :, None] * across.to(device)[:, None]

    def in_basis(self, basis: Tensor) -> tuple[Map, Map]:
        turned = copy(self)
        turned._functions = turned._coarse = self._functions.to(basis) @ basis.T
        return turned.project, turned.backproject

    def from_layout(self, coefficients: np.ndarray) -> np.ndarray | None:
        readings = coefficients[:, self._places[0], self._places[1]]
        return readings if np.count_nonzero(readings) == np.count_nonzero(coefficients) else None


def hadamard(count: int, size: int, order: str) -> Separable:
    down, across = places = np.indices((size, size)).reshape(2, -1)
    total = down + across
    ranks = {
        # The sign changes of the pattern when it is read row by row.
        "sequency": (np.where(across % 2, -down, down), across),
        "cake-cutting": (down, total, (down + 1) * (across + 1)),
        "zig-zag": (np.where(total % 2, down, across), total),
    }
    return Separable(_walsh(size), places[:, np.lexsort(ranks[order])[:count]], 0)


@cache
def _walsh(size: int) -> np.ndarray:
    """By sequency. Unequal halves are weighted to stay orthonormal (generalised Haar-Walsh)."""
    if size == 1:
        return np.ones((1, 1))
    half = (size + 1) // 2
    left, right = np.split(block_diag(_walsh(half), _walsh(size - half)), [half])
    right = right * (-1) ** np.arange(len(right))[:, None]
    pairs = np.stack([left[: len(right)] + right, left[: len(right)] - right], 1) / math.sqrt(2)
    pairs[0] = _level(0, size, size), _step(0, size, size)
    return np.concatenate([pairs.reshape(-1, size), left[len(right) :]])


def haar(count: int, size: int, levels: int | None, sign: int) -> Separable:
    """Coarse to fine, in Mallat's layout: the approximation at the top left.

    `sign` is that of each wavelet's first half.
    """
    edges, scales = [0, size], []
    while len(edges) <= size:
        cells = list(pairwise(edges))
        steps = [sign * _step(start, stop, size) for start, stop in cells if stop - start > 1]
        scales.append([_level(start, stop, size) for start, stop in cells] + steps)
        edges = sorted({*edges, *((start + stop + 1) // 2 for start, stop in cells)})
    scales = scales[-(levels or len(scales)) :]
    ends = np.array([len(scale) for scale in scales])
    places = np.indices((size, size)).reshape(2, -1)
    scale = np.searchsorted(ends, places.max(0), side="right")
    below, beside = places >= 2 ** (np.ceil(np.log2(ends)) - 1)[scale]
    chosen = np.lexsort((beside, below, scale))[:count]
    return Separable(
        np.concatenate(scales), places[:, chosen], (ends.cumsum() - ends)[scale[chosen]]
    )


def _level(start: int, stop: int, size: int) -> np.ndarray:
    return np.pad(np.full(stop - start, (stop - start) ** -0.5), (start, size - stop))


def _step(start: int, stop: int, size: int) -> np.ndarray:
    middle = (start + stop + 1) // 2
    first, second = _level(start, middle, size), _level(middle, stop, size)
    return (first * (stop - middle) ** 0.5 - second * (middle - start) ** 0.5) / (
        stop - start
    ) ** 0.5


class Fourier(Patterns):
    """The real, then the imaginary part of each frequency, from the lowest outwards."""

    orthonormal = True

    def __init__(self, count: int, size: int) -> None:
        super().__init__(count, size)
        down, across = np.indices((size, size)).reshape(2, -1)
        own, mirrored = np.arange(size**2), -down % size * size + -across % size
        radius = np.minimum(down, size - down) ** 2 + np.minimum(across, size - across) ** 2
        # A frequency and its mirror image hold two real numbers between them.
        frequency = np.minimum(own, mirrored)
        chosen = np.lexsort((own, frequency, radius))[:count]
        self._mirrored = mirrored[frequency[chosen]]
        self._places = torch.from_numpy(2 * frequency + (own > mirrored))[chosen]
        self._scales = torch.from_numpy(np.where(own == mirrored, 1, math.sqrt(2)))[chosen].float()

    def project(self, images: Tensor) -> Tensor:
        return self._picked(torch.fft.fft2(images, norm="ortho"))

    def backproject(self, readings: Tensor) -> Tensor:
        parts = readings.new_zeros(len(readings), 2 * self.size**2)
        parts[:, self._places] = readings * self._scales.to(readings)
        spectrum = torch.view_as_complex(parts.view(-1, self.size, self.size, 2))
        return torch.fft.ifft2(spectrum, norm="ortho").real.contiguous()

    def rows(self, start: int, stop: int, device: torch.device) -> Tensor:
        units = torch.arange(start, stop)[:, None] == torch.arange(self.count)
        return self.backproject(units.float().to(device))

    def from_layout(self, coefficients: np.ndarray) -> np.ndarray | None:
        rest = np.abs(coefficients).reshape(len(coefficients), -1)
        rest[:, self._places.numpy() // 2] = rest[:, self._mirrored] = 0
        if not np.iscomplexobj(coefficients) or rest.max() > _ROUNDING * np.abs(coefficients).max():
            return None
        # A camera measures one frequency of each mirrored pair, and either may be the one stored.
        mirrored = np.roll(coefficients[:, ::-1, ::-1], 1, (1, 2)).conj()
        return self._picked(torch.tensor(np.where(coefficients, coefficients, mirrored))).numpy()

    def _picked(self, spectrum: Tensor) -> Tensor:
        parts = torch.view_as_real(spectrum).flatten(1)
        return parts[:, self._places] * self._scales.to(parts)


class Flipped(Patterns):
    """A library with a secret sign on each pattern."""

    def __init__(self, plain: Patterns, seed: int, key: int) -> None:
        super().__init__(plain.count, plain.size)
        self.orthonormal, self._plain = plain.orthonormal, plain
        bits = np.random.PCG64([seed, key]).random_raw(plain.count) % 2
        self._signs = torch.from_numpy(2 * bits.astype(np.float32) - 1)

    def project(self, images: Tensor) -> Tensor:
        return self._plain.project(images) * self._signs.to(images)

    def backproject(self, readings: Tensor) -> Tensor:
        return self._plain.backproject(readings * self._signs.to(readings))

    def rows(self, start: int, stop: int, device: torch.device) -> Tensor:
        return self._plain.rows(start, stop, device) * self._signs[start:stop, None, None].to(
            device
        )
