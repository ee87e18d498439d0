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
_EVEN_FIELD = 0.001
_EDGE_ENERGY_LEFT_TO_GLARE = 3e-5

# Several places, as an optic that bins pixels answers differently at each.
_IMPULSE_OFFSETS = range(-4, 4)
_ROUNDING = 1e-6
_SMALL_SIDE = 400
_UNRESOLVED_MTF = 0.003


@dataclass(frozen=True)
class Response:
    """optic(x) = gain * blur(x) + glare, as nearly as one kernel can say."""

    blur: Convolution  # its kernel sums to 1 in each channel
    gain: Tensor  # (3, 1, 1)
    glare: Glare | None
    misfit: float  # what is left unexplained, as a share of a test image's contrast

    @property
    def exact(self) -> bool:
        return self.misfit < _EXACT_MISFIT

    def deglare(self, measured: Tensor) -> Tensor:
        """What `blur` alone would have measured."""
        return (measured - self.glare(measured) if self.glare else measured) / self.gain


def measure_response(transmit: Transmit, size: tuple[int, int], device: torch.device) -> Response:
    """Find the kernel, the glare, and whether the scene goes on beyond the frame."""
    flat = transmit(torch.ones(1, 3, *size, device=device))
    uneven = (flat.std((2, 3), correction=0) > _EVEN_FIELD * flat.mean((2, 3))).any()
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
    psf = _impulse_response(transmit, size, size[0] // 2, size[1] // 2, device).mean(0)
    power = torch.fft.rfft2(psf).abs().square()
    frequency = torch.maximum(
        torch.fft.fftfreq(size[0], device=device).abs()[:, None],
        torch.fft.rfftfreq(size[1], device=device),
    )
    for factor in range(math.ceil(max(size) / _SMALL_SIDE), 1, -1):
        lost = power[(frequency >= 0.5 / factor) & (frequency <= 0.75 / factor)]
        if lost.mean() < _UNRESOLVED_MTF**2 * power[0, 0]:
            return math.ceil(size[0] / factor), math.ceil(size[1] / factor)
    return size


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
    return min(plain, response(glare), key=lambda candidate: candidate.misfit)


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
    # Resampling a large frame distorts its outermost pixels.
    inset = 4 if max(size) > _SMALL_SIDE // 2 and min(size) > 32 else 0
    for row, column in product((inset, height - 1 - inset), (inset, width - 1 - inset)):
        down = slice(row, height) if row == inset else slice(0, row + 1)
        across = slice(column, width) if column == inset else slice(0, column + 1)
        quadrant = _impulse_response(transmit, size, row, column, device)[:, down, across]
        kernel[:, height - 1 - row :, width - 1 - column :][:, down, across] = quadrant
    return _trimmed(kernel)


def _trimmed(kernel: Tensor) -> Tensor:
    """Without its dark margins, and centred as before."""
    row, column = (side // 2 for side in kernel.shape[1:])
    lit = kernel.abs().amax(0) > _ROUNDING * kernel.max()
    lit[row, column] = True
    down, across = (lit.nonzero().cpu() - torch.tensor([row, column])).abs().amax(0).tolist()
    return kernel[:, row - down : row + down + 1, column - across : column + across + 1]


def _core(transmit: Transmit, size: tuple[int, int], device: torch.device) -> Tensor:
    """The mean response to points near the centre, cut off where only smooth glare is left."""
    offsets = _IMPULSE_OFFSETS if min(size) >= 32 else range(1)
    down, across = ((side - 1) // 2 + offsets[0] for side in size)
    psf = torch.zeros(3, 2 * down + 1, 2 * across + 1, device=device)
    places = [(y, x) for y, x in product(offsets, offsets) if (y + x) % 2 == 0]
    for y, x in places:
        row, column = (size[0] - 1) // 2 + y, (size[1] - 1) // 2 + x
        response = _impulse_response(transmit, size, row, column, device)
        psf += response[:, row - down : row + down + 1, column - across : column + across + 1]
    psf /= len(places)
    if psf[:, 0, 0].abs().max() < _ROUNDING * psf.max():
        return _trimmed(psf)

    ring = torch.maximum(
        torch.arange(-down, down + 1, device=device).abs()[:, None],
        torch.arange(-across, across + 1, device=device).abs(),
    )
    # Smoothing first ignores the ripple that band-limited optics leave at the finest scale.
    smooth = functional.avg_pool2d(psf.mean(0, keepdim=True), 2, 1, 1, count_include_pad=False)[0]
    edges = smooth.diff(dim=0)[:, 1:] ** 2 + smooth.diff(dim=1)[1:] ** 2
    within = ring.flatten().cpu().bincount(edges.flatten().cpu().double()).cumsum(0)
    radius = int((within < (1 - _EDGE_ENERGY_LEFT_TO_GLARE) * within[-1]).sum()) + 1
    if radius <= ring.max():
        psf = psf - psf[:, ring == radius].mean(1)[:, None, None]
    top, left = max(down - radius, 0), max(across - radius, 0)
    return psf[:, top : 2 * down + 1 - top, left : 2 * across + 1 - left]
