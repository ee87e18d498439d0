"""What changes in a clip: its exposure, its noise, the camera's aim, and the figure."""

from collections.abc import Iterable

import cv2
import numpy as np

from veilcam.media import Frame, to_grey
from veilcam.separation._pixels import (
    Box,
    components,
    dilated,
    distance,
    largest_channel,
    local_range,
    main_parts,
    touching,
)

_MOST_SAMPLES = 32
_LEAST_CHANGE = 0.035  # below this lies the flicker of a codec
_NOISE_MULTIPLE = 3.5
_EDGE_FLICKER = 0.06  # of the local contrast
_LEAST_PIXELS = 5
_DWELLING_SHARE = 0.4  # of the frames; from a half on, a median takes the figure for background


def sampled(frames: Iterable[Frame]) -> np.ndarray:
    """A bounded number of frames, spread evenly over a stream of unknown length."""
    kept: list[np.ndarray] = []
    step = 1
    for number, (_, pixels) in enumerate(frames):
        if number % step == 0:
            kept.append(pixels)
            if len(kept) > _MOST_SAMPLES:
                kept, step = kept[::2], 2 * step
    return np.stack(kept).astype(np.float32, copy=False)


def temporal_median(samples: np.ndarray) -> np.ndarray:
    """Always one of the samples: the mean of a figure and a wall would be neither."""
    return np.sort(np.moveaxis(samples, 0, -1).copy())[..., len(samples) // 2].copy()


def exposed_like(pixels: np.ndarray, view: np.ndarray) -> np.ndarray:
    """Undo a frame's change of gain and white balance against `view`."""
    ratios = (view[::4, ::4] + 0.02) / (pixels[::4, ::4] + 0.02)
    ratios = np.sort(ratios.reshape(-1, 3).T)
    return cv2.transform(pixels, np.diag(ratios[:, ratios.shape[1] // 2].clip(0.5, 2)))


def noise_level(samples: np.ndarray, median: np.ndarray) -> float:
    """The standard deviation over time of a typical pixel."""
    deviations = np.abs(samples[:, ::3, ::3] - median[::3, ::3]).mean(0)
    return float(np.median(deviations) * np.sqrt(np.pi / 2))


def changes_everywhere(samples: np.ndarray, median: np.ndarray) -> bool:
    """Whether most of the view changes in patches, which noise would be too fine to do."""
    residuals = samples[:: max(1, len(samples) // 8)] - median
    patches = [largest_channel(np.abs(cv2.blur(residual, (5, 5)))) for residual in residuals]
    return bool(np.median(np.mean(patches, 0)) > _LEAST_CHANGE)


def change_threshold(median: np.ndarray, noise: float) -> np.ndarray:
    return max(_LEAST_CHANGE, _NOISE_MULTIPLE * noise) + _EDGE_FLICKER * local_range(median)


def changed(difference: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    """Where a frame differs from the view: what is over the threshold, joined to a clear change."""
    over = difference > threshold
    clear = cv2.blur(np.minimum(difference / threshold, 4), (2, 2)) > 1.4
    return main_parts(touching(over, clear & over), _LEAST_PIXELS, 0.05, gap=2)


def moving_masks(samples: np.ndarray, view: np.ndarray, threshold: np.ndarray) -> np.ndarray:
    return np.stack([changed(distance(pixels, view), threshold) for pixels in samples])


def camera_moves(samples: np.ndarray) -> bool:
    """Whether most of the view shifts as one, which a figure cannot make it do."""
    grid = np.meshgrid(*(np.linspace(0.1, 0.9, 6) * side for side in samples.shape[2:0:-1]))
    points = np.stack(grid, -1).reshape(-1, 2).astype(np.float32)

    def grey(number: int) -> np.ndarray:
        return cv2.convertScaleAbs(cv2.GaussianBlur(to_grey(samples[number]), (5, 5), 1), alpha=255)

    middle = len(samples) // 2
    # Near frames catch a fast pan, and far ones a slow drift.
    for other in {middle - 1, middle // 2, 3 * middle // 2, 0, len(samples) - 1} - {middle}:
        moved, tracked, _ = cv2.calcOpticalFlowPyrLK(
            grey(middle), grey(other), points, points.copy(), winSize=(11, 11), maxLevel=2
        )
        shifts = (moved - points)[tracked.ravel() > 0]
        shifts = shifts[np.hypot(*shifts.T) > 0.8]
        if len(shifts):
            agreeing = np.hypot(*(shifts - np.median(shifts, 0)).T) < 0.6
            if agreeing.sum() > 0.45 * len(points):
                return True
    return False


def dwelling(moving: np.ndarray) -> np.ndarray:
    """Where the figure stays for so long that the median may hold it."""
    areas = moving.sum((1, 2))
    shown = np.flatnonzero(areas >= 0.25 * areas.max())
    cover = np.zeros(moving.shape[1:])
    for number, mask in enumerate(moving):
        # A figure that fades from the differences has either left, or come to rest.
        nearest = moving[shown[np.abs(shown - number).argmin()]]
        at_side = nearest[:, [0, -1]].any()
        cover += _boxes(mask if at_side else mask | nearest)
    return cover >= _DWELLING_SHARE * len(moving)


def _boxes(mask: np.ndarray) -> np.ndarray:
    parts = components(dilated(mask, 2))
    covered = np.zeros_like(mask)
    for number in range(1, parts.max() + 1):
        covered |= Box.around(mask & (parts == number)).mask(mask.shape)
    return covered
