"""A camera described by a stored point spread function, such as a lensless one."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field

from veilcam.optics._convolution import Convolving
from veilcam.optics._element import LinearOptic
from veilcam.optics._psf_file import kernel, load_psf

_KEY_BANDS = 8
_SPREAD_THAT_HIDES_DETAIL = 0.03  # mean radius, in frame widths


class Psf(Convolving, LinearOptic):
    """y = crop(psf * pad(x)) + n in linear light, with dark padding and Gaussian noise n.

    The PSF keeps its shape and is scaled until it covers the frame, times `span`.
    """

    name = "psf"
    file: Path
    span: float = Field(1.0, gt=0, le=4)
    dark: float | None = Field(None, ge=0)  # share of full scale; by default, from the corners
    key: int = Field(0, ge=0)  # other than 0: the PSF rearranged, as another mask
    noise: float = Field(0.002, ge=0)

    def check(self) -> None:
        load_psf(self.file, self.dark)

    def rekeyed(self, key: int) -> Self:
        return self.model_copy(update={"key": self.key + key})

    @property
    def hides_detail(self) -> bool:
        # Width alone is not enough: a sharp spike on a faint, wide floor shows every detail.
        spread = self._kernel(128, 128).mean(0)
        radii = np.hypot(*(np.indices(spread.shape).T - np.array(spread.shape) // 2).T)
        brightest = np.sort(spread, axis=None)[-9:].sum()
        return bool((spread * radii).sum() / 128 > _SPREAD_THAT_HIDES_DETAIL and brightest < 0.1)

    def _kernel(self, height: int, width: int) -> np.ndarray:
        psf = load_psf(self.file, self.dark)
        scaled = kernel(psf, self.span * max(height / psf.shape[0], width / psf.shape[1]))
        return _rearranged(scaled, self.key) if self.key else scaled


def _rearranged(spread: np.ndarray, key: int) -> np.ndarray:
    """Bands of rows, then of columns, in another order: the same grain in another pattern."""
    random = np.random.default_rng(key)
    for axis in (1, 2):
        bands = np.array_split(np.arange(spread.shape[axis]), _KEY_BANDS)
        order = np.concatenate([bands[index] for index in random.permutation(_KEY_BANDS)])
        spread = spread.take(order, axis)
    return spread
