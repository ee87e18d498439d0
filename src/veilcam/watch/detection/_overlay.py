"""Take a burnt-in clock or caption out of a stream."""

import math

import cv2
import numpy as np

from veilcam.media import SHARPNESS_SIDE, Frame, fitted, resize, sharpness_of_one, to_grey

# All at SHARPNESS_SIDE. The contrast is against the neighbours, and more than film lets through.
_CONTRAST, _ABOVE_NOISE = 0.03, 8.0
_FEWEST_PIXELS = 6
_CRISP = 0.4  # fine contrast over coarse, which is less for a lamp behind film
_MARGIN = np.ones((7, 11), np.uint8)  # joins letters, and covers the codec's ringing
_TALLEST, _LARGEST = 0.3, 0.25  # shares of the frame: of one overlay's height, and of all areas
_BLURRED = 0.45  # the most sharpness that the rest may have
_UNLIT = 0.08  # a mean below which the rest's sharpness is that of its noise
_KEPT_S = 60.0  # since digits come and go, and may match their background
_RETRY_S = 1.0
_FILL_PX = 5.0


class OverlayRemover:
    """Paints over what is small and sharp in a blurred picture: it was drawn after the optic.

    A picture that is sharp elsewhere too is left as it is, so that missing film is noticed.
    """

    def __init__(self) -> None:
        self._seen_s: np.ndarray = np.empty((0, 0))  # when each pixel was last part of an overlay
        self._refused_s = -math.inf

    def __call__(self, frame: Frame) -> np.ndarray:
        time_s, pixels = frame
        grey = resize(to_grey(pixels), *fitted(pixels.shape[0], pixels.shape[1], SHARPNESS_SIDE))
        if self._seen_s.shape != grey.shape:
            self._seen_s = np.full(grey.shape, -math.inf)
        known = self._seen_s >= time_s - _KEPT_S
        found = _sharp_areas(grey)
        if found is not None:
            if (found & ~known).any() and not self._accepts(time_s, grey, found | known):
                found &= known
            self._seen_s[found] = time_s
            known |= found
        return _painted_over(pixels, known) if known.any() else pixels

    def _accepts(self, time_s: float, grey: np.ndarray, areas: np.ndarray) -> bool:
        if 0 <= time_s - self._refused_s < _RETRY_S:
            return False
        if areas.mean() <= _LARGEST:
            rest = _painted_over(grey, areas)
            if rest.mean() < _UNLIT or sharpness_of_one(rest) < _BLURRED:
                return True
        self._refused_s = time_s
        return False


def _sharp_areas(grey: np.ndarray) -> np.ndarray | None:
    """The boxes around lines of text, if there are any."""
    fine = cv2.absdiff(grey, cv2.GaussianBlur(grey, (5, 5), 1.0))
    if fine.max() < _CONTRAST:
        return None
    sharp = fine > max(_CONTRAST, _ABOVE_NOISE * float(np.median(fine[::3, ::3])))
    if sharp.sum() < _FEWEST_PIXELS:
        return None
    _, _, boxes, _ = cv2.connectedComponentsWithStats(cv2.dilate(sharp.view(np.uint8), _MARGIN))
    coarse = cv2.absdiff(grey, cv2.blur(grey, (11, 11)))
    areas = np.zeros(grey.shape, bool)
    for left, top, width, height, _ in boxes[1:]:
        box = np.s_[top : top + height, left : left + width]
        small = height <= _TALLEST * len(grey) and sharp[box].sum() >= _FEWEST_PIXELS
        if small and fine[box].max() > _CRISP * coarse[box].max():
            areas[box] = True
    return areas


def _painted_over(pixels: np.ndarray, areas: np.ndarray) -> np.ndarray:
    """Fill the areas from their surroundings, and feather the edge outwards."""
    size, quarter = pixels.shape[:2], (max(1, len(areas) // 4), max(1, areas.shape[1] // 4))
    inside = areas.astype(np.float32)
    weight = (resize(inside, *quarter) == 0)[..., None] + np.float32(1e-12)
    small = resize(np.atleast_3d(pixels), *quarter)
    known = np.dstack([small * weight, weight])
    # The wider blur reaches the middle of a large area.
    smooth = sum(
        share * cv2.GaussianBlur(known, (0, 0), times * _FILL_PX / 4)
        for times, share in ((1, 1.0), (3, 1e-3))
    )
    fill = resize(np.divide(*np.split(smooth, [small.shape[2]], 2)), *size)
    cover = resize(np.maximum(inside, 2 * cv2.blur(inside, (7, 7))).clip(max=1), *size)[..., None]
    painted = (1 - cover) * np.atleast_3d(pixels) + cover * fill
    return np.asarray(painted, np.float32).reshape(pixels.shape)
