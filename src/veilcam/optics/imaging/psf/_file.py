"""A measured point spread function, from its file to a kernel for a frame of any size."""

import math
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from veilcam.core.errors import InputError
from veilcam.core.keys import file_version
from veilcam.media import read_stored_image
from veilcam.optics._element import PACKED_PREFIX, FrozenArray
from veilcam.optics.imaging.psf._checks import (
    BAYER_WARNING,
    is_bayer_mosaic,
    is_dark_frame,
    saturation_warning,
)

_CORNER_DIVISOR = 16  # a corner patch is this many times smaller than the side
_WHITE_16_BIT = 65535
_OVERSHOOT = 2  # floats beyond this are a sensor's counts


class MeasuredPsf(NamedTuple):
    light: np.ndarray  # linear, (height, width, 3), less the dark level
    dark: float  # as a share of full scale
    full_scale: float  # in the units of `light`
    warnings: tuple[str, ...]


def load_psf(path: Path | FrozenArray, dark: float | None) -> MeasuredPsf:
    """Read a PSF, and take off its dark level.

    Args:
        path: An image, a `.npy` file, or an array that is read as such a file would be.
        dark: A share of full scale or, if too large for that, the counts of an array or a float
            image. None finds it from the corners.
    """
    if isinstance(path, FrozenArray):
        return _load(path, dark, ())
    if not path.is_file():
        raise InputError(f"{path}: no such PSF file. Check the path.")
    return _load(path, dark, file_version(path))


@lru_cache(maxsize=4)
def _load(path: Path | FrozenArray, dark: float | None, _version: tuple[int, ...]) -> MeasuredPsf:
    values, full_scale, may_saturate = _read(path)
    # A model's own copy was checked when the model was made, and states `dark` in its own units.
    packed = isinstance(path, Path) and re.match(rf"{PACKED_PREFIX}\d+-file\.", path.name)
    if not packed and dark != 0 and is_dark_frame(values):
        raise InputError(
            f"{path}: looks like a dark frame, an even level with noise, and that is no PSF. "
            "Capture a point of light. If this is the PSF after all, add dark=0."
        )
    if dark is None:
        dark = _dark_level(values)
    elif not packed and dark * full_scale < values.max():
        dark *= full_scale
    light = values - dark
    if not light.sum() > 0:
        raise InputError(f"{path}: holds no light above its dark level. Check the file or `dark`.")
    warnings = []
    if not packed and may_saturate and (saturated := saturation_warning(values / full_scale)):
        warnings.append(saturated)
    if not packed and is_bayer_mosaic(light):
        warnings.append(f"The PSF {BAYER_WARNING}")
    return MeasuredPsf(light, dark / full_scale, full_scale, tuple(warnings))


def _read(path: Path | FrozenArray) -> tuple[np.ndarray, float, bool]:
    """The values, their full scale, and whether a sensor may have clipped them."""
    if isinstance(path, Path) and path.suffix.lower() != ".npy":
        values, bits = read_stored_image(path)
        return values, _WHITE_16_BIT if bits is None and values.max() > _OVERSHOOT else 1, True
    stored = _read_array(path)
    values = np.broadcast_to(stored.astype(np.float32), (*stored.shape[:2], 3))
    if stored.dtype == np.uint8:
        is_mask = np.isin(stored, (0, 255)).all()
        return values, 255, not is_mask
    counts = stored.dtype == np.uint16 or values.max() > _OVERSHOOT
    return values, _WHITE_16_BIT if counts else 1, bool(counts)


def _read_array(path: Path | FrozenArray) -> np.ndarray:
    try:
        stored = path.values if isinstance(path, FrozenArray) else np.load(path)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: not a numeric .npy array ({error}). Save it again.") from error
    if not isinstance(stored, np.ndarray) or stored.dtype.kind not in "biuf":
        raise InputError(f"{path}: does not hold one array of real numbers. Save the intensity.")
    values = stored
    if values.ndim == 4 and len(values) == 1:  # a batch of one, with its colours last or first
        values = values[0] if values.shape[3] in (1, 3) else values[0].transpose(1, 2, 0)
    elif values.ndim == 3 and len(values) in (1, 3) and values.shape[2] not in (1, 3):
        values = values.transpose(1, 2, 0)
    values = np.atleast_3d(values)
    if values.ndim != 3 or values.shape[2] not in (1, 3) or not values.size:
        raise InputError(
            f"{path}: a PSF is (height, width) or (height, width, 3), and this is {stored.shape}. "
            "Reshape it."
        )
    if not np.isfinite(values).all():
        raise InputError(f"{path}: holds NaN or infinity. Save a PSF with finite values.")
    return values


def _dark_level(values: np.ndarray) -> float:
    """The level of the corners, if they are evenly dim; otherwise they are part of the PSF."""
    height, width = (side // _CORNER_DIVISOR for side in values.shape[:2])
    if not height or not width:
        return 0.0
    levels = [
        float(np.median(values[rows, columns]))
        for rows in (slice(height), slice(-height, None))
        for columns in (slice(width), slice(-width, None))
    ]
    peak = values.max()
    return min(levels) if max(levels) < 0.25 * peak and np.ptp(levels) < 0.01 * peak else 0.0


def kernel(psf: np.ndarray, scale: float) -> np.ndarray:
    """Resample to `scale` new pixels per old one: (3, height, width), odd-sized and centred.

    The PSF's centre is its pixel (height // 2, width // 2). The colours sum to 1 on average.
    """
    down, across = (sparse.csr_array(_overlaps(side, scale)) for side in psf.shape[:2])
    resampled = np.stack([down @ plane @ across.T for plane in psf.transpose(2, 0, 1)]).clip(min=0)
    return np.asarray(resampled / resampled.sum() * 3, np.float32)


def _overlaps(side: int, scale: float) -> np.ndarray:
    """How much of each old pixel falls in each new one."""
    edges = (np.arange(side + 1) - side // 2 - 0.5) * scale
    reach = math.ceil(-edges[0] - 0.5)
    centres = np.arange(-reach, reach + 1)[:, None]
    shared = np.minimum(edges[1:], centres + 0.5) - np.maximum(edges[:-1], centres - 0.5)
    return np.asarray(shared.clip(min=0), np.float32)
