"""A measured point spread function, from its file to a kernel for a frame of any size."""

import math
import re
from functools import lru_cache
from pathlib import Path

import numpy as np

from veilcam._errors import InputError, warn
from veilcam.media import read_image
from veilcam.optics._element import PACKED_PREFIX

_CORNER_SHARE = 16  # a corner patch is this many times smaller than the side
_FULL_SCALE = 0.995  # 10- and 12-bit values shifted into 16 bits stop just short of 1


def load_psf(path: Path, dark: float | None) -> np.ndarray:
    """Linear values (height, width, 3) less the dark level, given as a share of full scale."""
    if not path.is_file():
        raise InputError(f"{path}: no such PSF file. Check the path.")
    status = path.stat()
    values, warning = _load(path, dark, status.st_size, status.st_mtime_ns)
    # A model's own copy was warned of when the model was made.
    if warning and not re.match(rf"{PACKED_PREFIX}\d+-file\.", path.name):
        warn(warning)
    return values


@lru_cache(maxsize=4)
def _load(path: Path, dark: float | None, *_version: int) -> tuple[np.ndarray, str | None]:
    stored_as_array = path.suffix.lower() == ".npy"
    values = _read_array(path) if stored_as_array else read_image(path)
    clipped = (values >= _FULL_SCALE).any(2)
    warning = None
    if clipped.sum() > 1 and not stored_as_array:
        warning = (
            f"{path}: {100 * clipped.mean():.2g}% of the PSF's pixels are saturated, which "
            "flattens its peaks. Capture it again with a shorter exposure if you can."
        )
    values = values - (_dark_level(values) if dark is None else dark)
    if not values.sum() > 0:
        raise InputError(f"{path}: holds no light above its dark level. Check the file or `dark`.")
    return values, warning


def _read_array(path: Path) -> np.ndarray:
    try:
        values = np.atleast_3d(np.load(path)).astype(np.float32)
    except (OSError, ValueError, EOFError) as error:
        raise InputError(f"{path}: not a numeric .npy array ({error}). Save it again.") from error
    if values.ndim != 3 or values.shape[2] not in (1, 3) or not np.isfinite(values).all():
        raise InputError(
            f"{path}: a PSF is (height, width) or (height, width, 3) with finite values, "
            f"and this is {values.shape}. Save it so."
        )
    return np.broadcast_to(values, (*values.shape[:2], 3))


def _dark_level(values: np.ndarray) -> float:
    """The level of the corners, if they are evenly dim; otherwise they are part of the PSF."""
    height, width = (side // _CORNER_SHARE for side in values.shape[:2])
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
    down, across = (_overlaps(side, scale) for side in psf.shape[:2])
    resampled = (down @ np.ascontiguousarray(psf.transpose(2, 0, 1)) @ across.T).clip(min=0)
    return np.asarray(resampled / resampled.sum() * 3, np.float32)


def _overlaps(side: int, scale: float) -> np.ndarray:
    """How much of each old pixel falls in each new one."""
    edges = (np.arange(side + 1) - side // 2 - 0.5) * scale
    reach = math.ceil(-edges[0] - 0.5)
    centres = np.arange(-reach, reach + 1)[:, None]
    shared = np.minimum(edges[1:], centres + 0.5) - np.maximum(edges[:-1], centres - 0.5)
    return np.asarray(shared.clip(min=0), np.float32)
