"""What the monitor makes of someone who walks through the room. None of it is sent anywhere."""

import math
from collections import deque
from typing import Any

from veilcam.watch._camera import Camera
from veilcam.watch._words import headline
from veilcam.watch.detection._observer import Observation
from veilcam.watch.guide._motion_map import CELLS

_NOW_S = 1.5
_SHOWN_ALARMS = 3


class Walk:
    def __init__(self, camera: Camera) -> None:
        self._camera = camera
        self._time_s, self._seen_s = 0.0, -math.inf
        self._here, self._resting = (0.0, 0.0), False
        self._visited: set[tuple[float, float]] = set()
        self._alarms: deque[tuple[float, str]] = deque(maxlen=_SHOWN_ALARMS)

    def add(self, seen: Observation) -> None:
        detector, self._time_s = self._camera.detector, seen.time
        for event in list(detector.see(seen)):
            if (event.kind, event.type) == ("alarm", "start"):
                self._alarms.appendleft((seen.time, headline(event)))
                list(detector.clear(seen.time, event.label))  # so that it can be tried again
        if seen.moved and detector.occupied:
            x, y, _ = max(seen.moved, key=lambda region: region.strength)
            self._resting = any(zone.contains(x, y) for zone in self._camera.settings.ignore)
            self._seen_s, self._here = seen.time, (_cell_centre(x), _cell_centre(y))
            self._visited.add(self._here)

    def interrupt(self) -> None:
        self._seen_s = -math.inf

    def summary(self) -> dict[str, Any]:
        return {
            "here": self._here if self._time_s - self._seen_s <= _NOW_S else None,
            "resting": self._resting,
            "visited": sorted(self._visited),
            "alarms": [f"{text} ({self._time_s - at_s:.0f} s ago)." for at_s, text in self._alarms],
        }


def _cell_centre(share: float) -> float:
    return (int(share * CELLS) + 0.5) / CELLS
