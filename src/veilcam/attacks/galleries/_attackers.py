"""Attackers that set probes against one enrolled image a person. Scores are (probes, people)."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.utils.extmath import randomized_svd

from veilcam.attacks.faces._interface import Face, Recogniser, median_face, unit
from veilcam.attacks.galleries._draw import GallerySplit
from veilcam.audit import class_means
from veilcam.core.progress import track

_COMPONENTS = 200
_FITTED_ROWS = 4000


def nearest(vectors: np.ndarray, split: GallerySplit) -> np.ndarray:
    enrolled = vectors[split.enrolled].astype(np.float64)
    centre = enrolled.mean(0)
    enrolled -= centre
    return _each_probe(
        vectors, split, lambda some: (some - centre) @ enrolled.T - (enrolled**2).sum(1) / 2
    )


def metric(vectors: np.ndarray, split: GallerySplit) -> np.ndarray:
    """Cosines, after whitening what varies between the images of one person outside the gallery.

    The principal components also see the enrolled images, but no probe and none of their names.
    """
    outside, outsiders = split.outside[:_FITTED_ROWS], split.outsiders[:_FITTED_ROWS]
    known = vectors[np.concatenate([split.enrolled, outside])].astype(np.float64)
    centre = known.mean(0)
    known -= centre
    _, singular, axes = randomized_svd(known, min(_COMPONENTS, *known.shape), random_state=0)
    # Halfway to white: the shrinkage below then falls back on that when it has few people.
    projection = axes.T / np.sqrt(singular + 1e-3 * singular[0] + 1e-12)
    if split.learned_on > 1:
        points = known[len(split.enrolled) :] @ projection
        deviations = points - class_means(points, outsiders)[outsiders]
        variances, directions = np.linalg.eigh(ledoit_wolf(deviations, assume_centered=True)[0])
        projection = projection @ directions / np.sqrt(variances + 1e-3 * variances[-1] + 1e-12)
    enrolled = unit(known[: len(split.enrolled)] @ projection)
    return _each_probe(vectors, split, lambda some: (some - centre) @ projection @ enrolled.T)


@dataclass
class Faces:
    """A recogniser's view of a stack of images. Each is looked at once, and only if needed."""

    recogniser: Recogniser
    load: Callable[[], np.ndarray]
    title: str
    _places: dict[int, Face | None] = field(default_factory=dict)
    _vectors: dict[int, np.ndarray] = field(default_factory=dict)

    @cached_property
    def _images(self) -> np.ndarray:
        return self.load()

    def found(self, rows: np.ndarray) -> np.ndarray:
        if new := [row for row in rows.tolist() if row not in self._places]:
            for row in track(new, f"{self.title}: finding faces", len(new)):
                self._places[row] = self.recogniser.locate(self._images[row])
        return np.array([self._places[row] is not None for row in rows.tolist()])

    def usual_place(self, rows: np.ndarray) -> Face | None:
        self.found(rows)
        faces = [face for row in rows.tolist() if (face := self._places[row])]
        return median_face(faces) if faces else None

    def vectors(self, rows: np.ndarray, assumed: Face) -> np.ndarray:
        """A row for each image up to the last of `rows`, and zeros for those not among them."""
        self.found(rows)
        if new := [row for row in rows.tolist() if row not in self._vectors]:
            for row in track(new, f"{self.title}: embedding faces", len(new)):
                place = self._places[row] or assumed
                self._vectors[row] = self.recogniser.embed(self._images[row], place)
        vectors = np.zeros((rows.max() + 1, len(self._vectors[rows[0]])))
        vectors[rows] = [self._vectors[row] for row in rows.tolist()]
        return vectors


def _each_probe(
    vectors: np.ndarray, split: GallerySplit, score: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    parts = np.array_split(split.probes, 1 + len(split.probes) // 1000)
    return np.concatenate([score(vectors[part]) for part in parts])
