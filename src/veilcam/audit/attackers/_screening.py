"""Attackers that test each column on its own, so that a row's width cannot hide a leak."""

import numpy as np
from scipy.sparse import coo_array

from veilcam.audit.attackers._enrolment import Enrolment, Guess, sample_evenly
from veilcam.audit.attackers._probes import class_means, pca_lda

ROWS_PER_CLASS = 8  # enrolled however wide the rows are
_SCREENED_ROWS = 2000
_BLOCK_VALUES = 2_000_000
_MOST_COLUMNS = 1024
_NEIGHBOURS = 4  # on each side


def best_column(enrolled: Enrolment) -> Guess:
    """Nearest neighbours in the one column whose order keeps each class together best.

    It needs no trend, so it reads serial numbers, and the times at which each person came.
    """
    blocks, classes = _screened(enrolled)
    class_weights = (1 / np.bincount(classes)).astype(np.float32)
    runs = []
    for block in blocks:
        order = np.argsort(np.ascontiguousarray(block.T), axis=1, kind="stable")
        ordered = classes.astype(np.int32)[order]
        runs.append(((ordered[:, 1:] == ordered[:, :-1]) * class_weights[ordered[:, 1:]]).sum(1))
    column = np.concatenate(runs).argmax()

    levels, level_of = np.unique(enrolled.values[:, column].astype(float), return_inverse=True)
    weights = 1 / np.bincount(enrolled.classes)[enrolled.classes]
    table = coo_array((weights, (level_of, enrolled.classes))).tocsr()

    def guess(values: np.ndarray) -> np.ndarray:
        asked = values[:, column].astype(float)
        scores = np.zeros((len(values), enrolled.class_count))
        for shift in range(-_NEIGHBOURS, _NEIGHBOURS):
            near = (np.searchsorted(levels, asked) + shift).clip(0, len(levels) - 1)
            scores += table[near].toarray() / (np.abs(levels[near] - asked) + 0.01)[:, None]
        return scores

    return guess


def best_columns(enrolled: Enrolment) -> Guess:
    """Linear discriminants on the columns whose class means differ most."""
    excess = _separation(enrolled)[0] - 1
    best = np.argsort(-excess, kind="stable")[:_MOST_COLUMNS]
    # Columns that tell far less than the best are most likely noise.
    best = best[excess[best] >= min(excess[best[0]], excess[best[0]] / 4)]
    guess = pca_lda(Enrolment(enrolled.values[:, best].astype(np.float32), enrolled.classes))
    return lambda values: guess(values[:, best].astype(np.float32))


def all_columns(enrolled: Enrolment) -> Guess:
    """The nearest class mean, with each column weighed by how far its class means differ."""
    separation, variances = _separation(enrolled)
    weights = (1 - 1 / np.maximum(separation, 1)) / variances
    blocks = _blocks(enrolled.values)
    means = np.hstack([class_means(block, enrolled.classes).astype(np.float32) for block in blocks])
    centre = means.mean(0)
    means -= centre
    directions = means * weights.astype(np.float32)
    offsets = (means * directions).sum(1) / 2
    return lambda values: (values - centre) @ directions.T - offsets


def _separation(enrolled: Enrolment) -> tuple[np.ndarray, np.ndarray]:
    """Each column's variance between classes as a multiple of chance's, and its whole variance."""
    blocks, classes = _screened(enrolled)
    counts = np.bincount(classes)
    between, variances = [], []
    for block in blocks:
        centred = block - block.mean(0, dtype=np.float32)
        between.append(counts @ class_means(centred, classes) ** 2 / (len(counts) - 1))
        variances.append((centred**2).mean(0) + 1e-6)
    return np.concatenate(between) / np.concatenate(variances), np.concatenate(variances)


def _screened(enrolled: Enrolment) -> tuple[list[np.ndarray], np.ndarray]:
    """Blocks of columns of the rows to score them on, in random order, and those rows' classes."""
    rows = np.random.default_rng(0).permutation(len(enrolled.classes))
    if enrolled.units is not None:
        # One row of each unit, or a column that names the recording would seem to name the person.
        cells = (enrolled.units * enrolled.class_count + enrolled.classes)[rows]
        firsts = np.sort(np.unique(cells, return_index=True)[1])
        rows = rows[firsts] if len(firsts) >= 2 * enrolled.class_count else rows
    most = max(_SCREENED_ROWS, ROWS_PER_CLASS * enrolled.class_count)
    rows = rows[sample_evenly(enrolled.classes[rows], most)]
    return _blocks(enrolled.values[rows]), enrolled.classes[rows]


def _blocks(values: np.ndarray) -> list[np.ndarray]:
    return np.array_split(values, min(values.shape[1], 1 + values.size // _BLOCK_VALUES), axis=1)
