"""One clip of a fixed camera, taken apart into a background and a figure."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import repeat

import numpy as np

from veilcam.media import Frame
from veilcam.separation import _motion
from veilcam.separation._cutout import cut_out
from veilcam.separation._pixels import Box, dilated, main_parts, opened
from veilcam.separation._separation import Obstacle, Separation, Summary, Track
from veilcam.separation._shadows import shadows
from veilcam.separation._still_figure import behind, still_figure

_LEAST_FRAMES = 3  # for a median
_MOST_FIGURE = 0.4  # of the frame's area
_MOST_HOLE = 0.85
_MEASURED_FRAMES = 10


def separate(frames: Iterable[Frame]) -> Separation:
    """Find a clip's empty background and its figure, or why they cannot be told apart.

    Args:
        frames: Clear frames in colour, of any number. They are read once, and few are kept.
    """
    samples = _motion.sampled(frames)
    if len(samples) < _LEAST_FRAMES:
        return Separation.impossible(Obstacle.SINGLE_IMAGE, samples[0])
    if _motion.camera_moves(samples):
        return Separation.impossible(Obstacle.MOVING_CAMERA, samples[0])
    rough = _motion.temporal_median(samples[:: max(1, len(samples) // 5)])
    samples = np.stack([_motion.exposed_like(pixels, rough) for pixels in samples])
    median = _motion.temporal_median(samples)
    noise = _motion.noise_level(samples, median)
    threshold = _motion.change_threshold(median, noise)
    moving = _motion.moving_masks(samples, median, threshold)
    if _motion.changes_everywhere(samples, median) or np.median(moving.mean((1, 2))) > _MOST_FIGURE:
        return Separation.impossible(Obstacle.FILLS_FRAME, median)
    if np.count_nonzero(moving.any((1, 2))) < max(2, 0.1 * len(moving)):
        return Separation.impossible(Obstacle.NO_MOTION, median)

    background = _mean_of_uncovered(samples, moving, median)
    hole = Box(0, 0, 0, 0)
    bodies = _without_shadows(samples, median, moving)
    if (dwelling := _motion.dwelling(bodies)).any():
        figure = still_figure(median, samples, bodies, dwelling, noise)
        background = behind(figure, background, samples, moving)
        hole = hole_around(figure | dwelling)
    summary = Summary(None, threshold.shape, noise, hole=hole)
    return measured(Separation(summary, background, threshold), samples)


def hole_around(figure: np.ndarray) -> Box:
    """A box with room for what was missed of a figure: most often its feet."""
    box = Box.around(figure)
    return box.padded(2 + 0.1 * box.height, 2 + 0.1 * box.height, 2 + 0.3 * box.height)


def _without_shadows(samples: np.ndarray, median: np.ndarray, moving: np.ndarray) -> np.ndarray:
    shaded = map(shadows, samples, repeat(median), moving)
    bodies = moving & ~np.stack([dilated(opened(shadow)) for shadow in shaded])
    return np.stack([main_parts(body, 4, 0.05, gap=2) for body in bodies])


def _mean_of_uncovered(samples: np.ndarray, moving: np.ndarray, median: np.ndarray) -> np.ndarray:
    """A median leans towards the colour of whoever passed. This does not."""
    free = np.stack([~dilated(mask, 2) for mask in moving]).astype(np.float32)
    count = free.sum(0)[..., None]
    total = sum(pixels * weight[..., None] for pixels, weight in zip(samples, free, strict=True))
    return np.where(count >= 2, total / np.maximum(count, 1), median)


def measured(separation: Separation, samples: np.ndarray) -> Separation:
    """Add the figure's track and colour to the summary, if there is room around the figure."""
    background, summary = separation.background, separation.summary
    chosen = np.unique(np.linspace(0, len(samples) - 1, _MEASURED_FRAMES).round().astype(int))
    cutouts = [cut_out(pixels, separation) for pixels in samples[chosen]]
    opacity = np.stack([opacity for _, opacity in cutouts])
    masks = opacity > 0.5
    hole = summary.hole.mask(background.shape)
    if not masks.any():
        return Separation.impossible(Obstacle.NO_MOTION, background)
    if hole.mean() > _MOST_HOLE or np.median(masks.mean((1, 2))) > _MOST_FIGURE:
        return Separation.impossible(Obstacle.FILLS_FRAME, background)
    heights = [Box.around(mask).height for mask in masks if mask.any()]
    summary = summary._replace(
        track=Track(Box.around(masks.max(0)), float(np.quantile(heights, 0.75))),
        figure_colour=tuple(sum(colours.sum((0, 1)) for colours, _ in cutouts) / opacity.sum()),
        background_colour=tuple(background[~hole].mean(0)),
    )
    return replace(separation, summary=summary)
