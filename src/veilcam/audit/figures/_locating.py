"""Find the figure in a fixed camera's clip, (frames, height, width, channels) in 0..1."""

import cv2
import numpy as np

_MOTION_SIDE = 80  # pixels; averaging down to it also lowers the noise
_BACKGROUND_FRAMES = 15
_BRIGHTNESS_BANDS = 6
_NOISE_MULTIPLE = 2.5
_LEAST_CHANGE = 0.004
_FAINT = 0.15  # of the figure's own contrast: shadows, and ripples left by deblurring


def resized(clip: np.ndarray, height: int, width: int) -> np.ndarray:
    if clip.shape[1:3] == (height, width):
        return clip
    method = cv2.INTER_AREA if width < clip.shape[2] else cv2.INTER_LINEAR
    frames = [cv2.resize(frame, (width, height), interpolation=method) for frame in clip]
    return np.reshape(frames, (len(clip), height, width, *clip.shape[3:]))


def shrunk(clip: np.ndarray, longest: int) -> np.ndarray:
    factor = -(-max(clip.shape[1:3]) // longest)
    return resized(clip, *(max(1, side // factor) for side in clip.shape[1:3]))


def blurred(clip: np.ndarray, sigma: float) -> np.ndarray:
    return np.reshape([cv2.GaussianBlur(frame, (0, 0), sigma) for frame in clip], clip.shape)


def spread_evenly(count: int, wanted: int) -> np.ndarray:
    """Return at most `wanted` indices, each in the middle of an equal part."""
    wanted = min(count, wanted)
    return ((np.arange(wanted) + 0.5) * count / wanted).astype(int)


def silhouettes(clip: np.ndarray) -> np.ndarray:
    """Return how surely each pixel of a shrunk clip differs from the background, in 0..1.

    In frames that hold only changes, the background is blank, so the changes are the figure.
    """
    small = shrunk(clip, _MOTION_SIDE)
    sample = np.sort(small[spread_evenly(len(small), _BACKGROUND_FRAMES)], axis=0)
    background = (sample[len(sample) // 2] + sample[(len(sample) - 1) // 2]) / 2
    change, level = small - background, background + 0.05
    # Auto-exposure follows the figure, and so changes the whole frame.
    gains = np.median((change[:, ::4, ::4] / level[::4, ::4]).reshape(len(clip), -1), axis=1)
    change -= gains[:, None, None, None] * level
    change = blurred(change, 0.6)
    distance = np.sqrt(np.einsum("fhwc,fhwc->fhw", change, change))
    floor = _NOISE_MULTIPLE * _noise(distance, background.mean(2)) + _LEAST_CHANGE
    excess = (distance - floor).clip(min=0)
    contrast = np.square(excess).sum() / (excess.sum() + 1e-12)
    return np.asarray(excess**2 / (excess**2 + (_FAINT * contrast) ** 2 + 1e-12), np.float32)


def _noise(distance: np.ndarray, brightness: np.ndarray) -> np.ndarray:
    """The typical distance among pixels of each one's brightness, since noise depends on that."""
    bands = np.array_split(np.argsort(brightness, axis=None), _BRIGHTNESS_BANDS)
    sample = distance[spread_evenly(len(distance), 5)].reshape(-1, brightness.size)
    levels = [brightness.flat[band].mean() for band in bands]
    typical = [np.median(sample[:, band]) for band in bands]
    return np.asarray(np.interp(brightness, levels, typical), np.float32)


def centre_and_spread(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and standard deviation of position, in pixels, along the last axis."""
    density = (profiles + 1e-9) / (profiles + 1e-9).sum(-1, keepdims=True)
    position = np.arange(profiles.shape[-1]) + 0.5
    centre = density @ position
    return centre, np.sqrt((density * (position - centre[..., None]) ** 2).sum(-1) + 1 / 12)


def cropped(clip: np.ndarray, boxes: np.ndarray, height: int, width: int) -> np.ndarray:
    """Cut a box from each frame. It is the centre's x and y, its width and its height."""
    crops = []
    for frame, (x, y, across, down) in zip(clip, boxes, strict=True):
        size = (max(1, round(across)), max(1, round(down)))
        patch = cv2.getRectSubPix(frame, size, (x - 0.5, y - 0.5))
        crops.append(resized(patch[None], height, width)[0])
    return np.reshape(crops, (len(clip), height, width, *clip.shape[3:]))
