"""Veiling glare: the centre of a black disc over its white surround."""

import math

import cv2
import numpy as np
from scipy import ndimage

from veilcam.calibration._fusion import LUMINANCE, Shot
from veilcam.calibration._targets import DISC_DIAMETER
from veilcam.core.errors import InputError, warn
from veilcam.formats import Reading
from veilcam.media import resize

_CENTRE, _SURROUND = 0.2, (1.5, 2.5)  # disc radii
_COARSE_WIDTH_PX = 160
_LEAST_ERROR = 0.01


def measure_glare(shot: Shot) -> tuple[Reading, np.ndarray]:
    """Of luminance, and of each colour."""
    height, width = shot.light.shape[:2]
    x, y, diameter = _find(shot)
    if not 0.8 < diameter / DISC_DIAMETER < 1.25:
        warn(
            f"the disc spans {diameter:.0%} of the frame's width, not "
            f"{DISC_DIAMETER:.0%}, which changes the glare. Let the target just fill the frame.",
            about=shot.capture.path,
        )
    rows, columns = np.ogrid[:height, :width]
    radii = np.hypot((columns + 0.5) / width - x, (rows + 0.5) / width - y) / (diameter / 2)
    ring = (radii > _SURROUND[0]) & (radii < _SURROUND[1])
    shot.warn_if_clipped(ring, "glare may read too high")

    black, white = shot.light[radii < _CENTRE], shot.light[ring].mean(0, dtype=float)
    shares = black @ LUMINANCE / (white @ LUMINANCE)
    # Compression and demosaicing leave about one independent value in 16 pixels.
    error = math.hypot(_LEAST_ERROR, 2 * shares.std() / math.sqrt(len(shares) / 16))
    colours = black.mean(0, dtype=float) / white.clip(min=1e-6)
    return Reading(value=shares.mean().clip(0, 1), error=error), colours.clip(0, 1)


def _find(shot: Shot) -> tuple[float, float, float]:
    """The disc's centre and diameter, in frame widths."""
    height, width = shot.light.shape[:2]
    small = resize(shot.luminance, round(height * _COARSE_WIDTH_PX / width), _COARSE_WIDTH_PX)
    small = cv2.GaussianBlur(small, (0, 0), 1)
    # Closing fills in what is dark and smaller than its window, and leaves shading and bezels.
    white = ndimage.grey_closing(small, size=round(2 * DISC_DIAMETER * _COARSE_WIDTH_PX) + 1)
    depth = white - small
    smooth = cv2.GaussianBlur(depth, (0, 0), 4)
    middle = tuple(slice(size // 4, -size // 4) for size in small.shape)
    regions, _ = ndimage.label(depth > (smooth[middle].max() + np.median(depth)) / 2)
    deepest = regions[middle].flat[smooth[middle].argmax()]
    rows, columns = np.nonzero(regions == deepest)

    radius = math.sqrt(len(rows) / math.pi)
    is_round = np.hypot(rows - rows.mean(), columns - columns.mean()).max() < 1.3 * radius
    diameter = 2 * radius / _COARSE_WIDTH_PX
    if not (deepest and is_round and diameter > 0.4 * DISC_DIAMETER and np.median(white) > 0):
        raise InputError(
            f"{shot.capture.path}: no black disc on white is near the middle of the frame. "
            "Take disc.png again, filling the frame."
        )
    x, y = ((float(along.mean()) + 0.5) / _COARSE_WIDTH_PX for along in (columns, rows))
    return x, y, diameter
