"""The limit on leakage, and the verdict that an interval gets against it."""

from dataclasses import dataclass
from typing import Self

from veilcam.formats import AuditOptions, Verdict


@dataclass(frozen=True)
class Limit:
    """How far above guessing an attacker may get: by a fraction of the way, and by a factor."""

    max_advantage: float = 0.15
    max_times_chance: float = 10.0

    @classmethod
    def of(cls, options: AuditOptions) -> Self:
        return cls(options.max_advantage, options.max_times_chance)

    def on_advantage(self, baseline: float) -> float:
        return baseline + self.max_advantage * (1 - baseline)

    def on_naming(self, baseline: float) -> float:
        """The factor is the stricter among many classes, so that adding people buys no pass."""
        return min(self.on_advantage(baseline), self.max_times_chance * baseline)

    def holds_among(self, people: int) -> bool:
        """Whether the limit on advantage is still the stricter one among so many people."""
        return self.on_advantage(1 / people) <= self.max_times_chance / people


def verdict_of(interval: tuple[float, float], limit: float) -> Verdict:
    low, high = interval
    return "leaks" if low > limit else "within-limit" if high < limit else "inconclusive"
