"""Frames to observations. This is the last place that sees an image."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import cv2
import numpy as np

from veilcam.media import Clip, Frame, Steadier, Windower, first_window_s, nearest, to_grey
from veilcam.watch.detection._health import Health
from veilcam.watch.detection._model import LiveModel

_RECENT_S = 0.7
_BLUR_PX = 2.0
_ABOVE_NOISE, _FAINTEST = 8.0, 0.004  # of the strongest change, against the median and outright


class Observation(NamedTuple):
    time: float
    faults: Mapping[str, str]
    probabilities: np.ndarray | None = None  # of the model's labels, where a window ends here
    moved_at: tuple[float, float] | None = None  # x and y in 0..1, if anything has just moved
    fresh: bool = False  # whether the stream broke off before this frame


class Observer:
    def __init__(self, model: LiveModel, health: Health) -> None:
        self._model, self._health = model, health
        self._last_s = -math.inf
        self._begin()

    def __call__(self, measured: Frame) -> Observation:
        settings = self._model.settings
        frame = Frame(measured.time, self._model.image(measured.pixels))
        faults = self._health.faults(frame)
        if self._health.blind:
            self._last_s = -math.inf
            return Observation(frame.time, faults, fresh=True)
        fresh = not 0 < frame.time - self._last_s <= max(settings.window_s, 2.0)
        self._last_s = frame.time
        if fresh:
            self._begin()
        pixels = self._prepare(frame)
        steady = self._steady(to_grey(pixels))
        if self._steady.disturbed and not settings.steady:
            # Such a model has never seen the light change, and would take it for an action.
            self._windower, fresh = self._new_windower(), True
        window = self._windower.add(frame.time, steady if settings.steady else pixels)
        if window is None:
            return Observation(frame.time, faults, fresh=fresh)
        return Observation(
            frame.time, faults, self._model.probabilities(window), _moved_at(window), fresh
        )

    def _begin(self) -> None:
        self._prepare, self._steady = self._model.new_stream(), Steadier()
        self._windower = self._new_windower()

    def _new_windower(self) -> Windower:
        settings = self._model.settings
        return Windower(settings.window_s, settings.hop_s, first_window_s(settings.window_s))


def _moved_at(window: Clip) -> tuple[float, float] | None:
    """The centre of what changed in the window's last moments: where a fall ends."""
    earlier = min(nearest(window.times, window.times[-1:] - _RECENT_S)[0], len(window.times) - 2)
    change = to_grey(window.pixels[-1] - window.pixels[earlier])
    size = np.abs(cv2.GaussianBlur(change - np.median(change), (0, 0), _BLUR_PX))
    if size.max() < max(_FAINTEST, _ABOVE_NOISE * np.median(size)):
        return None
    weights = (size - size.max() / 2).clip(min=0)
    y, x = (
        np.average((np.arange(count) + 0.5) / count, weights=weights.sum(1 - axis))
        for axis, count in enumerate(weights.shape)
    )
    return float(x), float(y)
