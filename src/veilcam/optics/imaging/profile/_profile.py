"""A real camera, as `calibrate` measured it."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from veilcam.core.keys import file_version
from veilcam.formats import CameraProfile
from veilcam.optics._element import Element
from veilcam.optics._sensor import PhotonSensor
from veilcam.optics.imaging._convolution import mirrored
from veilcam.optics.imaging._field import blended_blur
from veilcam.optics.imaging._halo import halo
from veilcam.optics.imaging.profile._fit import Fit, blend, fit

# Cycles per frame width. Five layers of simulated film pass both tests, and four do not.
_MTF50_THAT_HIDES_DETAIL = 20.0
_FINE_DETAIL = np.linspace(60, 120, 7)
_FINE_CONTRAST_THAT_HIDES = 0.1


class Profile(PhotonSensor, Element):
    """Your own camera, as `veilcam calibrate` measured it.

    y = T [(1 - h) sum_k w_k (core_k * x) + h halo(x)], as for film, with measured terms.

    The weights w_k blend the cores by inverse squared distance from where each was measured, and
    the cores are scaled together to the edge's MTF50. The halo has film's shape, and the strength
    that gives the measured glare. Blur is a fraction of the frame's width at any size.

    Without captures of points, the core is round and the same everywhere. Without `white-bare`, all
    light passes. Noise and vignetting are not part of a profile. It is marked `hides_detail` if the
    PSF is wide and has no sharp spike.
    """

    name = "profile"
    file: Path = Field(description="The profile that calibration wrote.")
    key: int = Field(
        0,
        ge=0,
        description="Any number but 0 turns the measured blur, to stand for another piece of the "
        "same film.",
    )

    def check(self) -> None:
        _fitted(self.file, self.key, file_version(self.file))

    def rekeyed(self, key: int) -> Self:
        return self.model_copy(update={"key": self.key + key})

    @property
    def hides_detail(self) -> bool:
        # MTF50 alone is not enough: one bare corner, or a sharp spike on a wide core, shows detail.
        fitted, flat = _fitted(self.file, self.key, file_version(self.file)), np.zeros(1)
        fine = max(
            np.abs(core.transfer(*axes)[1]).mean()
            for core in fitted.cores
            for axes in ((flat, _FINE_DETAIL), (_FINE_DETAIL, flat))
        )
        blurred = fitted.profile.mtf50.value <= _MTF50_THAT_HIDES_DETAIL
        return bool(blurred and fine < _FINE_CONTRAST_THAT_HIDES)

    def transmit(self, light: Tensor) -> Tensor:
        fitted = _fitted(self.file, self.key, file_version(self.file))
        share = light.new_tensor(fitted.halo_share).view(3, 1, 1)
        passed = light.new_tensor(fitted.profile.transmittance_rgb or (1, 1, 1)).view(3, 1, 1)
        return passed * torch.lerp(_blurred(light, fitted), halo(light), share)


@lru_cache(maxsize=8)
def _fitted(file: Path, key: int, _version: object) -> Fit:
    return fit(CameraProfile.load(file), key)


def _blurred(light: Tensor, fitted: Fit) -> Tensor:
    """The cores act on the coarsest grid that holds their bandwidth."""
    height, width = light.shape[-2:]
    scale = min(1.0, 3 * max(core.bandwidth for core in fitted.cores) / width)
    rows, columns = math.ceil(height * scale), math.ceil(width * scale)
    return blended_blur(light, _plan(fitted, rows, columns, height / width, light.device))


@lru_cache(maxsize=4)
def _plan(
    fitted: Fit, rows: int, columns: int, aspect: float, device: torch.device
) -> tuple[Tensor, ...]:
    """For one grid: padded row and column indices, each core's transfer function, their blend."""
    reach = max(core.reach for core in fitted.cores)
    ys = mirrored(rows, math.ceil(reach * rows / aspect))
    xs = mirrored(columns, math.ceil(reach * columns))
    fy, fx = np.fft.fftfreq(len(ys), aspect / rows), np.fft.rfftfreq(len(xs), 1 / columns)
    transfers = np.array([core.transfer(fy, fx) for core in fitted.cores], np.complex64)
    centres = ((np.arange(size) + 0.5) / size for size in (rows, columns))
    weights = blend(fitted.cores, *centres).astype(np.float32)
    return tuple(torch.as_tensor(part, device=device) for part in (ys, xs, transfers, weights))
