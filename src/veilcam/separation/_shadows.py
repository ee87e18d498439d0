"""Shadows, which move with a figure but show the colour of the room."""

import cv2
import numpy as np

from veilcam.media import to_grey
from veilcam.separation._pixels import Box, components, dilated, distance, local_range

# Faint shadows go first, so that grey clothes inside one are judged by their own outline.
_DEPTHS = (0.2, 0.5)  # the share of the light that is lost


def shadows(pixels: np.ndarray, background: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The parts of `mask` that change only the brightness, and have soft edges."""
    found = np.zeros_like(mask)
    if not mask.any():
        return found
    crop = Box.around(mask).padded(2, 2, 2).slices
    pixels, background, rest = pixels[crop], background[crop], mask[crop].copy()
    shade = (to_grey(pixels) + 0.01) / (to_grey(background) + 0.01)
    # Brighter counts too: the background may hold the shadow of a figure that stood there.
    depth = 1 - np.minimum(shade, 1 / shade)
    untinted = distance(pixels, background * shade[..., None]) < 0.025 + 0.06 * depth
    step = local_range(depth)
    for deepest in _DEPTHS:
        shaded = rest & untinted & (depth < deepest)
        deepest_nearby = cv2.dilate(depth * shaded, np.ones((7, 7), np.uint8))
        sharp = step > np.maximum(0.7 * deepest_nearby, 0.1)
        parts, outline = components(shaded), shaded & dilated(~rest)
        lengths, sharp_lengths = (
            np.bincount(parts[edge], minlength=parts.max() + 1)
            for edge in (outline, outline & sharp)
        )
        rest &= ~(shaded & (sharp_lengths < 0.5 * lengths)[parts])
    found[crop] = mask[crop] & ~rest
    return found
