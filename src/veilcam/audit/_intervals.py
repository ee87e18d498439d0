"""Intervals that count independent units (people, groups), not rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import betaincinv

from veilcam.formats import Control, Estimate

CONTROL_CONFIDENCE = Control.CONFIDENCE

Curve = list[tuple[float, float]]


@dataclass(frozen=True)
class Tally:
    """A weighted mean of the units' success rates.

    Its interval is Gaffke's for a bounded mean: the Bayesian bootstrap over the units plus one
    imagined unit that fails everything (low end) or nothing (high end), here as the Beta
    distribution of equal mean and variance. With one row per unit, that is exactly the
    Clopper-Pearson interval. It keeps its width at 0% and 100%.
    """

    weights: np.ndarray  # summing to 1
    rates: np.ndarray
    worth: float = 1.0  # of each unit, where they are not quite independent

    @classmethod
    def of(cls, correct: np.ndarray, units: np.ndarray, classes: np.ndarray | None = None) -> Self:
        """From per-row success in 0..1. Given `classes`, each class counts equally."""
        row_weights = (
            np.ones(len(correct)) if classes is None else 1 / np.bincount(classes)[classes]
        )
        unit = np.unique(units, return_inverse=True)[1]
        weights = np.bincount(unit, row_weights)
        return cls(weights / weights.sum(), np.bincount(unit, row_weights * correct) / weights)

    @property
    def value(self) -> float:
        return round(float(self.weights @ self.rates), 12)  # so that 72 of 90 is 0.8 exactly

    def estimate(self) -> Estimate:
        return Estimate(value=self.value, interval=self.interval())

    def interval(self, confidence: float = 0.95, copies: float = 1.0) -> tuple[float, float]:
        """`copies` imagines that many times the units, with the same rates."""
        tail = (1 - confidence) / 2
        low = self._low_end(self.rates, tail, copies)
        high = 1 - self._low_end(1 - self.rates, tail, copies)
        return min(low, self.value), max(high, self.value)

    def units_to_exclude(self, limit: float) -> int | None:
        """How many units would put `limit` outside the interval, if the rates stayed the same."""
        for copies in np.geomspace(1, 1000, 150)[1:]:
            low, high = self.interval(copies=copies)
            if not low <= limit <= high:
                return int(np.ceil(copies * len(self.rates)))
        return None

    def _low_end(self, rates: np.ndarray, tail: float, copies: float) -> float:
        # Unequal weights are worth fewer units (Kish's effective sample size).
        effective = 1 / (self.weights @ self.weights)
        copies *= self.worth
        count = copies * effective
        mean = count * (self.weights @ rates) / (count + 1)
        if mean < 1e-12:
            return 0.0
        squares = copies * np.sum((effective * self.weights * (rates - mean)) ** 2) + mean**2
        variance = squares / ((count + 1) * (count + 2))
        size = max(mean * (1 - mean) / variance - 1, 1e-3)
        return float(betaincinv(mean * size, (1 - mean) * size, tail))


def mean_estimate(versions: Sequence[Estimate]) -> Estimate:
    """Models are tested on the same units, so their mean keeps the width of one's interval."""
    value, low, high = np.mean([(version.value, *version.interval) for version in versions], 0)
    return Estimate(value=value, interval=(low, high))


def mean_figures(versions: Sequence[Mapping[str, Estimate]]) -> dict[str, Estimate]:
    return {
        name: mean_estimate([version[name] for version in versions if name in version])
        for name in versions[0]
    }


def mean_curves(versions: Sequence[Mapping[str, Curve]]) -> dict[str, Curve]:
    """Average each curve over the versions that have as many points of it as the first."""
    curves = {}
    for name, first in versions[0].items():
        alike = [version[name] for version in versions if len(version.get(name, ())) == len(first)]
        curves[name] = [(x, y) for x, y in np.mean(alike, 0).tolist()]
    return curves
