"""What an attacker learns from, with the preprocessing that several attackers share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from sklearn.preprocessing import StandardScaler

from veilcam.nn import seeded

# Rows of a view -> a score for each enrolled class; the highest is the guess.
Guess = Callable[[np.ndarray], np.ndarray]

MAX_COMPONENTS = 256
_BULK, _FAR = 3.0, 20.0  # in robust standard deviations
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
    """An attacker's training set: rows of one view, and the class of each."""

    values: np.ndarray
    classes: np.ndarray  # every number from 0 to `class_count` - 1 occurs
    units: np.ndarray | None = None  # the group or person that each row belongs to

    @property
    def class_count(self) -> int:
        return int(self.classes.max()) + 1

    @cached_property
    def standardised(self) -> np.ndarray:
        return self.standardise(self.values)

    @cached_property
    def components(self) -> np.ndarray:
        return self.standardised @ self._axes

    @cached_property
    def unbundled(self) -> "Enrolment":
        """For values of (bundles, releases, width): each release as a row of its own."""
        _, count, width = self.values.shape
        units = None if self.units is None else self.units.repeat(count)
        return Enrolment(self.values.reshape(-1, width), self.classes.repeat(count), units)

    def standardise(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(
            (self._compressed(values) - self._scaler.mean_) / self._scaler.scale_, np.float32
        )

    def project(self, values: np.ndarray) -> np.ndarray:
        """Leading principal components, strongest first."""
        return np.asarray(self.standardise(values) @ self._axes)

    def _compressed(self, values: np.ndarray) -> np.ndarray:
        """Pull far outliers in, keeping their order, so that a few cannot set a column's scale."""
        columns, centre, spread = self._outliers
        if not len(columns):
            return values
        distance = (values[:, columns] - centre) / spread
        excess = (np.abs(distance) - _BULK).clip(min=0)
        compressed = np.array(values, np.result_type(values, np.float32))
        tail = np.sign(distance) * np.log1p(np.log1p(excess))
        compressed[:, columns] = distance.clip(-_BULK, _BULK) + tail
        return compressed

    @cached_property
    def _outliers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns that have far outliers, with the centre and spread of their bulk."""
        ordered = np.sort(self.values[:: 1 + len(self.values) // 500], axis=0)
        low, centre, high = ordered[(np.array([0.16, 0.5, 0.84]) * len(ordered)).astype(int)]
        spread = (high - low) / 2
        reach = np.maximum(self.values.max(0) - centre, centre - self.values.min(0))
        columns = np.flatnonzero((spread > 0) & (reach > _FAR * spread))
        return columns, centre[columns], spread[columns]

    @cached_property
    def _scaler(self) -> StandardScaler:
        return StandardScaler().fit(self._compressed(self.values))

    @cached_property
    def _axes(self) -> np.ndarray:
        rows = torch.from_numpy(
            self.standardised[sample_evenly(self.classes, _ROWS_FOR_COMPONENTS)]
        )
        if rows.shape[1] <= min(2 * MAX_COMPONENTS, len(rows)):  # then this is far quicker
            variances, axes = torch.linalg.eigh(rows.T.double() @ rows.double())
            strengths = variances.flip(0)[:MAX_COMPONENTS].clamp_min(0).sqrt()
            axes = axes.flip(1).float()
        else:
            # Exact when the rank is at most MAX_COMPONENTS; randomised above it.
            with seeded(0):
                _, strengths, axes = torch.svd_lowrank(rows, min(MAX_COMPONENTS, *rows.shape))
        return axes[:, : max(1, int((strengths > 1e-4 * strengths[0]).sum()))].numpy()
