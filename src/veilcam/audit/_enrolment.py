"""What an attacker learns from, with the preprocessing that several attackers share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler

from veilcam._device import seeded

# Rows of a view -> a score for each enrolled class; the highest is the guess.
Guess = Callable[[np.ndarray], np.ndarray]

MAX_COMPONENTS = 256
_ROWS_FOR_COMPONENTS = 10_000


def sample_evenly(classes: np.ndarray, limit: int, seed: int = 0) -> np.ndarray:
    """At most `limit` indices, taken from each class in turn, but at least one from each."""
    if len(classes) <= limit:
        return np.arange(len(classes))
    order = np.random.default_rng(seed).permutation(len(classes))
    order = order[np.argsort(classes[order], kind="stable")]
    turn = np.arange(len(order)) - np.searchsorted(classes[order], classes[order])
    return np.sort(order[np.argsort(turn, kind="stable")[: max(limit, (turn == 0).sum())]])


@dataclass(frozen=True)
class Enrolment:
    values: np.ndarray
    classes: np.ndarray  # every number from 0 to `class_count` - 1 occurs

    @property
    def class_count(self) -> int:
        return int(self.classes.max()) + 1

    @cached_property
    def standardised(self) -> np.ndarray:
        return self.standardise(self.values)

    @cached_property
    def components(self) -> np.ndarray:
        return self.standardised @ self._axes

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return np.asarray((values - self._scaler.mean_) / self._scaler.scale_, np.float32)

    def project(self, values: np.ndarray) -> np.ndarray:
        """Leading principal components, strongest first."""
        return np.asarray(self.standardise(values) @ self._axes)

    @cached_property
    def _scaler(self) -> StandardScaler:
        return StandardScaler().fit(self.values)

    @cached_property
    def _axes(self) -> np.ndarray:
        rows = torch.from_numpy(
            self.standardised[sample_evenly(self.classes, _ROWS_FOR_COMPONENTS)]
        )
        # Exact when the rank is at most MAX_COMPONENTS; randomised above it.
        with seeded(0):
            _, strengths, axes = torch.svd_lowrank(rows, min(MAX_COMPONENTS, *rows.shape))
        return axes[:, : max(1, int((strengths > 1e-4 * strengths[0]).sum()))].numpy()
