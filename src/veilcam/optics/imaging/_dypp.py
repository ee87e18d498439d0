"""A lens whose aberration is redrawn for every frame, after the DyPP camera of Cheng et al."""

import math
from functools import lru_cache

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from veilcam.optics._element import Element
from veilcam.optics._sensor import PhotonSensor
from veilcam.optics.imaging._convolution import PaddedConvolution, convolution
from veilcam.optics.imaging._zernike import RINGS, SENSOR_WIDTH_UM, slopes

_TERMS = 350
_WAVELENGTHS_UM = (0.64, 0.55, 0.46)
_STRENGTH_THAT_HIDES_DETAIL = 1.0  # amplitude_um times f_number


class Dypp(PhotonSensor, Element):
    """A lens whose random aberration changes with every frame.

    y_t = crop(airy * rays_t * pad(x_t)). A ray lands 2 f_number grad(W_t) from the centre.

    The wavefront W_t is a sum of the first 350 Zernike terms, in Noll's order and normalisation,
    with new Gaussian coefficients for each frame. It is tens of waves deep, so its phase would
    alias on any pupil grid under some 10,000 samples a side. The PSF is therefore traced with rays,
    which leave a fine grain, and convolved with the Airy pattern at 640, 550 and 460 nm.

    This is exact without aberration, and agrees with wave optics where pixels average the speckle.
    It does not hold for a wavefront of about one wave on pixels that resolve the Airy disc.

    The f-number and a sensor 7.5 mm wide are assumed; with them, about a tenth of the light misses
    the frame. It is marked `hides_detail` if `amplitude_um` times `f_number` is at least 1.
    """

    name = "dypp"
    fixed = False
    amplitude_um: float = Field(
        1.0,
        ge=0,
        le=100,
        description="The standard deviation of each Zernike coefficient, in micrometres.",
    )
    f_number: float = Field(
        2.0, ge=0.5, le=128, description="The lens's f-number. The blur grows with it."
    )

    @property
    def hides_detail(self) -> bool:
        return self.amplitude_um * self.f_number >= _STRENGTH_THAT_HIDES_DETAIL

    def transmit(self, light: Tensor) -> Tensor:
        return _plan(self, len(light), *light.shape[-2:], light.device)(light)

    def transmit_clip(self, light: Tensor, clip: int, first: int) -> Tensor:
        frames, _, height, width = light.shape
        lenses = (self._lens(clip, first + n, height, width, light.device) for n in range(frames))
        return torch.stack([lens(frame) for lens, frame in zip(lenses, light, strict=True)])

    def _coefficients_um(self, clip: int, frame: int) -> np.ndarray:
        return np.random.default_rng([self.seed, clip, frame]).normal(0, self.amplitude_um, _TERMS)

    def _lens(
        self, clip: int, frame: int, height: int, width: int, device: torch.device
    ) -> PaddedConvolution:
        pitch_um = SENSOR_WIDTH_UM / width
        rays = slopes(self._coefficients_um(clip, frame), int(np.clip(width, *RINGS)))
        # A ray that lands a whole frame away reaches no pixel; a border collects those.
        ys, xs = (
            np.rint(slope * (2 * self.f_number / pitch_um)).clip(-side, side).astype(int) + side
            for slope, side in zip(rays, (height, width), strict=True)
        )
        rows, columns = 2 * height + 1, 2 * width + 1
        counts = np.bincount((ys * columns + xs).ravel(), minlength=rows * columns)
        psf = counts.reshape(rows, columns)[1:-1, 1:-1] / ys.size
        transfer, padded = convolution(psf, height, width, device)
        return PaddedConvolution(transfer * _airy(self.f_number / pitch_um, padded, device), padded)


@lru_cache(maxsize=2)
def _plan(
    lens: Dypp, frames: int, height: int, width: int, device: torch.device
) -> PaddedConvolution:
    each = [lens._lens(0, frame, height, width, device) for frame in range(frames)]
    return PaddedConvolution(torch.stack([blur.transfer for blur in each]), each[0].padded)


@lru_cache(maxsize=4)
def _airy(f_number_per_pitch: float, padded: tuple[int, int], device: torch.device) -> Tensor:
    """The transfer function of a perfect round pupil, for each colour."""
    frequency = torch.hypot(torch.fft.fftfreq(padded[0])[:, None], torch.fft.rfftfreq(padded[1]))
    cutoff = 1 / (torch.tensor(_WAVELENGTHS_UM).view(3, 1, 1) * f_number_per_pitch)
    angle = (frequency / cutoff).clamp(max=1).acos()
    return ((2 * angle - (2 * angle).sin()) / math.pi).to(device)
