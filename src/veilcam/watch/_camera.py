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
from veilcam.watch.detection._observer import Observation, Observer
from veilcam.watch.detection._quality import QualityMeter
from veilcam.watch.sources._stream import Lost, Simulator, Source

_SCORES_EVERY_S = 1.0
_SET_UP_S = 5.0
_OVERDUE_S = 20.0  # without a usable window or a fault, by the machine's clock
_LOCK_WAIT_S = 0.2
# A reference is one moment's image, and other light or a person near the lens sharpen it.
_REFERENCE_TIMES, _REFERENCE_PLUS = 1.6, 0.06


class Camera:
    """Watches one source.

    Attributes:
        analysed_s: When the last usable window was analysed, by `clock`. None before the first.
        lock: Held while `detector` changes and its events are told.
    """

    def __init__(
        self,
        settings: CameraSettings,
        model: LiveModel,
        simulate: Simulator | None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.settings, self.model, self._clock = settings, model, clock
        self.source = Source(settings, model, simulate, clock)
        self.lock = threading.RLock()
        self.analysed_s: float | None = None
        self._time_s = 0.0  # of the last frame, by the source's clock
        self.resume(None, [])

    def resume(self, reference: float | None, still_open: list[Event]) -> None:
        """Go on from an earlier run, with the sharpness that was recorded at set-up."""
        settings, model = self.settings, self.model
        limits = [settings.sharpest or model.settings.sharpness_limit]
        if reference is not None:
            limits.append(_REFERENCE_TIMES * reference + _REFERENCE_PLUS)
        self.sharpest = min(filter(None, limits), default=None)
        was = frozenset(event.label for event in still_open)
        self._health = Health(model, self.sharpest, was=was)
        self.observe = Observer(model, self._health, settings)
        self.detector = EventDetector(model.settings, settings, still_open)
        # The last frame, and the last moment at which it either watched or said that it did not.
        self._heard_s = self._accounted_s = self._clock()

    def run(self, tell: Callable[[Event | Scores], None], stop: threading.Event) -> None:
        """Until the source ends or `stop` is set. After an error, it may be called again."""
        scored_s = -float("inf")
        for item in self.source.frames(stop):
            if isinstance(item, Lost):
                with self.lock:
                    self._health.lose(item.reason, self._clock() - self._heard_s)
                    self._report(tell, Observation(self._now_s, {}))
                continue
            self._time_s, self._heard_s = item.time, self._clock()
            seen = self.observe(item)
            with self.lock:
                if seen.usable:
                    self.analysed_s = self._accounted_s = self._clock()
                self._report(tell, seen)
            if seen.probabilities is not None and abs(seen.time - scored_s) >= _SCORES_EVERY_S:
                scored_s = seen.time
                scores = {label: round(score, 3) for label, score in self.detector.scores.items()}
                tell(Scores(camera=self.settings.name, time=self._shown(scored_s), scores=scores))
        if not stop.is_set():
            with self.lock:
                self._tell(tell, self.detector.finish(self._time_s))

    def check(self, tell: Callable[[Event], None]) -> None:
        """Notice that `run` has hung, crashed or been starved. Call it from another thread."""
        # One camera that is stuck while it tells must not stop the checks of the others.
        if not self.settings.live or not self.lock.acquire(timeout=_LOCK_WAIT_S):
            return
        try:
            self._health.wait(self._clock() - self._heard_s)
            waited_s = self._clock() - self._accounted_s
            if waited_s > _OVERDUE_S + self.model.settings.window_s and not self._health.explained:
                self._health.overdue()
            self._report(tell, Observation(self._now_s, {}))
        finally:
            self.lock.release()

    def measure_sharpness(self) -> float:
        stop, frames = threading.Event(), list[Frame]()
        meter = QualityMeter(_SET_UP_S, self.model.noisiest, with_sharpness=False)
        for item in self.source.frames(stop):
            if isinstance(item, Lost):
                stop.set()
                raise InputError(f"{self.settings.name}: is down ({item.reason}). Check it.")
            latest = self.observe.cleaned(item)
            frames = [*(one for one in frames if one.pixels.shape == latest.pixels.shape), latest]
            if item.time - frames[0].time > _SET_UP_S:
                stop.set()
        if len(frames) < 2 or [*map(meter, frames)][-1].black:
            raise InputError(f"{self.settings.name}: shows nothing. Switch on the light.")
        return median(sharpness(first.pixels, second.pixels) for first, second in pairwise(frames))

    @property
    def _now_s(self) -> float:
        return self._clock() if is_live(self.settings.source) else self._time_s

    def _shown(self, time_s: float) -> float:
        """Analysis runs on the monotonic clock, so that setting the date upsets no timer."""
        ahead_s = time.time() - self._clock() if is_live(self.settings.source) else 0
        return round(time_s + ahead_s, 3)

    def _report(self, tell: Callable[[Event], None], seen: Observation) -> None:
        """With the faults of this moment, which another thread may have changed since."""
        if self._health.explained:
            self._accounted_s = self._clock()
        self._tell(tell, self.detector.see(seen._replace(faults=self._health.faults)))

    def _tell(self, tell: Callable[[Event], None], events: Iterable[Event]) -> None:
        for event in events:
            changes: dict[str, object] = {"time": self._shown(event.time)}
            if (event.kind, event.type) == ("health", "start") and self.detector.occupied:
                detail = f"{event.detail} Someone was in the room when it began."
                changes |= {"occupied": True, "detail": detail}
            tell(event.model_copy(update=changes))
