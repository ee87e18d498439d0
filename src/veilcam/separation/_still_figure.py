"""A figure that stays in place is part of the clip's median. Find it there, and look behind it."""

import cv2
import numpy as np
from scipy import ndimage

from veilcam.separation._pixels import (
    Box,
    closed,
    dilated,
    distance,
    edge_mask,
    eroded,
    inpainted,
    local_range,
    opened,
    touching,
    without_fading,
)

_BINS = (20, 28, 28)  # of luma and the two chromas
_BAND_ROWS = 8
_ODDS = 4  # how much commoner a figure's colour is near the motion than away from it
_SEARCH_BESIDE, _SEARCH_ABOVE, _SEARCH_BELOW = 0.17, 0.45, 0.6  # of the frame


def still_figure(
    median: np.ndarray, samples: np.ndarray, moving: np.ndarray, dwelling: np.ndarray, noise: float
) -> np.ndarray:
    """The figure in the median: colours that occur only near the motion, and are joined to it.

    Args:
        median: Of the samples.
        samples: Frames of the clip.
        moving: Where each sample differs from the median.
        dwelling: Where the figure stays.
        noise: The samples' standard deviation.
    """
    height, width = dwelling.shape
    stirring = np.sort(distance(samples, median), 0)[-2] > max(0.025, 4 * noise)
    active = touching(dilated(moving.any(0) | stirring, 2), dwelling & moving.any(0))
    active &= moving.any(0) | stirring
    swept = opened(moving.max(0), 2)
    edges = edge_mask(median, noise / 2)
    sway = edges & active & ~dilated(swept)
    outline = sway | (edges & _vanishing(median, samples, moving))
    span = _enclosed(active)
    fixed = edges & ~dilated(outline) & dilated(span, 4)
    found = _outlined_colours(median, dilated(outline), fixed) & span & _local_colours(median, span)
    found = touching(closed(found), outline)
    found &= touching(dilated(found), dwelling)
    if found.any():
        legs = _below(found) & ~eroded(swept)
        found = touching(found | closed(_local_colours(median, span | legs) & legs), found)

    # A body that sways has shown its outline. One that is quite still may lie to any side.
    search = Box.around(dwelling).padded(
        _SEARCH_ABOVE * height, _SEARCH_BESIDE * width, _SEARCH_BELOW * height
    )
    objects = closed(_local_colours(median, search.mask(median.shape)))
    nearest = touching(objects, dilated(active & dwelling))
    alone = nearest.sum() > 0.85 * objects.sum() and _is_compact(nearest)
    only_limbs = not any(eroded(mask, max(2, round(0.035 * height))).any() for mask in moving)
    outlined = np.count_nonzero(sway.any(1)) >= 0.15 * height
    plain = not (edges & ~dilated(nearest | active, 2) & dilated(nearest, 8)).mean() > 0.01
    if (alone and plain) or (only_limbs and not outlined):
        found |= nearest
    return touching(without_fading(found, edges), dilated(outline, 2) | dilated(active & dwelling))


def _vanishing(median: np.ndarray, samples: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """The median's edges that go when one side of them changes: those of a figure that leaves.

    An edge of furniture goes only while a figure covers both of its sides.
    """
    contrast = local_range(median)
    votes = np.zeros(contrast.shape)
    for pixels, mask in zip(samples, moving, strict=True):
        votes += dilated(mask) & ~eroded(mask, 2) & (local_range(pixels) < 0.5 * contrast)
    changes = np.sum([dilated(mask) for mask in moving], 0)
    return (votes >= 2) & (votes > 0.3 * changes)


def _outlined_colours(image: np.ndarray, outline: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """Pixels whose colour borders more on the figure's outline than on edges that stay."""
    cells, shape = _cells(image)
    along, against = (_neighbours(cells[edge], shape) for edge in (outline, fixed))
    return (along > against + 1)[cells]


def _cells(image: np.ndarray) -> tuple[np.ndarray, tuple[int, ...]]:
    """Each pixel's cell in a histogram over height and colour, and that histogram's shape."""
    bands = np.indices(image.shape[:2])[0].ravel() // _BAND_ROWS
    shape = (bands[-1] + 1, *_BINS)
    cells = np.ravel_multi_index((bands, *_colour_bins(image)), shape)
    return cells.reshape(image.shape[:2]), shape


def _enclosed(active: np.ndarray) -> np.ndarray:
    """Each row from its leftmost to its rightmost motion."""
    near = cv2.dilate(active.astype(np.uint8), np.ones((7, 3), np.uint8)) > 0
    return np.maximum.accumulate(near, 1) & np.maximum.accumulate(near[:, ::-1], 1)[:, ::-1]


def _below(body: np.ndarray) -> np.ndarray:
    """Where legs would be that stand quite still."""
    box = Box.around(body)
    hips = box.bottom - max(2, box.height // 4)
    legs = np.zeros_like(body)
    legs[hips : box.bottom + round(1.2 * box.height)] = dilated(body, 2)[hips:].any(0)
    return legs


def _is_compact(mask: np.ndarray) -> bool:
    """Whether it has the build of one body, rather than of furniture joined to one."""
    box = Box.around(mask)
    return bool(mask.sum() > 0.3 * box.height * box.width and box.width < 1.3 * box.height)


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
    cells, shape = _cells(image)
    inside = inside.copy()
    inside[:, [0, 1, -2, -1]] = False  # so that there always is an outside
    within, without = (_neighbours(cells[part], shape) for part in (inside, ~inside))
    ratio = inside.sum(1).max() / (~inside).sum(1).min()
    local = within > max(_ODDS * ratio, 2) * without + 3
    return inside & local[cells]


def behind(
    figure: np.ndarray, median: np.ndarray, samples: np.ndarray, moving: np.ndarray
) -> np.ndarray:
    """The median without its still figure: from frames that uncover the view, or else filled in."""
    region = dilated(figure)
    guess = inpainted(median, region)
    candidates = samples[:, region]
    errors = np.where(moving[:, region], distance(candidates, guess[region]), np.inf)
    uncovered = np.zeros_like(figure)
    uncovered[region] = errors.min(0) < 0.5 * distance(median, guess)[region]
    background = median.copy()
    best = candidates[errors.argmin(0), np.arange(region.sum())]
    background[uncovered] = best[uncovered[region]]
    return inpainted(background, region & ~uncovered)
