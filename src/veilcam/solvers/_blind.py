"""Blur, noise and veil, estimated from a measurement alone."""

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from veilcam.solvers._convolution import mirrored

_SPECTRAL_SLOPE = 2.4  # natural scenes have power near 1 / frequency^this
_RINGS = 32
_MARGIN = 16
_DARKEST = 0.1  # what the darkest part of a scene is taken to be, as a share of its mean
_MAX_VEIL = 0.8


def estimate_noise(measured: Tensor) -> float:
    """The standard deviation of white noise, from the finest diagonal detail."""
    if min(measured.shape[-2:]) < 3:
        return 0.0
    detail = measured.diff(n=2, dim=-1).diff(n=2, dim=-2) / 6
    return 1.4826 * float(detail.abs().median())


def estimate_mtf(measured: Tensor) -> tuple[Tensor, Tensor]:
    """A round kernel's MTF and the noise-to-signal ratio, at even steps from 0 to 0.5 cycles/pixel.

    The MTF is what turns the spectrum of a natural scene into that of the measurement.
    """
    grey = measured.mean(1).cpu()
    height, width = grey.shape[-2:]
    window = torch.outer(*(torch.hann_window(side + 2, False)[1:-1] for side in (height, width)))
    level = (grey * window).sum((1, 2), keepdim=True) / window.sum()
    grid = (max(height, 4 * _RINGS), max(width, 4 * _RINGS))
    power = torch.fft.rfft2((grey - level) * window, grid).abs().square().mean(0).flatten()
    frequency = _frequency(grid, grey.device).flatten()
    # Grey has a third of the noise power of a colour, and each colour is filtered by itself.
    noise = power[frequency > 0.5].mean()
    ring = (frequency * 2 * _RINGS).round().long()
    flattened = ring.bincount((power - noise) * frequency**_SPECTRAL_SLOPE) / ring.bincount()
    flattened = flattened[: _RINGS + 1].clamp_min(0)
    scene = flattened[: _RINGS // 4].max().clamp_min(1e-20)
    flattened[: int(flattened[: _RINGS // 4].argmax()) + 1] = scene
    mtf = (flattened / scene).cummin(0).values.sqrt()
    ratio = 3 * noise / scene * torch.linspace(0, 0.5, _RINGS + 1) ** _SPECTRAL_SLOPE
    return mtf, ratio


def blind_wiener(measured: Tensor, mtf: Tensor, ratio: Tensor, k: float) -> Tensor:
    """Filter by mtf / (mtf^2 + ratio + k (1 - mtf)); `k` allows for the estimate's own error."""
    height, width = measured.shape[-2:]
    grid = tuple(next_fast_len(side + _MARGIN, real=True) for side in (height, width))
    gains = (mtf / (mtf**2 + ratio + k * (1 - mtf)).clamp_min(1e-12)).to(measured)
    place = (_frequency(grid, measured.device) * 2 * _RINGS).clamp_max(_RINGS)
    transfer = gains[place.long()].lerp(gains[place.ceil().long()], place.frac())
    spectrum = torch.fft.rfft2(mirrored(measured, grid)) * transfer
    return torch.fft.irfft2(spectrum, grid)[..., :height, :width]


def estimate_veil(images: Tensor) -> Tensor:
    """The share of each colour that is spread evenly, given that scenes have nearly black parts."""
    values = images.transpose(0, 1).flatten(1)
    darkest = values.kthvalue(1 + values.shape[1] // 200).values / values.mean(1).clamp_min(1e-12)
    return ((darkest - _DARKEST) / (1 - _DARKEST)).clamp(0, _MAX_VEIL).view(-1, 1, 1)


def _frequency(grid: tuple[int, ...], device: torch.device) -> Tensor:
    down = torch.fft.fftfreq(grid[0], device=device)[:, None]
    return torch.hypot(down, torch.fft.rfftfreq(grid[1], device=device))
