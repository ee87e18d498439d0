"""A camera described by a stored point spread function, such as a lensless one."""

from pathlib import Path
from typing import Self

import numpy as np
from pydantic import Field
from torch import Tensor

from veilcam.core.errors import InputError, warn
from veilcam.formats import spec_settings
from veilcam.optics._element import FrozenArray, LinearOptic
from veilcam.optics.imaging._convolution import Convolving
from veilcam.optics.imaging.psf._file import MeasuredPsf, kernel, load_psf

_KEY_BANDS = 8
_SPREAD_THAT_HIDES_DETAIL = 0.03  # mean radius, in frame widths
_ODD_KERNEL_SIDE, _EVEN_KERNEL_SIDE = 65, 30  # at most
_SENSOR_SIDE = 480  # at least: VGA


class Psf(Convolving, LinearOptic):
    """A stored point spread function (PSF), such as a lensless camera's.

    y = crop(psf * pad(x)) + n in linear light, with dark padding and Gaussian noise n.

    Without `span` or `width`, the file's size decides its scale:

    - A kernel acts pixel for pixel on the input file. Its sides are odd and the shorter is at most
      65, or it is a square of at most 30.
    - A capture of the whole sensor covers the frame, as with `span=1`. It is at least as wide as
      the footage, or an oblong of at least 480 pixels each way.
    - Any other size is refused.

    The centre is the pixel (height // 2, width // 2), and the PSF is scaled to sum to 1. The
    corners give the dark level if they agree and are below a quarter of the peak. For an array or a
    float image, `dark` may also be in counts, which are taken as 16-bit.

    Saturation and a raw Bayer mosaic get a warning. A file that looks like a dark frame is refused,
    unless you add `dark=0`. A stored model keeps its own copy of the PSF. It is marked
    `hides_detail` if it is wide and has no sharp spike.
    """

    name = "psf"
    file: Path | FrozenArray = Field(
        description="An image or .npy file that holds the PSF in linear values, grey or colour."
    )
    span: float | None = Field(
        None,
        gt=0,
        le=4,
        description="The PSF is scaled until it covers the frame, times this. Without span or "
        "width, the file's size decides the scale.",
    )
    width: int | None = Field(
        None,
        ge=1,
        description="In place of span: the PSF's pixels are those of a frame this many pixels "
        "wide.",
    )
    dark: float | None = Field(
        None,
        ge=0,
        description="The PSF's dark level, as a fraction of full scale. By default it is taken "
        "from the corners.",
    )
    key: int = Field(
        0, ge=0, description="Any number but 0 rearranges the PSF, to stand for another mask."
    )
    noise: float = Field(0.002, ge=0)

    def check(self) -> None:
        if self.span and self.width:
            raise InputError("optic 'psf': span and width both set its scale. Give only one.")
        for message in self.measured.warnings:
            warn(message, about=self.file)

    @property
    def measured(self) -> MeasuredPsf:
        return load_psf(self.file, self.dark)

    @property
    def needs_source_width(self) -> bool:
        return self.span is None and self.width is None

    def at_source_width(self, width: int) -> Self:
        """A kernel acts pixel for pixel, and a capture of a whole sensor covers the frame."""
        if not self.needs_source_width:
            return self
        if self._is_kernel:
            return self.model_copy(update={"width": width})
        rows, columns = self.measured.light.shape[:2]
        if columns >= width or (rows != columns and min(rows, columns) >= _SENSOR_SIDE):
            return self.model_copy(update={"span": 1.0})
        raise InputError(
            f"{self.file}: is {columns} x {rows} pixels and the footage is {width} wide, so the "
            "PSF's scale is unclear. Add span=1 to the optic if it shows the whole sensor, or "
            f"width={width} if its pixels are those of the footage."
            + (" Give either to veilcam.psf_optic." if isinstance(self.file, FrozenArray) else "")
        )

    def as_stored(self) -> Self:
        stored = self
        if self.needs_source_width and not self._is_kernel:  # it covered the training's frames
            stored = stored.model_copy(update={"span": 1.0})
        if self.dark and self.measured.full_scale != 1:
            dark = self.measured.dark * self.measured.full_scale
            stored = stored.model_copy(update={"dark": dark})
        return stored

    @property
    def _is_kernel(self) -> bool:
        """Kernels are small, and odd-sided or square. A sensor, even binned, seldom is."""
        rows, columns = self.measured.light.shape[:2]
        if rows % 2 and columns % 2:
            return min(rows, columns) <= _ODD_KERNEL_SIDE
        return rows == columns <= _EVEN_KERNEL_SIDE

    def rekeyed(self, key: int) -> Self:
        return self.model_copy(update={"key": self.key + key})

    @property
    def hides_detail(self) -> bool:
        if self.needs_source_width and self._is_kernel:
            return False
        # Width alone is not enough: a sharp spike on a faint, wide floor shows every detail.
        covering = self.model_copy(update={"span": 1.0}) if self.needs_source_width else self
        weights = covering._kernel(128, 128).mean(0)
        radii = np.hypot(*(np.indices(weights.shape).T - np.array(weights.shape) // 2).T)
        brightest = np.sort(weights, axis=None)[-9:].sum()
        return bool((weights * radii).sum() / 128 > _SPREAD_THAT_HIDES_DETAIL and brightest < 0.1)

    def _kernel(self, height: int, width: int) -> np.ndarray:
        psf, sized = self.measured.light, self.at_source_width(width)
        covering = max(height / psf.shape[0], width / psf.shape[1])
        scaled = kernel(psf, width / sized.width if sized.width else covering * (sized.span or 1))
        return _rearranged(scaled, self.key) if self.key else scaled


def psf_optic(
    psf: np.ndarray | Tensor,
    *,
    span: float | None = None,
    width: int | None = None,
    dark: float | None = None,
    noise: float | None = None,
) -> LinearOptic:
    """Make an optic from a point spread function (PSF), and state its scale.

    Without `span` or `width`, a small kernel acts pixel for pixel and a capture of a whole sensor
    covers the frame, as for a PSF file or a bare array.

    Args:
        psf: Linear intensities, (height, width) or with 3 colours first or last. It is copied
            and scaled to sum to 1.
        span: Scale the PSF until it covers the frame, times this.
        width: In place of `span`, its pixels are those of a frame so many pixels wide.
        dark: Its dark level, as a share of full scale or in counts. By default the corners tell.
        noise: The standard deviation of the sensor's noise, where white is 1. By default 0.002.

    Returns:
        An optic, to pass wherever a spec can be.

    >>> psf_optic(np.eye(40), span=0.25).span
    0.25
    """
    if isinstance(psf, Tensor):
        psf = psf.detach().cpu()
        if psf.ndim >= 3 and psf.shape[-3] in (1, 3):  # torch puts the colours first
            psf = psf.movedim(-3, -1)
        psf = (psf.float() if psf.is_floating_point() else psf).numpy()
    keys = {"span": span, "width": width, "dark": dark, "noise": noise}
    given = {name: value for name, value in keys.items() if value is not None}
    return spec_settings(Psf, Psf.name, {"file": FrozenArray(np.asarray(psf)), **given}, "the PSF")


def _rearranged(weights: np.ndarray, key: int) -> np.ndarray:
    """Bands of rows, then of columns, in another order: the same grain in another pattern."""
    random = np.random.default_rng(key)
    for axis in (1, 2):
        bands = np.array_split(np.arange(weights.shape[axis]), _KEY_BANDS)
        order = np.concatenate([bands[index] for index in random.permutation(_KEY_BANDS)])
        weights = weights.take(order, axis)
    return weights
