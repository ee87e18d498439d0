"""The figure of one frame, without its shadow and without a rim of the old background."""

import cv2
import numpy as np

from veilcam.separation._motion import changed, exposed_like
from veilcam.separation._pixels import (
    closed,
    dilated,
    distance,
    eroded,
    largest_channel,
    main_parts,
)
from veilcam.separation._separation import Separation
from veilcam.separation._shadows import shadows

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def figure_mask(pixels: np.ndarray, separation: Separation) -> np.ndarray:
    """The pixels that are mostly figure, in a frame exposed like the background."""
    difference = distance(pixels, separation.background)
    differing = changed(difference, separation.threshold)
    differing &= ~shadows(pixels, separation.background, differing)
    # An edge lies where the difference is half of that just inside it.
    peak = cv2.dilate(difference, np.ones((5, 5), np.uint8))
    mask = differing.copy()
    for _ in range(2):
        mask &= eroded(mask) | (difference > 0.45 * peak)
    mask |= eroded(closed(mask)) & differing
    return main_parts(main_parts(mask, 3, 0, gap=0), 4, 0.15, gap=3)


def cut_out(pixels: np.ndarray, separation: Separation) -> tuple[np.ndarray, np.ndarray]:
    """The figure's colours, which are 0 outside it, and its mask.

    The outermost pixels are mixed with the old background, so they take their colour from further
    in. In a limb too thin to have an inside, that is the pixel that differs most from it.
    """
    pixels = exposed_like(pixels, separation.background)
    mask = figure_mask(pixels, separation)
    difference = largest_channel(np.abs(pixels - separation.background)) * mask
    inner = eroded(mask)
    ridge = mask & ~dilated(inner) & (difference >= 0.85 * cv2.dilate(difference, _NEIGHBOURS))
    pure = (inner | ridge).astype(np.float32)
    weight = cv2.GaussianBlur(pure, (7, 7), 0.8)
    spread = cv2.GaussianBlur(pixels * pure[..., None], (7, 7), 0.8)
    mask &= weight > 0
    colours = np.where(pure[..., None] > 0, pixels, spread / np.maximum(weight, 1e-12)[..., None])
    return colours * mask[..., None], mask
