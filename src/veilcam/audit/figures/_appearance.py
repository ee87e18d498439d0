"""What the figure looks like: colour histograms in stripes from head to foot, and crops."""

import numpy as np
from scipy.ndimage import gaussian_filter

from veilcam.audit.figures._locating import (
    blurred,
    centre_and_spread,
    cropped,
    resized,
    shrunk,
    spread_evenly,
)

CROP_SIZE = (96, 64)
_CROPS = 2
_COLOUR_FRAMES, _COLOUR_SIDE = 12, 160
_BINS = (8, 14, 14)  # brightness; red against green; yellow against blue
_STRIPES, _GREY_STRIPES, _GREY_BINS = 3, 6, 16
_DARK = 0.06  # added before taking logarithms, since the hue of dark pixels is mostly noise
_RARE_COLOUR_PIXELS = 20
_BOX_SPREADS = 4.5  # a box's side, in standard deviations of the figure
_SMALLEST_BOX = 0.3  # of the frame's height: of a person at rest, only a part may move
_DARKEST = 0.1  # what the darkest part of a scene is taken to be, as a share of its mean
_MAX_VEIL = 0.9


def appearance(clip: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the figure's histograms and crops or, if nothing moves, those of the whole frame.

    Args:
        clip: (frames, height, width, 3), in 0..1.
        masks: Its `silhouettes`.
    """
    present = np.flatnonzero(masks.any((1, 2)))
    frames = present if len(present) else np.arange(len(clip))
    frames = frames[spread_evenly(len(frames), _COLOUR_FRAMES)]
    full = _without_veil(clip[frames]) if len(present) else clip[frames]
    images = blurred(shrunk(full, _COLOUR_SIDE), 0.6)
    brightness = images @ np.full(3, 1 / 3, np.float32)
    colours = _colour_bins(images, brightness)
    weights = np.ones_like(brightness)
    if len(present):
        weights = _figure_weights(colours, masks[frames])
    joint = _stripe_histograms(colours, _BINS, weights, _STRIPES, (1, 0.6, 0.6))[:, ::2]
    greys = _binned(brightness, _GREY_BINS)
    grey = _stripe_histograms(greys, (_GREY_BINS,), weights, _GREY_STRIPES, (1,))
    # Between square roots, Euclidean distance is Hellinger's.
    histograms = np.sqrt(np.concatenate([joint.ravel(), 0.1 * grey.ravel()]))
    shown = spread_evenly(len(frames), _CROPS).repeat(_CROPS if len(frames) < _CROPS else 1)
    if len(present):
        return histograms, _crops(full[shown], masks[frames[shown]] + masks.mean(0))
    return histograms, resized(full[shown], *CROP_SIZE)


def _without_veil(frames: np.ndarray) -> np.ndarray:
    """Glare has the scene's mean colour, and shows in how bright its darkest parts are."""
    light = frames**2
    sample = shrunk(light[:: len(light) // 2 + 1], 64).reshape(-1, 3)
    mean = sample.mean(0) + 1e-9
    veil = float(
        np.clip((np.quantile(sample, 0.002, axis=0) / mean).min() - _DARKEST, 0, _MAX_VEIL)
    )
    if veil == 0:
        return frames
    return np.asarray(np.sqrt(((light - veil * mean) / (1 - veil)).clip(0, 1)), np.float32)


def _colour_bins(images: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """Ratios of the channels, which do not change with shading or exposure."""
    red, green, blue = np.moveaxis(np.log(images + _DARK), -1, 0)
    first, second = (
        np.tanh(1.5 * hue) / 2 + 0.5 for hue in (red - green, (red + green) / 2 - blue)
    )
    levels, reds, yellows = _BINS
    coarse = _binned(brightness, levels) * reds + _binned(first, reds)
    return np.asarray(coarse * yellows + _binned(second, yellows))


def _binned(values: np.ndarray, count: int) -> np.ndarray:
    return np.asarray((values * count).astype(np.intp).clip(0, count - 1))


def _figure_weights(colours: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Histogram back-projection: the figure has the colours that occur mostly where things move.

    Motion alone marks only the outline of a person at rest, and the room that they uncover.
    """
    _, height, width = colours.shape
    moving, everywhere = (
        _histogram(colours, _BINS, weights, (0.5,) * 3).ravel()
        for weights in (resized(masks, height, width), None)
    )
    share = (moving / (everywhere + _RARE_COLOUR_PIXELS)) ** 1.5
    nearby = resized(blurred(masks, 1.5), height, width)
    return np.asarray(nearby * (share / (share.max() + 1e-30)).astype(np.float32)[colours])


def _stripe_histograms(
    bins: np.ndarray,
    shape: tuple[int, ...],
    weights: np.ndarray,
    stripes: int,
    smoothing: tuple[float, ...],
) -> np.ndarray:
    profiles = weights.sum(2)
    middle, spread = centre_and_spread(profiles)
    depth = (np.arange(weights.shape[1]) + 0.5 - middle[:, None]) / spread[:, None]
    # Frames count nearly alike, however much of the figure each one shows.
    totals = profiles.sum(1, keepdims=True)
    evenly = 1 / (totals + 0.3 * totals.mean() + 1e-30)
    frame, row, _ = counted = np.nonzero(weights > 1e-3 * weights.max())
    bins, weights = bins[counted], weights[counted]
    histograms = []
    for centre in np.linspace(-1, 1, stripes):
        stripe = evenly * np.exp(-0.5 * ((depth - centre) * stripes / 1.4) ** 2)
        histogram = _histogram(bins, shape, weights * stripe[frame, row], smoothing)
        histograms.append(histogram / (histogram.sum() + 1e-30))
    return np.stack(histograms)


def _histogram(
    bins: np.ndarray,
    shape: tuple[int, ...],
    weights: np.ndarray | None,
    smoothing: tuple[float, ...],
) -> np.ndarray:
    counts = np.bincount(bins.ravel(), None if weights is None else weights.ravel(), np.prod(shape))
    return np.asarray(gaussian_filter(counts.reshape(shape).astype(float), smoothing))


def _crops(frames: np.ndarray, masks: np.ndarray) -> np.ndarray:
    x, across = centre_and_spread(masks.sum(1))
    y, down = centre_and_spread(masks.sum(2))
    aspect = CROP_SIZE[1] / CROP_SIZE[0]
    height = _BOX_SPREADS * np.maximum(down, across / aspect)
    height = height.clip(_SMALLEST_BOX * masks.shape[1], masks.shape[1])
    scale = np.array(frames.shape[2:0:-1]) / masks.shape[:0:-1]
    boxes = np.stack([x, y, aspect * height, height], 1) * np.tile(scale, 2)
    return cropped(frames, boxes, *CROP_SIZE)
