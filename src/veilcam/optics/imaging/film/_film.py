"""Layers of scattering film over an ordinary lens."""

import math
from functools import lru_cache

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from veilcam.optics._element import Element
from veilcam.optics._sensor import PhotonSensor
from veilcam.optics.imaging._convolution import mirrored
from veilcam.optics.imaging._field import blended_blur
from veilcam.optics.imaging._halo import halo
from veilcam.optics.imaging.film import _fit as fit

# The core is computed on the coarsest grid that still has this many pixels per grain sigma.
_PIXELS_PER_SIGMA = 1.5
_SUFFICIENT_PIXELS_PER_SIGMA = 0.6
_LAYERS_THAT_HIDE_DETAIL = 5


class Film(PhotonSensor, Element):
    """Layers of scattering film over an ordinary lens, as in Liu et al.

    y = T [(1 - h) sum_k w_k (core_k * x) + h halo(x)], per colour, in linear light.

    T is the transmittance and h the halo's share. The weights w_k blend the cores of the centre
    and the four corners. The scene is taken to continue, mirrored, beyond the frame.

    A core is a cloud of 160 speckle grains with a Moffat profile, on top of the lens's own blur.
    Its width and h are fitted to the MTF50 and veiling glare that Liu et al. measured at 0 and 10
    layers, and T to their change in 30 days (section V-E1). Their Table II is not fitted, because
    its MSE and PSNR are what unrelated 8-bit images give when the subtraction wraps around. The
    rest is assumed:

    - Their pixels are those of a 1920-wide frame, so blur is a fraction of the field of view. A
      narrower frame is the same sensor binned, with less noise in each pixel.
    - Each layer adds the same blur variance, moves the same fraction of light into the halo, and
      passes 92%.
    - Scattering grows as wavelength^-0.7, and the corners are 5% to 25% wider than the centre.
    - A fifth of the halo is a glow of 0.3 frame widths, and the rest is an even veil.
    - Ageing darkens and yellows the film and changes its speckle, with a time constant of 30 days.

    It is marked `hides_detail` from 5 layers.
    """

    name = "film"
    layers: int = Field(
        10, ge=0, le=30, description="The number of layers of film; 0 is the bare lens."
    )
    age_days: float = Field(
        0.0,
        ge=0,
        description="The days since the film was fitted. It darkens and yellows with age.",
    )

    @property
    def hides_detail(self) -> bool:
        return self.layers >= _LAYERS_THAT_HIDE_DETAIL

    @property
    def sufficient_width(self) -> float:
        return _SUFFICIENT_PIXELS_PER_SIGMA / self._finest_sigma

    @property
    def _finest_sigma(self) -> float:
        cores = fit.cores(self.layers, self.age_days, self.seed)
        return math.hypot(fit.lens_sigma(), min(core.grain_sigma.min() for core in cores))

    def transmit(self, light: Tensor) -> Tensor:
        share = light.new_tensor(fit.halo_share(self.layers)).view(3, 1, 1)
        passed = light.new_tensor(fit.transmittance(self.layers, self.age_days)).view(3, 1, 1)
        return (halo(light) * (passed * share)).addcmul_(self._core(light), passed * (1 - share))

    def _core(self, light: Tensor) -> Tensor:
        height, width = light.shape[-2:]
        scale = min(1.0, _PIXELS_PER_SIGMA / self._finest_sigma / width)
        rows, columns = math.ceil(height * scale), math.ceil(width * scale)
        return blended_blur(light, _plan(self, rows, columns, height / width, light.device))


@lru_cache(maxsize=4)
def _plan(
    film: Film, rows: int, columns: int, aspect: float, device: torch.device
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For one grid: padded row and column indices, each core's transfer function, their blend."""
    cores = fit.cores(film.layers, film.age_days, film.seed)
    reach = 4 * fit.lens_sigma() + fit.SCATTERING.max() * max(
        np.abs(core.offsets).max() + 3 * core.grain_sigma.max() for core in cores
    )
    ys = mirrored(rows, math.ceil(reach * rows / aspect))
    xs = mirrored(columns, math.ceil(reach * columns))
    fy = np.fft.fftfreq(len(ys), aspect / rows)
    fx = np.fft.rfftfreq(len(xs), 1 / columns)
    transfers = np.array(
        [[_transfer(core, stretch, fy, fx) for stretch in fit.SCATTERING] for core in cores],
        dtype=np.complex64,
    )
    blend = _blend(rows, columns) if len(cores) > 1 else torch.ones(1, rows, columns)
    return ys.to(device), xs.to(device), torch.from_numpy(transfers).to(device), blend.to(device)


def _transfer(core: fit.Core, stretch: float, fy: fit.Floats, fx: fit.Floats) -> np.ndarray:
    along_x, along_y = (
        np.exp(-2j * math.pi * stretch * np.outer(frequencies, offsets))
        * fit.gaussian_mtf(math.hypot(fit.lens_sigma(), stretch * sigma), frequencies)[:, None]
        for frequencies, offsets, sigma in zip(
            (fx, fy), core.offsets.T, core.grain_sigma, strict=True
        )
    )
    return (along_y * core.weights) @ along_x.T


def _blend(rows: int, columns: int) -> Tensor:
    """Weights of the centre and the four corners; they sum to 1 at every pixel."""
    down = ((torch.arange(rows) + 0.5) / rows)[:, None]
    across = (torch.arange(columns) + 0.5) / columns
    outward = 2 * ((down - 0.5) ** 2 + (across - 0.5) ** 2)
    corners = [y * x for y in (1 - down, down) for x in (1 - across, across)]
    return torch.stack([1 - outward, *(outward * corner for corner in corners)])
