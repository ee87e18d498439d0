"""dlib's landmarks: Kazemi and Sullivan's cascade of regression trees (CVPR 2014)."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from veilcam.attacks.faces.port._files import as_reals, read_integers
from veilcam.attacks.faces.port._networks import Box


class _Forest(NamedTuple):
    """Points are complex numbers, x + iy, in a box whose side is 1."""

    pairs: np.ndarray  # (trees, splits, 2): the sampled pixels whose difference a split tests
    thresholds: np.ndarray  # (trees, splits)
    moves: np.ndarray  # (trees, leaves, landmarks)
    anchors: np.ndarray  # for each sampled pixel, the landmark that it follows
    offsets: np.ndarray  # and its place from there, on the mean face


class LandmarkPredictor:
    def __init__(self, file: Path) -> None:
        numbers = read_integers(file)
        matrix = 2 - 2 * numbers[1]  # a matrix is its negated shape, then its values
        self._mean = _points(numbers[3 : 1 + matrix])
        stages, trees, splits = numbers[1 + matrix : 4 + matrix]
        tree = 2 + 4 * splits + (splits + 1) * matrix
        forests, rest = np.split(numbers[2 + matrix :], [stages * (1 + trees * tree)])
        samples = rest[1]
        anchors = rest[1 : 1 + stages * (1 + samples)].reshape(stages, -1)[:, 1:]
        offsets = _points(rest[2 + stages * (1 + samples) :].reshape(stages, -1)[:, 1:])
        self._forests = []
        for stage, forest in enumerate(forests.reshape(stages, -1)[:, 1:]):
            each = forest.reshape(trees, tree)
            tests = each[:, 1 : 1 + 4 * splits].reshape(trees, splits, 4)
            moves = _points(each[:, 2 + 4 * splits :].reshape(trees, splits + 1, matrix)[..., 2:])
            pairs, thresholds = tests[..., :2].copy(), as_reals(tests[..., 2:])[..., 0]
            sampled = anchors[stage].copy(), offsets[stage]
            self._forests.append(_Forest(pairs, thresholds, moves, *sampled))

    def __call__(self, pixels: np.ndarray, box: Box) -> np.ndarray:
        """The landmarks, as (count, 2), of the face in `box` of an image of RGB bytes."""
        corner, size = np.array(box[:2]), np.subtract(box[2:], box[:2])

        def in_pixels(points: np.ndarray) -> np.ndarray:
            return np.asarray(corner + size * np.stack([points.real, points.imag], 1))

        shape, centred = self._mean, self._mean - self._mean.mean()
        for forest in self._forests:
            turn = np.vdot(centred, shape) / np.vdot(centred, centred)
            grey = _grey_at(pixels, in_pixels(shape[forest.anchors] + turn * forest.offsets))
            trees, splits = forest.thresholds.shape
            every, node = np.arange(trees), np.zeros(trees, int)
            while node[0] < splits:
                first, second = grey[forest.pairs[every, node]].T
                node = 2 * node + np.where(first - second > forest.thresholds[every, node], 1, 2)
            shape = shape + forest.moves[every, node - splits].sum(0)
        return in_pixels(shape)


def _points(numbers: np.ndarray) -> np.ndarray:
    return as_reals(numbers).view(np.complex64)


def _grey_at(pixels: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Black outside the image."""
    x, y = np.floor(places + 0.5).astype(int).T
    height, width = pixels.shape[:2]
    inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
    return np.asarray(pixels[y * inside, x * inside].sum(1, dtype=int) // 3 * inside)
