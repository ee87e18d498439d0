"""The captures of one target as one image in linear light: averaged, less dark, HDR-fused."""

from dataclasses import dataclass, replace
from itertools import islice, pairwise

import cv2
import numpy as np
import torch

from veilcam.calibration._captures import Capture, matching_dark
from veilcam.core.errors import InputError, warn
from veilcam.media import read_frames, resize
from veilcam.optics import to_linear

LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)

_SIDES_PX = (100, 1920)  # shorter captures are refused, and longer ones binned
_MAX_FRAMES = 64
_CLIPPED = 0.98  # coded; compression scatters values that were 1
_SMOOTHING_PX = 7
_MOVED = 0.15  # of the contrast; a shift that shows less widens an edge by under 2%


@dataclass(frozen=True)
class Shot:
    capture: Capture  # of several that were fused, the dimmest, whose scale `light` has
    size: tuple[int, int]  # width and height before any binning
    light: np.ndarray  # (height, width, 3)
    clipped: np.ndarray  # (height, width)
    grain: float  # how much neighbouring pixels of one frame differ

    @property
    def luminance(self) -> np.ndarray:
        return np.asarray(self.light @ LUMINANCE)

    def warn_if_clipped(self, white: np.ndarray | tuple[slice, slice], effect: str) -> None:
        if (share := self.clipped[white].mean()) > 0.02:
            warn(
                f"{share:.0%} of the white is clipped, so {effect}. "
                "Take it again with a shorter exposure.",
                about=self.capture.path,
            )


def read_shot(capture: Capture) -> Shot:
    frames = (frame.pixels for frame in islice(read_frames(capture.path), _MAX_FRAMES))
    first = next(frames)
    height, width = first.shape[:2]
    if min(height, width) < _SIDES_PX[0]:
        raise InputError(
            f"{capture.path}: {width} x {height} is too small to measure. "
            "Capture at the camera's full size."
        )
    scale = min(1, _SIDES_PX[1] / max(height, width))

    def decode(coded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = max(1, round(height * scale)), max(1, round(width * scale))
        over = coded >= _CLIPPED
        clipped = over[..., 0] | over[..., 1] | over[..., 2]
        return resize(to_linear(torch.from_numpy(coded)).numpy(), *size), resize(clipped, *size)

    light, clipped = decode(first)
    grain = float(np.abs(np.diff(light[..., 1])).mean())
    count = 1
    for more_light, more_clipped in map(decode, frames):
        light, clipped, count = light + more_light, clipped + more_clipped, count + 1
    return Shot(capture, (width, height), light / count, clipped > 0.1 * count, grain)


def fuse(shots: list[Shot], darks: dict[Capture, Shot]) -> Shot:
    """A pixel is its light over its exposure, each summed over the shots that did not clip it."""
    shots = [_less_dark(shot, darks) for shot in shots]
    if len(shots) == 1:
        return shots[0]
    shots.sort(key=lambda shot: float(cv2.blur(shot.luminance, (9, 9)).max() + shot.light.mean()))
    gains = np.cumprod([1, *(_ratio(*pair) for pair in pairwise(shots))]).tolist()
    for (dim, bright), ratio in zip(pairwise(shots), np.divide(gains[1:], gains[:-1]), strict=True):
        _refuse_if_moved(dim, bright, ratio)
    dimmest = shots[int(np.argmin(gains))]
    light, exposure = np.zeros_like(dimmest.light), np.zeros_like(dimmest.light[..., :1])
    for shot, gain in zip(shots, gains, strict=True):
        usable = _unclipped(shot)[..., None] | (shot is dimmest)
        light += usable * shot.light
        exposure += usable * np.float32(gain / min(gains))
    return replace(dimmest, light=light / exposure)


def _refuse_if_moved(dim: Shot, bright: Shot, ratio: float) -> None:
    """Fusing two views would add blur, and make the film look better than it is."""
    window = (_SMOOTHING_PX, _SMOOTHING_PX)
    either = (dim.clipped | bright.clipped).astype(np.uint8)
    clipped = cv2.dilate(either, np.ones(window), iterations=2)
    if clipped.all():
        return
    first, other = (cv2.blur(light, window) for light in (dim.luminance, bright.luminance / ratio))
    difference = (first - other)[clipped == 0]
    difference = np.abs(difference - np.median(difference))
    if difference.max() > _MOVED * np.ptp(first) + 8 * np.median(difference):
        raise InputError(
            f"{bright.capture.path} and {dim.capture.path.name}: do not show the target in the "
            "same place. Keep one, or take them again without moving the camera."
        )


def _less_dark(shot: Shot, darks: dict[Capture, Shot]) -> Shot:
    match = matching_dark(shot.capture, list(darks))
    if match is None:
        return shot
    # Automatic exposure turns the gain up in the dark. At one gain, light only adds noise.
    if darks[match].grain > 1.5 * shot.grain + 1e-4:
        warn(
            "not subtracted from captures with less noise than it, which had a "
            "lower gain. Lock the camera's gain.",
            about=match.path,
        )
        return shot
    return replace(shot, light=shot.light - darks[match].light)


def _unclipped(shot: Shot) -> np.ndarray:
    """With a margin: beside clipped pixels, only those that noise pulled down would be left."""
    return np.asarray(cv2.dilate(shot.clipped.astype(np.uint8), np.ones((3, 3))) == 0)


def _ratio(dim: Shot, bright: Shot) -> float:
    """Of two exposures: as stated, unless the pixels that both hold well show another."""
    seen = _seen_ratio(dim, bright)
    pair = f"{bright.capture.path} and {dim.capture.path.name}"
    if dim.capture.exposure_s and bright.capture.exposure_s:
        stated = bright.capture.exposure_s / dim.capture.exposure_s
        if seen is None or 2 / 3 < seen / stated < 3 / 2:
            return stated
        warn(f"their exposures are {seen:.2g} times apart, not {stated:.2g} as stated.", about=pair)
    if seen is None:
        raise InputError(
            f"{pair}: share no well-exposed pixels to tell their exposures from. "
            "Add one between them, or put the exposures in the names, as in _8ms."
        )
    return seen


def _seen_ratio(dim: Shot, bright: Shot) -> float | None:
    both = _unclipped(dim) & _unclipped(bright)
    if not both.any():
        return None
    low, high = dim.luminance[both], bright.luminance[both]
    # Pixels are chosen by the brighter shot alone, so the dimmer one's noise averages out.
    lit = high > 0.3 * high.max()
    if lit.mean() < 0.25:  # a point, on a background that is an offset and not its light
        low, high = low - low[~lit].mean(), high - high[~lit].mean()
    if not lit.any() or min(low[lit].mean(), high[lit].mean()) < 1e-3:
        return None
    return float(high[lit].sum() / low[lit].sum())
