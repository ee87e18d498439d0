"""The figure of one frame, without its shadow and without a rim of the old background."""

import cv2
import numpy as np

from veilcam.separation._motion import changed, exposed_like
from veilcam.separation._pixels import (
    Box,
    closed,
    dilated,
    distance,
    edge_mask,
    eroded,
    main_parts,
    touching,
    without_fading,
)
from veilcam.separation._separation import Separation
from veilcam.separation._shadows import shadows


def cut_out(pixels: np.ndarray, separation: Separation) -> tuple[np.ndarray, np.ndarray]:
    """The figure's colours, which are 0 outside it, and its mask."""
    pixels = exposed_like(pixels, separation.background)
    difference = distance(pixels, separation.background)
    mask, colours = changed(difference, separation.threshold), np.zeros_like(pixels)
    if mask.any():
        near = Box.around(mask).padded(8, 8, 8).slices
        pixels, difference = pixels[near], difference[near]
        solid = mask[near] & ~shadows(pixels, separation.background[near], mask[near])
        solid = without_fading(solid, edge_mask(pixels, separation.summary.noise))
        colours[near], mask[near] = _unmixed(pixels, difference, _trimmed(solid, difference))
    return colours, mask


def _trimmed(differing: np.ndarray, difference: np.ndarray) -> np.ndarray:
    """The pixels that are mostly figure."""
    # An edge lies where the difference is about half of that just inside it.
    peak = cv2.dilate(difference, np.ones((5, 5), np.uint8))
    mask = differing.copy()
    for share in (0.45, 0.3):
        mask &= eroded(mask) | (difference > share * peak)
    mask |= closed(mask) & differing
    if mask.any():  # faint specks are errors of the background
        mask = touching(mask, mask & (difference > 0.6 * np.median(difference[mask])))
    return main_parts(main_parts(mask, 3, 0, gap=0), 4, 0.15, gap=3)


def _unmixed(
    pixels: np.ndarray, difference: np.ndarray, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the outermost pixels, which are mixed with the background, colours from further in.

    In a limb too thin to have an inside, those are of the pixels that differ most from it.
    """
    inner, peak = eroded(mask), cv2.dilate(difference * mask, np.ones((3, 3), np.uint8))
    ridge = mask & ~dilated(inner) & (difference >= 0.85 * peak)
    pure = (inner | ridge).astype(np.float32)
    weight = cv2.GaussianBlur(pure, (7, 7), 0.8)
    spread = cv2.GaussianBlur(pixels * pure[..., None], (7, 7), 0.8)
    mask = mask & (weight > 0)
    colours = np.where(pure[..., None] > 0, pixels, spread / np.maximum(weight, 1e-12)[..., None])
    return colours * mask[..., None], mask
