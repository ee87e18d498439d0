"""A measured profile, turned into cores and a halo that give its MTF50 and glare again.

Lengths are in frame widths, frequencies in cycles per frame width.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage

from veilcam.formats import CameraProfile, PointSpread
from veilcam.optics._colour import LUMINANCE
from veilcam.optics.imaging._halo import halo

_ROLL_OFF = (0.35, 0.65)  # cycles per sample; a hard cut at 0.5 would ring
_STRETCHES = np.geomspace(0.5, 2, 71)


@dataclass(frozen=True, eq=False)
class Core:
    x: float  # shares of the frame's width and height
    y: float
    pitch: float
    kernel: np.ndarray  # (3, side, side)

    @property
    def reach(self) -> float:
        return self.pitch * self.kernel.shape[-1] / 2

    @property
    def bandwidth(self) -> float:
        return _ROLL_OFF[1] / self.pitch

    def transfer(self, fy: np.ndarray, fx: np.ndarray) -> np.ndarray:
        """(3, fy, fx), of the smooth function through the samples."""
        offsets = np.arange(self.kernel.shape[-1]) - self.kernel.shape[-1] // 2
        along_y, along_x = (
            np.exp(-2j * math.pi * np.outer(cycles, offsets))
            * np.sin(np.interp(np.abs(cycles), _ROLL_OFF, (math.pi / 2, 0)))[:, None] ** 2
            for cycles in (fy * self.pitch, fx * self.pitch)
        )
        return np.asarray(along_y @ self.kernel @ along_x.T)


@dataclass(frozen=True, eq=False)
class Fit:
    profile: CameraProfile
    cores: tuple[Core, ...]
    halo_share: np.ndarray  # per colour


def fit(profile: CameraProfile, key: int) -> Fit:
    """Points give the cores' shapes. The edge, with far more light, gives their common scale."""
    random = np.random.default_rng(key) if key else None
    psfs = {"centre": profile.edge_psf} | profile.psfs
    cores = tuple(_core(psf, random) for psf in psfs.values())

    at_centre, in_surround, rise = _halo_response(profile.height / profile.width)
    glare = np.array(profile.glare_rgb)
    share = (glare / (1 - at_centre + glare * in_surround)).clip(max=1)

    # The edge is read along the middle of the frame, between levels 0.1 to each side of it.
    frequency = profile.mtf50.value
    weights = blend(cores, np.linspace(0.15, 0.85, 15), np.array([0.5])).mean((1, 2))
    across_edge = sum(
        weight * core.transfer(np.zeros(1), frequency * _STRETCHES)[:, 0]
        for weight, core in zip(weights, cores, strict=True)
    )
    luminance = np.multiply(LUMINANCE, profile.transmittance_rgb or 1)
    direct, ramp = luminance * (1 - share), luminance @ share * rise
    mtf = np.abs(direct @ across_edge + ramp * np.sinc(0.2 * frequency)) / (direct.sum() + ramp)
    stretch = float(np.interp(-0.5, -np.minimum.accumulate(mtf), _STRETCHES))
    return Fit(profile, tuple(replace(core, pitch=core.pitch * stretch) for core in cores), share)


def blend(cores: tuple[Core, ...], ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    """Weights (cores, ys, xs), by inverse squared distance from where each was measured."""
    nearness = np.array(
        [1 / ((ys[:, None] - core.y) ** 2 + (xs - core.x) ** 2 + 1e-9) for core in cores]
    )
    return np.asarray(nearness / nearness.sum(0))


def _core(psf: PointSpread, random: np.random.Generator | None) -> Core:
    kernel = psf.kernel
    if random is not None:
        margin = kernel.shape[-1] // 4 + 1  # room for the corners to turn in
        kernel = np.pad(kernel, ((0, 0), (margin, margin), (margin, margin)))
        kernel = ndimage.rotate(kernel, random.uniform(30, 330), (1, 2), reshape=False, order=1)
        kernel /= kernel.sum((1, 2), keepdims=True)
    return Core(psf.x, psf.y, psf.pitch, kernel)


def _halo_response(aspect: float) -> tuple[float, float, float]:
    """The halo of the glare disc at its centre and in the ring around it; its rise on an edge."""
    width = 160
    height = min(max(round(width * aspect), 40), 640)
    y = (torch.arange(height)[:, None] + 0.5 - height / 2) / width
    x = (torch.arange(width) + 0.5 - width / 2) / width
    radius = torch.hypot(x, y)
    of_disc = halo((radius < 0.1).float())
    of_edge = halo((x > 0).float().expand(height, width))[0].numpy()
    return (
        float(of_disc[radius < 0.02].mean()),
        float(of_disc[(radius > 0.15) & (radius < 0.25)].mean()),
        float(np.diff(np.interp([-0.1, 0.1], x.numpy(), of_edge))[0]),
    )
