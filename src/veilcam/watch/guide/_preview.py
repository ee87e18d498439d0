"""One camera, analysed as `watch` would analyse it, for as long as the guide is open."""

import threading
import time
from collections.abc import Iterator
from typing import Any

from veilcam.core.addresses import redacted
from veilcam.core.errors import InputError
from veilcam.formats.watch import CameraSettings
from veilcam.media import Frame
from veilcam.watch._camera import Camera
from veilcam.watch.guide._checks import Check, Checks
from veilcam.watch.guide._motion_map import MotionMap
from veilcam.watch.guide._walk import Walk
from veilcam.watch.sources._stream import Lost

_STOP_S = 3.0


class Preview:
    def __init__(self, camera: Camera) -> None:
        self._camera, self._lock, self._stop = camera, threading.Lock(), threading.Event()
        self._checks, self._walk = Checks(camera), Walk(camera)
        self._map = MotionMap(camera.sharpest)
        self._connection = Check("Camera", "unknown", "Connecting…")
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def settings(self) -> CameraSettings:
        return self._camera.settings

    @property
    def has_film(self) -> bool:
        return not self._camera.model.settings.patterns

    @property
    def reference(self) -> float | None:
        return self._checks.reference

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Free the camera, which may serve only one reader."""
        self._stop.set()
        self._thread.join(_STOP_S)

    def restart_analysis(self, settings: CameraSettings) -> None:
        """Begin a new walk, perhaps with other zones. The connection stays."""
        with self._lock:
            self._camera.settings = settings
            self._camera.resume(None, [])
            self._checks.interrupt()
            self._walk = Walk(self._camera)

    def clear_map(self) -> None:
        with self._lock:
            self._map.clear()

    def summary(self) -> dict[str, Any]:
        """Return all that leaves this machine of what the camera sees."""
        with self._lock:
            checks = [self._connection, *self._checks.verdicts()]
            if len(checks) == 1 and self._connection.status == "good":
                checks.append(Check("Picture", "unknown", "Measuring, for a few seconds…"))
            return {
                "checks": [check._asdict() for check in checks],
                "map": self._map.levels(),
                "withheld": self._map.withheld,
                "walk": self._walk.summary(),
            }

    def _run(self) -> None:
        camera = self._camera
        try:
            for item in camera.source.frames(self._stop) if camera.settings.live else self._loop():
                if isinstance(item, Lost):
                    self._lose(item.reason)
                else:
                    self._see(item)
            self._lose("it was a recording, and has ended")
        except InputError as error:
            self._lose(str(error))
        except Exception as error:
            self._lose(f"a fault in veilcam ({type(error).__name__}: {error})")

    def _loop(self) -> Iterator[Frame]:
        """Play a video at its own speed, again and again."""
        start_s, began_s = 0.0, time.monotonic()
        while not self._stop.is_set():
            first_s: float | None = None
            time_s = start_s
            for frame in self._camera.source.frames(self._stop):
                assert isinstance(frame, Frame)  # a file is never lost
                first_s = frame.time if first_s is None else first_s
                time_s = start_s + frame.time - first_s
                self._stop.wait(began_s + time_s - time.monotonic())
                yield Frame(time_s, frame.pixels)
            start_s = time_s + 1 / self._camera.model.settings.max_fps

    def _see(self, frame: Frame) -> None:
        camera = self._camera
        with self._lock:
            self._connection = Check("Camera", "good", "It sends pictures.")
            seen = camera.observe(frame)
            self._checks.add(camera.observe.cleaned(frame), seen)
            self._map.add(Frame(frame.time, camera.model.image(frame.pixels)))
            self._walk.add(seen)

    def _lose(self, reason: str) -> None:
        text = f"It sends no pictures: {redacted(reason).rstrip('.')}."
        with self._lock:
            self._connection = Check("Camera", "bad", text)
            self._checks.interrupt()
            self._walk.interrupt()
