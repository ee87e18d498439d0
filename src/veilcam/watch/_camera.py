"""One camera, from its source to its events."""

import threading
import time
from collections.abc import Callable, Iterable
from itertools import pairwise
from statistics import median

from veilcam.core.addresses import is_live
from veilcam.core.errors import InputError
from veilcam.formats import Event, Scores
from veilcam.formats.watch import CameraSettings
from veilcam.media import Frame, sharpness
from veilcam.watch.detection._event_detector import EventDetector
from veilcam.watch.detection._health import Health
from veilcam.watch.detection._model import LiveModel
from veilcam.watch.detection._observer import Observer
from veilcam.watch.sources._stream import Lost, Simulator, Source

_SCORES_EVERY_S = 1.0
_SET_UP_S = 5.0
_FEWEST_FRAMES = 3  # in a window
# A reference is one moment's image, and other light or a person near the lens sharpen it.
_REFERENCE_TIMES, _REFERENCE_PLUS = 1.6, 0.06


class Camera:
    def __init__(
        self, settings: CameraSettings, model: LiveModel, simulate: Simulator | None
    ) -> None:
        self.settings, self.model = settings, model
        self.source = Source(settings, model, simulate)
        self.resume(None, [])
        self._lock = threading.Lock()  # alarms are cleared from other threads
        self._time_s = 0.0

    def resume(self, reference: float | None, still_open: list[Event]) -> None:
        """Go on from an earlier run, with the sharpness that was recorded at set-up."""
        settings, model = self.settings, self.model
        limits = [settings.sharpest or model.settings.sharpest]
        if reference is not None:
            limits.append(_REFERENCE_TIMES * reference + _REFERENCE_PLUS)
        self.sharpest = min(filter(None, limits), default=None)
        was = frozenset(event.label for event in still_open)
        gap_s = model.settings.window_s / _FEWEST_FRAMES
        health = Health(self.sharpest, settings.frozen_s, was=was, longest_gap_s=gap_s)
        self.observe = Observer(model, health)
        self.detector = EventDetector(model.settings, settings, still_open)

    def run(self, tell: Callable[[Event | Scores], None], stop: threading.Event) -> None:
        scored_s = -float("inf")
        for item in self.source.frames(stop):
            if isinstance(item, Lost):
                self._tell(tell, self.detector.lose(self._now_s, item.reason))
                continue
            seen, self._time_s = self.observe(item), item.time
            self._tell(tell, self.detector.see(seen))
            if seen.probabilities is not None and abs(seen.time - scored_s) >= _SCORES_EVERY_S:
                scored_s = seen.time
                scores = {label: round(score, 3) for label, score in self.detector.scores.items()}
                tell(Scores(camera=self.settings.name, time=self._shown(scored_s), scores=scores))
        if not stop.is_set():
            self._tell(tell, self.detector.finish(self._time_s))

    def clear(self, tell: Callable[[Event], None], label: str | None) -> None:
        self._tell(tell, self.detector.clear(self._now_s, label))

    def measure_sharpness(self) -> float:
        stop, frames = threading.Event(), list[Frame]()
        for item in self.source.frames(stop):
            if isinstance(item, Lost):
                stop.set()
                raise InputError(f"{self.settings.name}: is down ({item.reason}). Check it.")
            frames = [*(frame for frame in frames if frame.pixels.shape == item.pixels.shape), item]
            if item.time - frames[0].time > _SET_UP_S:
                stop.set()
        health = Health(None, _SET_UP_S, was=frozenset())
        for frame in frames:
            health.faults(frame)
        if len(frames) < 2 or health.blind:
            raise InputError(f"{self.settings.name}: shows nothing. Switch on the light.")
        return median(sharpness(first.pixels, second.pixels) for first, second in pairwise(frames))

    @property
    def _now_s(self) -> float:
        return time.monotonic() if is_live(self.settings.source) else self._time_s

    def _shown(self, time_s: float) -> float:
        """Analysis runs on the monotonic clock, so that setting the date upsets no timer."""
        ahead_s = time.time() - time.monotonic() if is_live(self.settings.source) else 0
        return round(time_s + ahead_s, 3)

    def _tell(self, tell: Callable[[Event], None], events: Iterable[Event]) -> None:
        with self._lock:
            for event in events:
                tell(event.model_copy(update={"time": self._shown(event.time)}))
