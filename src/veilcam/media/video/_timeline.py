"""A video's length and rate, from the timestamps of its frames."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

_ROUNDING_S = 0.002  # many containers round each timestamp to the millisecond
_PAUSE_S = 2.0
_PAUSE_GAPS = 10  # a longer gap than both is a pause in the recording, and no sign of its rate
_SEEKABLE_DRIFT_S = 0.5


class Timeline(NamedTuple):
    start: float  # the first frame's time, in seconds
    end: float  # when the last frame stops being shown
    fps: float
    frames: int
    seekable: bool  # whether a timestamp tells how far into the file its frame lies


def next_time(time: float, stamp: float, fps: float) -> float:
    """Return the time of the frame after one at `time`, so that times always rise.

    A timestamp that is missing (NaN), stalls or goes back gives way to the frame rate.
    """
    return stamp if stamp > time else time + 1 / fps


def presentation_order(shown: np.ndarray, decoded: np.ndarray) -> np.ndarray:
    """Sort presentation times, separately between the points where decoding times go back."""
    resets = np.flatnonzero(np.diff(decoded) < 0) + 1
    return np.concatenate([np.sort(part) for part in np.split(shown, resets)])


def measured_rate(stamps: np.ndarray, stated_rates: Iterable[float]) -> float | None:
    """Return the mean rate of the timestamps, or a stated rate that they bear out."""
    gaps = np.diff(stamps)
    gaps = gaps[gaps >= 0]
    if len(gaps):
        gaps = gaps[gaps <= max(_PAUSE_S, _PAUSE_GAPS * float(np.median(gaps)))]
    span = float(gaps.sum())
    if not span > 0:
        return None
    exact = (rate for rate in stated_rates if abs(len(gaps) / rate - span) < _ROUNDING_S)
    return next(exact, len(gaps) / span)


def timeline(stamps: np.ndarray, start: float, fps: float, last_shown_s: float) -> Timeline:
    """Follow the timestamps as reading does, from a first frame at `start`."""
    time, drift = start, 0.0
    if (np.diff(stamps) > 0).all() and not math.isnan(stamps[-1]):
        time = max(start, float(stamps[-1]))
    else:
        for stamp in map(float, stamps[1:]):
            time = next_time(time, stamp, fps)
            drift = max(drift, time - stamp)  # never NaN, which loses every comparison
    seekable = drift < _SEEKABLE_DRIFT_S and not math.isnan(stamps[0])
    end = round(time + (last_shown_s or 1 / fps), 6)
    return Timeline(start, end, fps, len(stamps), seekable)
