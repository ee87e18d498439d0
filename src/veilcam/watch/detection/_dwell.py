"""How long a belief has lasted, forgiving brief dips. It is a leaky counter with hysteresis."""

import numpy as np

from veilcam.formats import Rule

# A dip is forgiven for as long as the belief has lasted plus the first, up to the second.
_LEAST_CREDIT_S, _MOST_CREDIT_S = 2.0, 10.0
_ESTABLISHED_S = 1.0  # of belief: less is a flicker, which must not count on unseen
_STEP = 0.01
_SLACK_S = 1e-3


class DwellTimer:
    """It runs at the rule's threshold and at every higher one, to tell which would have fired."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._thresholds = np.arange(rule.threshold, 1, _STEP)
        self._since_s = np.full(self._thresholds.shape, np.inf)
        self._credit_s, self._believed_s = np.zeros((2, len(self._thresholds)))

    @property
    def established(self) -> bool:
        return bool(self._believed_s[0] >= _ESTABLISHED_S - _SLACK_S)

    def lasted_s(self, time_s: float) -> float:
        return time_s - float(self._since_s[0])

    def update(self, time_s: float, passed_s: float, belief: float) -> None:
        high, low = belief >= self._thresholds, belief < self._thresholds * self._rule.release
        begins = high & np.isinf(self._since_s)
        self._credit_s = np.minimum(self._credit_s + passed_s * (1 * high - low), _MOST_CREDIT_S)
        self._believed_s += passed_s * (high & ~begins)
        self._since_s[begins], self._credit_s[begins] = time_s, _LEAST_CREDIT_S
        spent = self._credit_s < 0
        self._since_s[spent], self._believed_s[spent] = np.inf, 0

    def peak(self, time_s: float, belief: float | None) -> float:
        """Return the lowest threshold at which it is not due now, or 0 if it is due at none.

        With no `belief` the camera is blind, and whoever was seen before is taken to be there.
        """
        due = time_s - self._since_s >= self._rule.min_s - _SLACK_S
        if belief is None:
            due &= self._believed_s >= _ESTABLISHED_S - _SLACK_S
        else:
            due &= belief >= self._thresholds
        return min(round(float(self._thresholds[due].max()) + _STEP, 4), 1) if due[0] else 0

    def presume(self, since_s: float) -> None:
        """Take the belief to have lasted since then, at the rule's own threshold."""
        self._since_s[0] = min(self._since_s[0], since_s)
        self._credit_s[0], self._believed_s[0] = _MOST_CREDIT_S, _ESTABLISHED_S

    def shift(self, by_s: float) -> None:
        """The source's clock has jumped."""
        self._since_s += by_s

    def reset(self) -> None:
        self._since_s[:], self._believed_s[:] = np.inf, 0
