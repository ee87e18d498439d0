"""A lensless camera behind a smooth random phase plate, as in DiffuserCam. Lengths are in um."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft, ndimage

from veilcam.optics._sensor import RawSensor
from veilcam.optics.imaging._convolution import Convolving
from veilcam.optics.imaging.psf._file import kernel

_PITCH = 6.5
_APERTURE = (5500.0, 7500.0)
_TO_SENSOR, _TO_SOURCE = 8900.0, 20000.0
_FEATURE = 140.0  # full width at half maximum of the surface's autocorrelation
_WAVELENGTHS = (0.63, 0.53, 0.46)


class Diffuser(RawSensor, Convolving):
    """A lensless camera behind a random phase plate, as in DiffuserCam.

    y = crop(psf * pad(x)), where the PSF is the plate's pattern, scaled to cover the frame.

    The pattern is that of a point 20 mm in front of a 5.5 x 7.5 mm plate, seen 8.9 mm behind it at
    630, 530 and 460 nm. It is computed by the angular spectrum method on a 6.5 um grid.

    The surface is assumed to be Gaussian noise whose autocorrelation is 140 um wide at half height.
    Its phase reaches pi either way at 460 nm, and falls as 1 / wavelength. The optic is always
    marked `hides_detail`.
    """

    name = "diffuser"

    @property
    def hides_detail(self) -> bool:
        return True

    def _kernel(self, height: int, width: int) -> np.ndarray:
        psf = _pattern(self.seed)
        return kernel(psf, max(height / psf.shape[0], width / psf.shape[1]))


def point_source_pattern(plate: np.ndarray, wavelength: float) -> np.ndarray:
    """Intensity behind a complex transmission, on its own grid magnified by 1 + sensor / source.

    The source's spherical wave turns five times too fast for the grid. By Fresnel's scaling
    theorem, a plane wave over a shorter distance gives the same pattern, and does not alias.
    """
    distance = 1 / (1 / _TO_SENSOR + 1 / _TO_SOURCE)
    # Padded by twice the reach of the steepest wave, so that nothing wraps round.
    padding = math.ceil(wavelength * distance / _PITCH**2)
    shape = [fft.next_fast_len(side + padding) for side in plate.shape]
    sines = np.add.outer(*((wavelength * fft.fftfreq(side, _PITCH)) ** 2 for side in shape))
    delay = (2 * math.pi * distance / wavelength * (np.sqrt(1 - sines) - 1)).astype(np.float32)
    field = fft.ifft2(fft.fft2(plate, shape) * np.exp(1j * delay))
    return np.asarray(np.abs(field[: plate.shape[0], : plate.shape[1]]) ** 2)


@lru_cache(maxsize=4)
def _pattern(seed: int) -> np.ndarray:
    shape = [round(side / _PITCH) for side in _APERTURE]
    noise = np.random.default_rng(seed).standard_normal(shape, np.float32)
    sigma = _FEATURE / _PITCH / (4 * math.sqrt(math.log(2)))
    surface = ndimage.gaussian_filter(noise, sigma, mode="wrap")
    # One surface for all colours: the shortest wave is delayed most, by up to pi either way.
    path = surface / np.abs(surface).max() * min(_WAVELENGTHS) / 2
    return np.dstack(
        [
            point_source_pattern(np.exp(2j * math.pi / wavelength * path), wavelength)
            for wavelength in _WAVELENGTHS
        ]
    )
