"""What plain white shows: shading, and beside white without film, transmittance and colour."""

import math
from dataclasses import replace

import numpy as np

from veilcam.calibration._fusion import LUMINANCE, Shot
from veilcam.core.errors import InputError, warn
from veilcam.formats import Reading
from veilcam.media import resize

_LEAST_ERROR = 0.03  # a share of the value: screens and lamps drift
_TOO_DARK = 0.002
_SHADING_BLOCKS = (12, 16)


def less_shading(shot: Shot | None, white: Shot | None) -> Shot | None:
    """Vignetting and an uneven screen would darken the disc's surround, and so read as glare."""
    if shot is None or white is None:
        return shot
    blocks = resize(white.luminance, *_SHADING_BLOCKS)
    if blocks.max() < _TOO_DARK:
        return shot
    shading = resize((blocks / blocks.max()).clip(min=0.3), *shot.clipped.shape)
    return replace(shot, light=shot.light / shading[..., None])


def measure_transmittance(covered: Shot, bare: Shot) -> tuple[Reading, np.ndarray] | None:
    """Of luminance, and of each colour."""
    through, without = _level(covered, "too low"), _level(bare, "too high")
    pair = f"{covered.capture.path} and {bare.capture.path.name}"
    if covered.capture.exposure_s and bare.capture.exposure_s:
        through *= bare.capture.exposure_s / covered.capture.exposure_s
    elif covered.capture.exposure_s or bare.capture.exposure_s:
        raise InputError(f"{pair}: only one states its exposure. Put it in both names, as in _8ms.")
    passed = float(through @ LUMINANCE / (without @ LUMINANCE))
    if passed > 1 - _LEAST_ERROR:
        warn(
            f"the film seems to pass {passed:.0%} of the light, as when the camera sets "
            "its own exposure, so transmittance is not measured. Lock the exposure.",
            about=pair,
        )
        return None
    return Reading(value=passed, error=passed * _LEAST_ERROR), (through / without).clip(max=1)


def _level(shot: Shot, bias: str) -> np.ndarray:
    rows, columns = (slice(size // 3, math.ceil(2 * size / 3)) for size in shot.clipped.shape)
    shot.warn_if_clipped((rows, columns), f"transmittance may read {bias}")
    level = shot.light[rows, columns].mean((0, 1), dtype=float)
    if level.min() < _TOO_DARK:
        raise InputError(
            f"{shot.capture.path}: is too dark to measure. Take white.png again with a longer "
            "exposure, or remove the file."
        )
    return np.asarray(level)
