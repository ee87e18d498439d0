"""A single-pixel camera's readings, from standard input."""

import math
import sys
from collections.abc import Callable, Iterator
from typing import TextIO

import numpy as np

from veilcam.core.errors import InputError
from veilcam.formats.watch import CameraSettings
from veilcam.media import Frame, StampRepair
from veilcam.watch._log import log

_LATEST_STAMP_S = 1e11  # beyond it, a frame's length is lost in rounding
_CHARACTERS_A_VALUE = 100
_PAUSE_S = 0.25  # a longer wait for a line says nothing of the device's clock
_CRAWLING = 0.25  # of the machine's pace


class _OwnClock:
    """The device's times, kept rising, since every timer of its camera runs on them."""

    def __init__(self, fps: float) -> None:
        self._repair, self._time_s = StampRepair(fps), math.nan
        self._waited_s = self._gained_s = 0.0
        self._crawling = False

    def __call__(self, stamp_s: float, waited_s: float) -> float:
        stamp_s = stamp_s if abs(stamp_s) < _LATEST_STAMP_S else math.nan
        if math.isnan(self._time_s):
            self._repair.begin(stamp_s)
            self._time_s = 0.0 if math.isnan(stamp_s) else stamp_s
            return self._time_s
        step_s = self._repair.step(stamp_s)
        self._waited_s += min(waited_s, _PAUSE_S)
        self._gained_s += step_s
        if self._waited_s >= 1:
            self._crawling = self._gained_s < _CRAWLING * self._waited_s
            self._waited_s = self._gained_s = 0.0
        self._time_s += max(step_s, waited_s) if self._crawling else step_s
        return self._time_s


def readings(camera: CameraSettings, count: int, clock: Callable[[], float]) -> Iterator[Frame]:
    """A line for each frame: its `count` values, with or without its time in front."""
    timed, good, asked_s = _OwnClock(camera.fps), 0, clock()
    # A reader of its own: Python cannot exit while a thread waits on that of sys.stdin.
    with open(sys.stdin.fileno(), encoding="utf-8-sig", errors="replace", closefd=False) as text:
        for index, line in enumerate(_lines(text, _CHARACTERS_A_VALUE * (count + 10))):
            values = _numbers(line)
            if len(values) not in (count, count + 1):
                problem = f"frame {index + 1} of standard input is not {count} finite numbers"
                if not good and index:  # the first may be a header, or cut off
                    raise InputError(f"{problem}. Send one frame a line, with a decimal point.")
                log.warning(f"{camera.name}: {problem}, and is skipped.")
                continue
            good += 1
            stamp_s = float(values[0]) if len(values) > count else index / camera.fps
            yield Frame(timed(stamp_s, clock() - asked_s), values[-count:])
            asked_s = clock()


def _lines(text: TextIO, longest: int) -> Iterator[str]:
    return filter(str.strip, iter(lambda: text.readline(longest), ""))


def _numbers(line: str) -> np.ndarray:
    """None at all, unless all are sound."""
    try:
        values = np.array(line.strip("[] \r\n").replace(",", " ").split(), float)
    except ValueError:
        return np.empty(0)
    return values if (np.abs(values) < 1e30).all() else np.empty(0)
