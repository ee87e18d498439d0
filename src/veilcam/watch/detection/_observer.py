"""Frames to observations. This is the last place that sees an image."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from veilcam.formats.watch import CameraSettings
from veilcam.media import Clip, Frame, Steadier, Windower, first_window_s, to_grey
from veilcam.watch.detection._health import Health
from veilcam.watch.detection._mask import Mask
from veilcam.watch.detection._model import LiveModel
from veilcam.watch.detection._motion import MotionFinder, Region
from veilcam.watch.detection._overlay import OverlayRemover
from veilcam.watch.detection._quality import QualityMeter
from veilcam.watch.detection._streaming import Streaming

# What a movement has to exceed in a poor picture: so many levels of 8 bits, and times the noise.
_CERTAIN_LEVELS, _CERTAIN_TIMES = 2.0, 6.0
_STILL_S = 30.0  # without movement, after which a change of light hides nothing
_FEW_POOR = 2  # frames of a window: a change of light may leave as many


class Observation(NamedTuple):
    time: float
    faults: Mapping[str, str]
    probabilities: np.ndarray | None = None  # of the model's labels, where a window ends here
    moved: tuple[Region, ...] = ()  # where anything has just moved
    fresh: bool = False  # whether the stream broke off before this frame
    usable: bool = False  # whether a window ends here in which the model can be relied on
    down: tuple[Region, ...] | None = None  # where someone is on the floor; None if not judged


class Observer:
    """A window that is not usable is still analysed where it can be, since a fall may show."""

    def __init__(self, model: LiveModel, health: Health, camera: CameraSettings) -> None:
        self._model, self._health = model, health
        self._without_overlays, self._mask = OverlayRemover(), Mask(camera.mask)
        self._quality = QualityMeter(
            camera.frozen_s,
            model.noisiest,
            with_sharpness=health.sharpest is not None,
            compressed=not model.settings.patterns,
        )
        self._find_motion = MotionFinder(camera.ignore, masked=bool(camera.mask))
        # Beside someone who moves, noise looks like a struggle, and failing light like an exit.
        mistaken = [
            label
            for signal in model.settings.events.values()
            if signal.rule.alarm and signal.ends != "on movement"
            for label in signal.labels
        ]
        self._told_from_noise = np.array(
            [label not in (*mistaken, model.settings.leaving) for label in model.settings.labels]
        )
        self._streaming = Streaming(model) if model.settings.streaming else None
        self._last_s = self._moved_s = self._relit_s = -math.inf
        self._begin()

    def __call__(self, measured: Frame) -> Observation:
        settings, health = self._model.settings, self._health
        frame = self.cleaned(measured)
        health.see(frame.time, self._quality(frame))
        if health.blind:
            health.analysed(None)
            return Observation(frame.time, health.faults, fresh=True)
        fresh = not 0 < frame.time - self._last_s <= max(settings.window_s, 2.0)
        self._last_s = frame.time
        if fresh:
            self._begin()
        pixels = self._prepare(frame)
        streamed = self._streaming(frame.time, pixels) if self._streaming else None
        steady = self._steady(to_grey(pixels))
        if self._steady.disturbed and not settings.steady:
            # Such a model has never seen the light change, and would take it for an action.
            still = frame.time - self._moved_s > _STILL_S and not fresh
            self._relit_s = frame.time if still else -math.inf
            self._windower, fresh = self._new_windower(), True
        window = self._windower.add(frame.time, steady if settings.steady else pixels)
        harmless = frame.time - self._relit_s <= settings.window_s
        usable = health.analysed(None if window is None else window.times, harmless=harmless)
        if window is None:
            return Observation(frame.time, health.faults, fresh=fresh)
        window, moved = self._above_noise(window)
        probabilities, down = streamed or (self._model.probabilities(window), None)
        if len(health.poor) > _FEW_POOR:
            probabilities = probabilities * self._told_from_noise
        return Observation(frame.time, health.faults, probabilities, moved, fresh, usable, down)

    def cleaned(self, measured: Frame) -> Frame:
        """The picture without burnt-in text and masked screens."""
        frame = Frame(measured.time, self._model.image(measured.pixels))
        pixels = frame.pixels if self._model.settings.patterns else self._without_overlays(frame)
        return Frame(frame.time, self._mask(pixels))

    def _above_noise(self, window: Clip) -> tuple[Clip, tuple[Region, ...]]:
        """A poor picture in which nothing certainly moves goes to the model as a still one."""
        moved, time_s = self._find_motion(window), float(window.times[-1])
        if poor := self._health.poor:
            floor = max(
                max(_CERTAIN_LEVELS / 255 * one.gain, _CERTAIN_TIMES * one.noise) for one in poor
            )
            floor /= 1 if self._model.settings.steady else poor[-1].gain
            moved = tuple(region for region in moved if region.strength > floor)
        if moved:
            self._moved_s = time_s
        if poor and not 0 <= time_s - self._moved_s <= self._model.settings.window_s:
            window = Clip(window.times, window.pixels[-1:].repeat(len(window.times), 0))
        return window, moved

    def _begin(self) -> None:
        self._prepare, self._steady = self._model.new_stream(), Steadier()
        self._windower = self._new_windower()

    def _new_windower(self) -> Windower:
        settings = self._model.settings
        return Windower(settings.window_s, settings.hop_s, first_window_s(settings.window_s))
