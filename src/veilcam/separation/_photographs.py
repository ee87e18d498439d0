"""A single image, taken apart with a detector and GrabCut."""

from dataclasses import replace

import cv2
import numpy as np

from veilcam.core.errors import InputError
from veilcam.nn import find_person, load_detector, locate_weights
from veilcam.separation._pixels import Box, dilated, inpainted, main_parts
from veilcam.separation._separate import hole_around, measured
from veilcam.separation._separation import Obstacle, Separation, Summary, Track

_DETECTOR = "facebook/detr-resnet-50"
_LARGEST_BOX = 0.6  # of the image's area
_LEAST_CHANGE = 0.01


def located_detector() -> tuple[str, str] | None:
    """The detector's name and revision, or None if it cannot be downloaded."""
    try:
        detector = locate_weights(_DETECTOR, True, "detector")
        load_detector(*detector)
    except InputError:
        return None
    return detector


def separate_photograph(pixels: np.ndarray, detector: tuple[str, str]) -> Separation:
    found = find_person(pixels, *detector)
    if found is None:
        return Separation.impossible(Obstacle.NOBODY_FOUND, pixels)
    centre, size = found.reshape(2, 2)[:, ::-1] * pixels.shape[:2]
    box = Box(*np.rint([*(centre - size / 2), *(centre + size / 2)]).astype(int).tolist())
    inside = box.padded(2, 2, 2).mask(pixels.shape)
    if inside.mean() > _LARGEST_BOX:
        return Separation.impossible(Obstacle.FILLS_FRAME, pixels)
    figure = _grab_cut(pixels, inside)
    if figure.sum() < 0.1 * inside.sum() or min(box.height, box.width) < 2:
        return Separation.impossible(Obstacle.NOBODY_FOUND, pixels)
    summary = Summary(None, figure.shape, hole=hole_around(inside))
    threshold = np.where(figure, _LEAST_CHANGE, 1).astype(np.float32)
    separation = Separation(summary, inpainted(pixels, dilated(figure, 2)), threshold)
    separation = measured(separation, pixels[None])
    # GrabCut may miss the legs, which must not make the rest larger.
    return replace(separation, summary=separation.summary._replace(track=Track(box, box.height)))


def _grab_cut(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    classes = np.where(inside, cv2.GC_PR_FGD, cv2.GC_BGD).astype(np.uint8)
    image, models = cv2.convertScaleAbs(pixels, alpha=255), np.zeros((2, 1, 65))
    cv2.setRNGSeed(0)  # of GrabCut's k-means
    cv2.grabCut(image, classes, (0, 0, 0, 0), models[0], models[1], 3, cv2.GC_INIT_WITH_MASK)
    return main_parts(classes == cv2.GC_PR_FGD, 4, 0.15, gap=2)
