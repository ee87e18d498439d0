"""How much of the recent time usable windows have covered, and how often that broke off."""

from collections import deque
from itertools import pairwise

_RECENT_S, _MOST_MISSED_S = 30.0, 2.5
_PATIENCE_S = 8.0  # for a lapse that goes on, so that a fault with a name can claim it first
_SOUND_S = 20.0
_OUTAGES, _OUTAGES_WITHIN_S = 3, 600.0
_STEADY_S, _STEADY_TIMES = 60.0, 3  # the second, of the longest time between those outages


class Coverage:
    """It is lacking once too much was missed lately, and until nothing has been for a while."""

    def __init__(self, window_s: float, hop_s: float, *, lacking: bool) -> None:
        self._patience_s = max(_PATIENCE_S, 2 * window_s)
        self._window_s, self._usual_s = window_s, hop_s + 0.5  # between two usable windows
        self._lapses: deque[tuple[float, float]] = deque()  # each one's end and length
        self._covered_s = window_s  # a stream's first window has to fill
        self.lacking, self.lapsed_s = lacking, 0.0

    def update(self, time_s: float, *, usable: bool, skipped_s: float, harmless: bool) -> None:
        """A lapse that is `harmless` counts only if it goes on."""
        waited_s = time_s - self._covered_s
        lapsed = usable and waited_s > self._usual_s and not harmless
        missed_s = skipped_s + (waited_s if lapsed else 0)
        if missed_s:
            self._lapses.append((time_s, missed_s))
        while self._lapses and time_s - self._lapses[0][0] > _RECENT_S:
            self._lapses.popleft()
        if usable:
            self._covered_s = time_s
        too_much = missed_s and sum(length_s for _, length_s in self._lapses) > _MOST_MISSED_S
        if too_much or waited_s > self._patience_s:
            self.lacking, self.lapsed_s = True, time_s
        elif self.lacking and (missed_s or waited_s > self._usual_s):
            self.lapsed_s = time_s
        elif usable and time_s - self.lapsed_s >= _SOUND_S:
            self.lacking = False

    def excuse(self, time_s: float) -> None:
        """Another fault tells of this time."""
        self._lapses.clear()
        self._covered_s, self.lacking = time_s + self._window_s, False


class Stability:
    """Turns many outages into one fault."""

    def __init__(self, *, unstable: bool) -> None:
        self._outages_s: deque[float] = deque(maxlen=_OUTAGES)
        self._steady_s, self._troubled_s = _STEADY_S, 0.0
        self.unstable = unstable

    def outage(self, time_s: float) -> None:
        times_s = self._outages_s
        times_s.append(time_s)
        self._troubled_s = time_s
        if len(times_s) == _OUTAGES and time_s - times_s[0] <= _OUTAGES_WITHIN_S:
            apart_s = max(later - earlier for earlier, later in pairwise(times_s))
            self.unstable, self._steady_s = True, max(_STEADY_S, _STEADY_TIMES * apart_s)

    def update(self, time_s: float, *, troubled: bool) -> None:
        if troubled:
            self._troubled_s = time_s
        elif time_s - self._troubled_s >= self._steady_s:
            self.unstable = False
