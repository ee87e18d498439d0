"""A figure that stays in place is part of the clip's median. Find it there, and look behind it."""

import cv2
import numpy as np
from scipy import ndimage

from veilcam.separation._pixels import (
    Box,
    closed,
    dilated,
    distance,
    inpainted,
    local_range,
    opened,
    touching,
)

_BINS = (20, 28, 28)  # of luma and the two chromas
_BAND_ROWS = 8
_ODDS = 4  # how much commoner a figure's colour is near the motion than away from it
_SEARCH_BESIDE, _SEARCH_ABOVE, _SEARCH_BELOW = 0.17, 0.45, 0.6  # of the frame


def still_figure(
    median: np.ndarray, samples: np.ndarray, moving: np.ndarray, dwelling: np.ndarray
) -> np.ndarray:
    """The figure in the median: colours that occur only near the motion, and are joined to it.

    Args:
        median: Of the samples.
        samples: Frames of the clip.
        moving: Where each sample differs from the median.
        dwelling: Where the figure stays.
    """
    height, width = dwelling.shape
    active = touching(dilated(moving.any(0), 2), dwelling) & moving.any(0)
    search = Box.around(dwelling).padded(
        _SEARCH_ABOVE * height, _SEARCH_BESIDE * width, _SEARCH_BELOW * height
    )
    found = _local_colours(median, search.mask(median.shape))
    # What the figure only passes in front of is furniture, unless its colour also moves.
    swept = opened(active, 2)
    found &= ~swept | _moving_colours(median, samples[moving])
    found = touching(closed(found), dilated(active & dwelling))

    sway = active & ~dilated(swept) & (local_range(median) > 0.08)
    outlined = np.count_nonzero(sway.any(1)) >= 0.12 * height
    if outlined or moving.sum((1, 2)).max() > 0.6 * found.sum():
        # The motion shows how wide the body is. Only the legs may stand quite still.
        found &= _body_span(active)
    return touching(found, dilated(active))


def _body_span(active: np.ndarray) -> np.ndarray:
    """Each row from its leftmost to its rightmost motion, continued downwards."""
    box = Box.around(active)
    near = cv2.dilate(active.astype(np.uint8), np.ones((9, 1), np.uint8)) > 0
    span = np.maximum.accumulate(near, 1) & np.maximum.accumulate(near[:, ::-1], 1)[:, ::-1]
    waist = box.top + box.height // 2
    legs = slice(waist, box.bottom + box.height)
    span[legs] |= dilated(span)[waist : box.bottom].any(0)
    return span


def _colour_bins(colours: np.ndarray) -> tuple[np.ndarray, ...]:
    luma, *chromas = cv2.cvtColor(colours.reshape(1, -1, 3), cv2.COLOR_RGB2YCrCb)[0].T
    # Finer near grey, where most walls and clothes are.
    scaled = [luma, *(0.5 + 0.5 * np.tanh(4 * (chroma - 0.5)) for chroma in chromas)]
    return tuple(
        (values * bins).astype(int).clip(0, bins - 1)
        for values, bins in zip(scaled, _BINS, strict=True)
    )


def _neighbours(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """How many of `cells` fall in or next to each cell of a histogram."""
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape).astype(np.float32)
    for axis in range(len(shape)):
        counts = ndimage.correlate1d(counts, [0.4, 1, 0.4], axis, mode="constant")
    return counts.ravel()


def _local_colours(image: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Pixels inside whose colour is rare outside, at about the same height."""
    bands = np.indices(inside.shape)[0].ravel() // _BAND_ROWS
    shape = (bands[-1] + 1, *_BINS)
    cells = np.ravel_multi_index((bands, *_colour_bins(image)), shape)
    inside = inside.copy()
    inside[:, [0, 1, -2, -1]] = False  # so that there always is an outside
    within, without = (_neighbours(cells[part.ravel()], shape) for part in (inside, ~inside))
    ratio = inside.sum(1).max() / (~inside).sum(1).min()
    return inside & (within > _ODDS * (ratio * without + 0.75))[cells].reshape(inside.shape)


def _moving_colours(image: np.ndarray, moving_colours: np.ndarray) -> np.ndarray:
    counts = _neighbours(np.ravel_multi_index(_colour_bins(moving_colours), _BINS), _BINS)
    common = counts > 0.004 * len(moving_colours)
    return common[np.ravel_multi_index(_colour_bins(image), _BINS)].reshape(image.shape[:2])


def behind(
    figure: np.ndarray, median: np.ndarray, samples: np.ndarray, moving: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The background behind a still figure, and where no frame uncovers it."""
    region = dilated(figure)
    guess = inpainted(median, region)
    candidates = samples[:, region]
    errors = np.where(moving[:, region], distance(candidates, guess[region]), np.inf)
    uncovered = np.zeros_like(figure)
    uncovered[region] = errors.min(0) < 0.5 * distance(median, guess)[region]
    background = median.copy()
    best = candidates[errors.argmin(0), np.arange(region.sum())]
    background[uncovered] = best[uncovered[region]]
    return inpainted(background, region & ~uncovered), figure & ~uncovered
