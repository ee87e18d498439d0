"""The figure of one frame, without its shadow and without a rim of the old background."""

import cv2
import numpy as np

from veilcam.media import to_grey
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

_FAINT = 0.1  # a contrast too low to tell a pixel's share of figure by


def cut_out(pixels: np.ndarray, separation: Separation) -> tuple[np.ndarray, np.ndarray]:
    """The figure's colours times its opacity, and that opacity."""
    pixels = exposed_like(pixels, separation.background)
    difference = distance(pixels, separation.background)
    mask = changed(difference, separation.threshold)
    colours, opacity = np.zeros_like(pixels), np.zeros_like(difference)
    if mask.any():
        near = Box.around(mask).padded(8, 8, 8).slices
        pixels, background, mask = pixels[near], separation.background[near], mask[near]
        mask &= ~shadows(pixels, background, mask)
        mask = without_fading(mask, edge_mask(pixels, separation.summary.noise))
        mask = _trimmed(mask, difference[near])
        colours[near], opacity[near] = _unmixed(pixels, background, mask)
    return colours, opacity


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
    pixels: np.ndarray, background: np.ndarray, mask: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the outermost pixels, which are mixed with the background, colours from further in.

    In a limb too thin to have an inside, those are of the pixels that differ most from it.
    """
    difference = distance(pixels, background)
    inner, peak = eroded(mask), cv2.dilate(difference * mask, np.ones((3, 3), np.uint8))
    ridge = mask & ~dilated(inner) & (difference >= 0.85 * peak)
    pure = (inner | ridge).astype(np.float32)
    weight = cv2.GaussianBlur(pure, (7, 7), 0.8)
    spread = cv2.GaussianBlur(pixels * pure[..., None], (7, 7), 0.8)
    colours = np.where(pure[..., None] > 0, pixels, spread / np.maximum(weight, 1e-12)[..., None])
    # A hard edge would keep a trace of where the figure lay on the old grid of pixels.
    contrast = colours - background
    covered = np.einsum("ijk,ijk->ij", pixels - background, contrast) + _FAINT**2 * mask
    opacity = (covered / (np.einsum("ijk,ijk->ij", contrast, contrast) + _FAINT**2)).clip(0, 1)
    opacity = np.where(mask, np.maximum(opacity, 0.5), np.minimum(opacity, 0.5) * dilated(mask))
    opacity = (opacity * (weight > 0)).astype(np.float32)
    return _with_inner_chroma(colours, mask) * opacity[..., None], opacity


def _with_inner_chroma(colours: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Codecs keep chroma at half the resolution, so the background's reaches further in."""
    inwardness = (cv2.GaussianBlur(mask.astype(np.float32), (7, 7), 1.2) ** 6 * mask)[..., None]
    luma = to_grey(colours)[..., None]
    chroma = cv2.GaussianBlur((colours - luma) * inwardness, (7, 7), 1)
    weight = cv2.GaussianBlur(inwardness, (7, 7), 1)[..., None]
    return luma + chroma / np.maximum(weight, 1e-12)
