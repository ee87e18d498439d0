"""Ways to score whether two rows show one person. They learn from other people."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.linalg import eigh
from scipy.special import fdtrc

from veilcam.audit.attackers._enrolment import Enrolment
from veilcam.audit.attackers._probes import class_means, within_class_covariance
from veilcam.audit.risks._pairs import Sample

_MOST_COLUMNS, _LEADING_COMPONENTS = 64, 32
_BLOCK_VALUES = 2_000_000


class Comparators:
    """Each method takes rows of the surface and returns (rows, rows) scores, higher if alike.

    Args:
        view: One vector for each row of the surface.
        training: The rows to learn from.
        columns: Those of the view to read; by default all.
    """

    def __init__(
        self, view: np.ndarray, training: Sample, columns: np.ndarray | None = None
    ) -> None:
        self._view, self._training, self._columns = view, training, columns

    def plain(self, rows: np.ndarray) -> np.ndarray:
        return _cosines(self._enrolled.standardise(self._read(rows)))

    def adapted(self, rows: np.ndarray) -> np.ndarray:
        """The cosine, with the directions shrunk in which one person's rows differ."""
        lower = np.linalg.cholesky(self._covariance[2])
        return _cosines(np.linalg.solve(lower, self._components(rows).T).T)

    def plda(self, rows: np.ndarray, width: int | None = None) -> np.ndarray:
        """The log-likelihood ratio, less a constant, if people and their rows are Gaussian.

        It reads the first `width` principal components, by default all.
        """
        axes, between = self._two_covariances(width)
        values = self._components(rows)[:, :width] @ axes
        shared = between / (1 + 2 * between)
        own = values**2 @ (shared * between / (1 + between)) / 2
        return _rounded((values * shared) @ values.T - own - own[:, None])

    def leading(self, rows: np.ndarray) -> np.ndarray:
        """PLDA on the leading components, whose covariances take fewer people to learn."""
        return self.plda(rows, _LEADING_COMPONENTS)

    def screened(self, rows: np.ndarray) -> np.ndarray:
        """PLDA on the columns that tell people apart, so that a row's width cannot hide them."""
        columns = _telling_columns(self._view, self._training)
        return Comparators(self._view, self._training, columns).plda(rows)

    @cached_property
    def _enrolled(self) -> Enrolment:
        return Enrolment(self._read(self._training.rows), self._training.people)

    @cached_property
    def _covariance(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return within_class_covariance(self._enrolled)

    def _read(self, rows: np.ndarray) -> np.ndarray:
        index = rows if self._columns is None else np.ix_(rows, self._columns)
        return np.array(self._view[index], np.float32)

    def _components(self, rows: np.ndarray) -> np.ndarray:
        scale = self._covariance[0]
        return np.asarray(self._enrolled.project(self._read(rows))[:, : len(scale)] / scale)

    def _two_covariances(self, most: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Axes along which a person's rows have unit variance, and the variance between people."""
        means, within = self._covariance[1][:, :most], self._covariance[2][:most, :most]
        takes = np.bincount(self._training.owners)
        freedom, width = len(means) - 1, means.shape[1]
        within = within * takes.sum() / max(1, takes.sum() - len(means))
        variances, axes = eigh(means.T @ means / freedom, within)
        # Means of a few takes differ by chance, along some axes up to the Marchenko-Pastur edge.
        chance = np.mean(1 / takes)
        clear = (variances - chance * (1 + np.sqrt(width / freedom)) ** 2).clip(min=0)
        # Strangers also differ along axes that few training people do not span.
        clear *= freedom / (freedom + width - 1)
        return axes, clear + max(variances.mean() - chance - clear.mean(), 1e-3)


Method = Callable[[Comparators, np.ndarray], np.ndarray]


def _cosines(rows: np.ndarray) -> np.ndarray:
    # A constant extra column keeps length in the comparison, which few dimensions need.
    rows = np.hstack([rows, np.ones((len(rows), 1))])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return _rounded(rows @ rows.T)


def _rounded(scores: np.ndarray) -> np.ndarray:
    """Equal pairs must tie, whatever order their products were summed in."""
    return scores.round(11)


def _telling_columns(view: np.ndarray, training: Sample) -> np.ndarray:
    """Those whose F test between people is significant, and at least the best one.

    The test counts takes, or a column that names the recording would seem to name the person.
    """
    owners, counts = training.owners, np.bincount(training.owners)
    freedom = len(counts) - 1, max(1, len(owners) - len(counts))
    step, ratios = max(1, _BLOCK_VALUES // len(training.rows)), []
    for first in range(0, view.shape[1], step):
        takes = class_means(view[training.rows, first : first + step].astype(float), training.takes)
        takes -= takes.mean(0)
        total = (takes**2).sum(0)
        between = counts @ class_means(takes, owners) ** 2
        ratios.append(between / (total - between + 1e-9 * total + 1e-12))
    ratio = np.concatenate(ratios) * freedom[1] / freedom[0]
    best = np.argsort(-ratio, kind="stable")[:_MOST_COLUMNS]
    return best[: max(1, (fdtrc(*freedom, ratio[best]) < 0.5 / len(ratio)).sum())]
