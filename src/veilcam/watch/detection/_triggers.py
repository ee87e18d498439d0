"""Scores to events: hysteresis, a minimum duration, a cooldown, and what ends an event."""

import math
from collections import deque
from typing import Literal

import numpy as np

from veilcam.formats import Rule, Signal

Change = Literal["start", "end"] | None

_SLACK_S = 1e-3
_LOW_S = 1.0  # below the release level, before a score counts as low again
_SUREST = 1e-6


def calibrated(signal: Signal, labels: list[str], probabilities: np.ndarray) -> np.ndarray:
    """The event's score for probabilities (..., labels)."""
    return 1 / (
        1 + np.exp(-(signal.slope * log_odds(signal, labels, probabilities) + signal.offset))
    )


def log_odds(signal: Signal, labels: list[str], probabilities: np.ndarray) -> np.ndarray:
    own = np.isin(labels, signal.labels)
    return np.log((probabilities @ own + _SUREST) / (probabilities @ ~own + _SUREST)).astype(float)


class Trigger:
    """One label of one camera.

    Attributes:
        peak: The highest level that the score has kept for `min_s`, in the event that is open.
    """

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.open = False
        self.high = False
        self._since_s: float | None = None  # that the score has said the opposite of `high`
        self._started_s = -math.inf
        self._told = False  # of this spell of high scores
        self._owed = False  # an alarm that came in the cooldown, while none was open
        self.peak = 0.0
        self._recent: deque[tuple[float, float]] = deque()  # times and scores, over `min_s`

    def update(self, time_s: float, score: float, *, may_end: bool = True) -> Change:
        """An open alarm starts again with each new spell, or a second fall would be lost."""
        rule = self.rule
        self._sustain(time_s, score)
        turning = score < rule.threshold * rule.release if self.high else score >= rule.threshold
        if not turning:
            self._since_s = None
        elif self._since_s is None:
            self._since_s = time_s
        needed_s = _LOW_S if self.high else rule.min_s
        if self._since_s is not None and time_s - self._since_s >= needed_s - _SLACK_S:
            self.high, self._since_s, self._told = not self.high, None, False

        if self._owed or (self.high and not self._told and (rule.alarm or not self.open)):
            if time_s - self._started_s >= rule.cooldown_s:
                self.open, self._told, self._owed, self._started_s = True, True, False, time_s
                return "start"
            self._told, self._owed = self.open, rule.alarm and not self.open
        if self.open and not self.high and may_end and not (rule.alarm and rule.latch):
            self.open = False
            return "end"
        return None

    def interrupt(self) -> None:
        """After a gap in the stream, earlier scores do not count towards a start."""
        self.high, self._since_s = False, None
        self._recent.clear()

    def clear(self) -> None:
        """Whoever cleared it has looked, so the next spell is news however soon it comes."""
        self.open, self._told, self._started_s = False, True, -math.inf
        self.peak = 0

    def _sustain(self, time_s: float, score: float) -> None:
        recent, since_s = self._recent, time_s - self.rule.min_s + _SLACK_S
        recent.append((time_s, score))
        while len(recent) > 1 and recent[1][0] <= since_s:
            recent.popleft()
        kept = min(score for _, score in recent) if recent[0][0] <= since_s else 0
        self.peak = max(kept, self.peak * (self.open or self._owed))
