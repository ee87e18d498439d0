"""Times for frames, from timestamps that may stand still, jump, drift or go back."""

import math
from collections import deque
from statistics import median

_STANDING_S = 0.002  # a muxer makes equal timestamps differ by a tick
_JUMP_S = 1.0  # so far into the future is no jitter
_LAG_WINDOW_S = 3.0
_USUAL_LAG_S = 2.0  # a playlist is polled, so its segments come this unevenly
_HOPELESS_LAG_S = 3.0
_SLEW = 0.2


class StampRepair:
    """Rising times that follow the timestamps where those rise, and the usual rate elsewhere."""

    def __init__(self, fps: float, standing_s: float = 0.0) -> None:
        self._standing_s = standing_s
        self._steps = deque([1 / fps], maxlen=9)
        self._stamp_s = math.nan
        self._since_sound_s = 0.0  # what was guessed since the last sound timestamp
        self._sound_s, self._waited_s = math.nan, 0.0

    def step(self, stamp_s: float, waited_s: float = 0.0, longest_s: float = math.inf) -> float:
        """Return the seconds from the last frame to this one.

        Args:
            stamp_s: Its timestamp, or NaN.
            waited_s: How long after the last it arrived, which counts while timestamps are stuck.
            longest_s: A longer step is a jump of the camera's clock.
        """
        step_s, self._stamp_s = stamp_s - self._stamp_s, stamp_s
        in_burst, self._waited_s = self._waited_s < median(self._steps) / 2, waited_s
        resumed_s = stamp_s - self._sound_s - self._since_sound_s
        if step_s > self._standing_s and 0 < resumed_s < step_s:
            step_s = resumed_s  # the clock is back on its old course
        elif self._standing_s < step_s <= longest_s:
            self._steps.append(step_s)
        else:
            step_s = math.inf
        if step_s <= longest_s and math.isfinite(step_s):
            self._sound_s, self._since_sound_s = stamp_s, 0.0
            return step_s
        # After a burst, the wait may have been for a whole segment. Otherwise it was a stall.
        stalled = waited_s > _JUMP_S and not in_burst
        step_s = waited_s if (self._since_sound_s or stalled) and waited_s else median(self._steps)
        self._since_sound_s += step_s
        return step_s

    def begin(self, stamp_s: float) -> None:
        self._stamp_s = self._sound_s = stamp_s


class FrameClock:
    """Puts one connection's frames on the machine's clock, never later than they arrived.

    Frames come in bursts, so only the camera can say how far apart they are. Its word is taken
    as far as their arrival bears it out.
    """

    def __init__(self, fps: float, backlog_s: float = 0.0) -> None:
        self._repair, self._backlog_s = StampRepair(fps, _STANDING_S), backlog_s
        self._time_s = self._arrived_s = self._window_s = math.nan
        self._least_lag_s, self._owed_s = math.inf, 0.0

    def __call__(self, stamp_s: float | None, arrived_s: float) -> float:
        waited_s, self._arrived_s = arrived_s - self._arrived_s, arrived_s
        if math.isnan(self._time_s):
            self._repair.begin(math.nan if stamp_s is None else stamp_s)
            self._time_s, self._window_s = arrived_s - self._backlog_s, arrived_s
        elif stamp_s is None and math.isinf(self._least_lag_s):  # it has never sent a timestamp
            self._time_s = arrived_s
        else:
            room_s = arrived_s - self._time_s + _JUMP_S
            step_s = self._repair.step(math.nan if stamp_s is None else stamp_s, waited_s, room_s)
            self._time_s = min(self._time_s + step_s + self._catch_up(step_s), arrived_s)
            self._least_lag_s = min(self._least_lag_s, arrived_s - self._time_s)
        return self._time_s

    def _catch_up(self, step_s: float) -> float:
        """The last frame of a burst is fresh. If none has been, the camera's clock is slow."""
        if self._arrived_s - self._window_s > _LAG_WINDOW_S and self._least_lag_s < math.inf:
            self._owed_s = max(0.0, self._least_lag_s - _USUAL_LAG_S)
            self._window_s, self._least_lag_s = self._arrived_s, math.inf
        hopeless = self._owed_s > _HOPELESS_LAG_S
        paid_s = self._owed_s if hopeless else min(self._owed_s, _SLEW * step_s)
        self._owed_s -= paid_s
        return paid_s
