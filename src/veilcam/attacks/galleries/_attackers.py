"""Attackers that set probes against one enrolled picture a person. Scores are (probes, people)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.utils.extmath import randomized_svd

from veilcam.attacks.faces._interface import Face, Recogniser
from veilcam.attacks.galleries._draw import Trial
from veilcam.core.progress import track

_COMPONENTS = 200
_FITTED_ROWS = 4000


def nearest(vectors: np.ndarray, trial: Trial) -> np.ndarray:
    enrolled = vectors[trial.enrolled].astype(np.float64)
    centre = enrolled.mean(0)
    enrolled -= centre
    return _each_probe(
        vectors, trial, lambda some: (some - centre) @ enrolled.T - (enrolled**2).sum(1) / 2
    )


def metric(vectors: np.ndarray, trial: Trial) -> np.ndarray:
    """Cosines, after whitening what varies between the pictures of one person outside the gallery.

    The principal components also see the enrolled pictures, but no probe and none of their names.
    """
    outside, outsiders = trial.outside[:_FITTED_ROWS], trial.outsiders[:_FITTED_ROWS]
    known = vectors[np.concatenate([trial.enrolled, outside])].astype(np.float64)
    centre = known.mean(0)
    known -= centre
    _, spread, axes = randomized_svd(known, min(_COMPONENTS, *known.shape), random_state=0)
    # Halfway to white: the shrinkage below then falls back on that when it has few people.
    projection = axes.T / np.sqrt(spread + 1e-3 * spread[0] + 1e-12)
    if trial.learned_on > 1:
        points = known[len(trial.enrolled) :] @ projection
        sums = np.zeros((outsiders.max() + 1, points.shape[1]))
        np.add.at(sums, outsiders, points)
        deviations = points - sums[outsiders] / np.bincount(outsiders)[outsiders, None]
        variances, directions = np.linalg.eigh(ledoit_wolf(deviations, assume_centered=True)[0])
        projection = projection @ directions / np.sqrt(variances + 1e-3 * variances[-1] + 1e-12)
    enrolled = _unit(known[: len(trial.enrolled)] @ projection)
    return _each_probe(vectors, trial, lambda some: (some - centre) @ projection @ enrolled.T)


@dataclass
class Faces:
    """A recogniser's view of a stack of pictures. Each is looked at once, and only if needed."""

    recogniser: Recogniser
    load: Callable[[], np.ndarray]
    title: str
    _places: dict[int, Face | None] = field(default_factory=dict)
    _vectors: dict[int, np.ndarray] = field(default_factory=dict)

    @cached_property
    def _pictures(self) -> np.ndarray:
        return self.load()

    def found(self, rows: np.ndarray) -> np.ndarray:
        if new := [row for row in rows.tolist() if row not in self._places]:
            for row in track(new, f"{self.title}: finding faces", len(new)):
                self._places[row] = self.recogniser.locate(self._pictures[row])
        return np.array([self._places[row] is not None for row in rows.tolist()])

    def usual_place(self, rows: np.ndarray) -> Face | None:
        self.found(rows)
        faces = [face for row in rows.tolist() if (face := self._places[row])]
        if not faces:
            return None
        left, top, right, bottom = np.median([face.box for face in faces], 0).tolist()
        return Face((left, top, right, bottom), np.median([face.landmarks for face in faces], 0))

    def vectors(self, rows: np.ndarray, assumed: Face) -> np.ndarray:
        """A row for each picture up to the last of `rows`, and zeros for those not among them."""
        self.found(rows)
        if new := [row for row in rows.tolist() if row not in self._vectors]:
            for row in track(new, f"{self.title}: embedding faces", len(new)):
                place = self._places[row] or assumed
                self._vectors[row] = self.recogniser.embed(self._pictures[row], place)
        vectors = np.zeros((rows.max() + 1, len(self._vectors[rows[0]])))
        vectors[rows] = [self._vectors[row] for row in rows.tolist()]
        return vectors


def _each_probe(
    vectors: np.ndarray, trial: Trial, score: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    parts = np.array_split(trial.probes, 1 + len(trial.probes) // 1000)
    return np.concatenate([score(vectors[part]) for part in parts])


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12))
