"""The figure of one frame, without its shadow and without a rim of the old background."""

import cv2
import numpy as np

from veilcam.media import to_grey
from veilcam.separation._motion import changed, exposed_like
from veilcam.separation._pixels import (
    closed,
    components,
    dilated,
    distance,
    eroded,
    largest_channel,
    local_range,
    main_parts,
)
from veilcam.separation._separation import Separation

_DARKEST_SHADOW = 0.5  # of the background's brightness
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def figure_mask(pixels: np.ndarray, separation: Separation) -> np.ndarray:
    """The pixels that are mostly figure, in a frame exposed like the background."""
    background, hidden = separation.background, separation.hidden
    difference = distance(pixels, background)
    mask = changed(difference, separation.threshold)
    mask &= ~_shadow(pixels, background, mask)
    # An edge lies where the difference is half of that just inside it.
    peak = cv2.dilate(difference, np.ones((5, 5), np.uint8))
    for _ in range(2):
        mask &= eroded(mask) | (difference > 0.45 * peak)
    mask |= hidden & (difference > separation.threshold)
    mask |= closed(mask) & (difference > separation.threshold) & eroded(closed(mask))
    return main_parts(mask, 4, 0.15, gap=3)


def _shadow(pixels: np.ndarray, background: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Parts that only darken the background. Grey clothes do too, but they have sharp edges."""
    shade = (to_grey(pixels) + 0.01) / (to_grey(background) + 0.01)
    tint = distance(pixels, background * shade[..., None])
    darker = mask & (shade > _DARKEST_SHADOW) & (shade < 1) & (tint < 0.025 + 0.06 * (1 - shade))
    parts = components(darker)
    outline = darker & dilated(~mask)
    sharp = outline & (local_range(shade) > 0.16) & eroded(darker | ~mask)
    sharp |= outline & (cv2.dilate(shade, _NEIGHBOURS) > 0.985) & (shade < 0.85)
    lengths, sharp_lengths = (
        np.bincount(parts[edge], minlength=parts.max() + 1) for edge in (outline, sharp)
    )
    return darker & (sharp_lengths < 0.4 * lengths)[parts]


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
