"""Calibrate any linear optic from outside, as an attacker who holds the camera would."""

import math
from dataclasses import dataclass
from itertools import product

import torch
from torch import Tensor
from torch.nn import functional

from veilcam.solvers._convolution import Convolution, Transmit
from veilcam.solvers._dead_leaves import dead_leaves
from veilcam.solvers._glare import Glare, measure_glare

_EXACT_MISFIT = 0.005
_EVEN_FIELD = 0.02
_EDGE_ENERGY_LEFT_TO_GLARE = 1e-5
# Every phase of an optic that bins 2, 4 or 8 pixels, as the steps are odd.
_IMPULSE_OFFSETS = range(-4, 4)
_SMALL_SIDE = 400
_UNRESOLVED_MTF = 0.003


@dataclass(frozen=True)
class Response:
    """optic(x) = gain * blur(x) + glare, as nearly as one kernel can say."""

    blur: Convolution  # its kernel sums to 1 in each channel
    gain: Tensor  # (3, 1, 1)
    glare: Glare | None
    misfit: float  # what is left unexplained, as a share of a test picture's contrast

    @property
    def exact(self) -> bool:
        return self.misfit < _EXACT_MISFIT

    def deglare(self, measured: Tensor) -> Tensor:
        """What `blur` alone would have measured."""
        return (measured - self.glare(measured) if self.glare else measured) / self.gain


def measure_response(transmit: Transmit, size: tuple[int, int], device: torch.device) -> Response:
    """Find the kernel, the glare, and whether the scene goes on beyond the frame."""
    flat = transmit(torch.ones(1, 3, *size, device=device))
    uneven = (flat.std((2, 3), correction=0) > _EVEN_FIELD**2 * flat.mean((2, 3))).any()
    found = []
    if uneven:
        found.append(_fit(transmit, _whole_kernel(transmit, size, device), size, dark_outside=True))
    if not (found and found[0].exact):
        found.append(_fit(transmit, _core(transmit, size, device), size, dark_outside=False))
    return min(found, key=lambda response: response.misfit)


def resolved_size(
    transmit: Transmit, size: tuple[int, int], device: torch.device
) -> tuple[int, int]:
    """A smaller size for a large frame, if the optic passes next to nothing finer."""
    if max(size) <= _SMALL_SIDE:
        return size
    spread = _impulse_response(transmit, size, size[0] // 2, size[1] // 2, device).mean(0)
    power = torch.fft.rfft2(spread).abs().square()
    frequency = torch.maximum(
        torch.fft.fftfreq(size[0], device=device).abs()[:, None],
        torch.fft.rfftfreq(size[1], device=device),
    )
    for factor in range(math.ceil(max(size) / _SMALL_SIDE), 1, -1):
        lost = power[(frequency >= 0.5 / factor) & (frequency <= 0.75 / factor)]
        if lost.mean() < _UNRESOLVED_MTF**2 * power[0, 0]:
            return math.ceil(size[0] / factor), math.ceil(size[1] / factor)
    return size


def resized(pictures: Tensor, size: tuple[int, int]) -> Tensor:
    if pictures.shape[-2:] == size:
        return pictures
    return functional.interpolate(pictures, size, mode="bicubic", antialias=True)


def _fit(transmit: Transmit, kernel: Tensor, size: tuple[int, int], dark_outside: bool) -> Response:
    gain = kernel.sum((1, 2), keepdim=True).clamp_min(1e-12)
    blur = Convolution(kernel / gain, size, dark_outside=dark_outside)
    scene = dead_leaves(*size).to(kernel)
    measured, expected = transmit(scene), blur(scene)

    def response(glare: Glare | None) -> Response:
        error = Response(blur, gain, glare, math.nan).deglare(measured) - expected
        return Response(blur, gain, glare, float(error.square().mean().sqrt() / expected.std()))

    plain = response(None)
    if plain.exact:
        return plain
    glare = measure_glare(transmit, Convolution(kernel, size, dark_outside=dark_outside))
    return min(plain, response(glare), key=lambda one: one.misfit)


def _impulse_response(
    transmit: Transmit, size: tuple[int, int], row: int, column: int, device: torch.device
) -> Tensor:
    point = torch.zeros(1, 3, *size, device=device)
    point[..., row, column] = 1
    return transmit(point)[0]


def _whole_kernel(transmit: Transmit, size: tuple[int, int], device: torch.device) -> Tensor:
    """A point in each corner shows one quadrant of a kernel up to twice the frame's size."""
    height, width = size
    kernel = torch.zeros(3, 2 * height - 1, 2 * width - 1, device=device)
    for row, column in product((0, height - 1), (0, width - 1)):
        top, left = height - 1 - row, width - 1 - column
        quadrant = _impulse_response(transmit, size, row, column, device)
        kernel[:, top : top + height, left : left + width] = quadrant
    lit = kernel.abs().amax(0) > 1e-5 * kernel.max()
    lit[height - 1, width - 1] = True
    down, across = (lit.nonzero().cpu() - torch.tensor(size) + 1).abs().amax(0).tolist()
    return kernel[:, height - 1 - down : height + down, width - 1 - across : width + across]


def _core(transmit: Transmit, size: tuple[int, int], device: torch.device) -> Tensor:
    """The mean response to points near the centre, cut off where only smooth glare is left."""
    offsets = _IMPULSE_OFFSETS if min(size) >= 32 else range(1)
    down, across = ((side - 1) // 2 + offsets[0] for side in size)
    spread = torch.zeros(3, 2 * down + 1, 2 * across + 1, device=device)
    places = [(y, x) for y, x in product(offsets, offsets) if (y + x) % 2 == 0]
    for y, x in places:
        row, column = (size[0] - 1) // 2 + y, (size[1] - 1) // 2 + x
        response = _impulse_response(transmit, size, row, column, device)
        spread += response[:, row - down : row + down + 1, column - across : column + across + 1]
    spread /= len(places)

    ring = torch.maximum(
        torch.arange(-down, down + 1, device=device).abs()[:, None],
        torch.arange(-across, across + 1, device=device).abs(),
    )
    edges = sum(spread.diff(dim=axis, prepend=spread.narrow(axis, 0, 1)) ** 2 for axis in (1, 2))
    within = (
        ring.flatten()
        .cpu()
        .bincount(torch.as_tensor(edges).sum(0).flatten().cpu().double())
        .cumsum(0)
    )
    radius = int((within < (1 - _EDGE_ENERGY_LEFT_TO_GLARE) * within[-1]).sum()) + 1
    if radius <= ring.max():
        spread = spread - spread[:, ring == radius].mean(1)[:, None, None]
    top, left = max(down - radius, 0), max(across - radius, 0)
    return spread[:, top : 2 * down + 1 - top, left : 2 * across + 1 - left]
