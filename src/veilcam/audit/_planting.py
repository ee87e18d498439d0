"""Surfaces with a leak of known strength planted in them, for the positive controls.

A planted value follows a hidden Gaussian whose mean depends on the row's class. So the accuracy of
the ideal attacker, which knows those means, can be computed.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax
from scipy.stats import entropy, rankdata

from veilcam.audit._folds import Problem, numbered
from veilcam.core.memmap import chunks, to_memmap

_FEW, _MOST, _CANDIDATES = 3, 64, 256  # values of a row
_SPARE_BITS = 2  # beyond those that the accuracy needs, so that the signal can have noise
_CONTINUOUS_BITS = 6  # with so many, a column's ties cost the ideal attacker next to nothing
_SIMULATED_SCORES = 200_000
_WEAKEST, _STRONGEST = 0.01, 300.0  # the spread of the class means, where the noise has 1


class Planted(NamedTuple):
    values: np.ndarray
    ideal: float  # the ideal attacker's balanced accuracy
    carriers: int  # how many values of a row carry the signal
    exhaustive: bool  # whether they are all of those that vary


def plant_in_few_values(
    values: np.ndarray,
    regions: Sequence[np.ndarray],
    problem: Problem,
    accuracy: float,
    seed: int,
) -> Planted | None:
    """Reorder a few columns so that they tell the classes; None if no column varies.

    Each column keeps its own values, and so its type, scale, offset, ties and gaps.

    Args:
        values: The surface.
        regions: For images, the flat indices of each region. Their means then stand for columns.
        problem: The rows and their classes.
        accuracy: What the ideal attacker is to reach. Few distinct values may allow only less.
        seed: For the choice of columns, and the signal.
    """
    random = np.random.default_rng(seed)
    places = list(regions) or [np.array([column]) for column in _varying_columns(values, random)]
    columns = [column[problem.rows] for column in _read(values, places, means=bool(regions))]
    counts = [np.unique(column, return_counts=True)[1] for column in columns]
    bits = np.array([entropy(count, base=2) for count in counts])
    if not bits.any():
        return None
    # The richer half comes first, in random order.
    order = np.lexsort((random.random(len(bits)), bits < bits.max() / 2))
    order = order[bits[order] > 0]
    needed = np.log2(accuracy * problem.class_count) + _SPARE_BITS
    chosen = order[: np.clip(1 + np.searchsorted(bits[order].cumsum(), needed), _FEW, _MOST)]

    ties = [None if bits[index] > _CONTINUOUS_BITS else counts[index] for index in chosen]
    means, ideal = _class_means(problem.class_count, ties, accuracy, random)
    changed = []
    for number, index in enumerate(chosen):
        shared = intraclass_correlation(columns[index][:, None], problem)
        hidden = means[problem.classes, number] + _noise(problem, 1, shared, random)[:, 0]
        changed.append(np.sort(columns[index])[np.argsort(np.argsort(hidden))])
    written = _written(values, [places[index] for index in chosen], problem.rows, changed)
    return Planted(to_memmap(written), ideal, len(chosen), len(chosen) == len(order))


def spread_leaks(
    problem: Problem, width: int, shared: float, accuracy: float, seed: int
) -> Iterator[np.ndarray]:
    """Yield Gaussian surfaces for the rows of `problem`, without end, that leak in any direction.

    Args:
        problem: The rows and their classes.
        width: The values in a row.
        shared: The fraction of the noise's variance that the rows of a unit share.
        accuracy: What the ideal attacker is to reach.
        seed: For the signal and the noise.
    """
    random = np.random.default_rng(seed)
    # Isotropic noise looks the same from every side, so the first columns stand for any direction.
    means, _ = _class_means(problem.class_count, [None] * min(width, _MOST), accuracy, random)
    while True:
        surface = _noise(problem, width, shared, random)
        surface[:, : means.shape[1]] += means[problem.classes]
        yield surface


def intraclass_correlation(columns: np.ndarray, problem: Problem) -> float:
    """Return the fraction of the variance of (rows, columns) that the rows of a unit share."""
    blocks = _blocks(problem)
    sizes = np.bincount(blocks)
    pairs = sizes @ (sizes - 1)
    levels = [np.unique(column, return_inverse=True)[1] for column in columns.T]
    centred = rankdata(levels, axis=1) - (len(blocks) + 1) / 2
    squares = np.square(centred).sum()
    if not (pairs and squares):
        return 0.0
    products = sum(np.square(np.bincount(blocks, column)).sum() for column in centred) - squares
    return float(np.clip(products / pairs / (squares / len(blocks)), 0, 1))


def _blocks(problem: Problem) -> np.ndarray:
    return numbered(zip(problem.units.tolist(), problem.folds.tolist(), strict=True))


def _noise(problem: Problem, width: int, shared: float, random: np.random.Generator) -> np.ndarray:
    blocks = _blocks(problem)
    of_blocks = random.standard_normal((blocks.max() + 1, width), np.float32)
    of_rows = random.standard_normal((len(blocks), width), np.float32)
    return np.asarray(shared**0.5 * of_blocks[blocks] + (1 - shared) ** 0.5 * of_rows)


def _class_means(
    classes: int, ties: Sequence[np.ndarray | None], accuracy: float, random: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return (classes, columns) of means, scaled by bisection, and the accuracy that they allow."""
    directions = random.normal(size=(classes, len(ties)))
    directions -= directions.mean(0)
    truth = random.integers(classes, size=np.clip(_SIMULATED_SCORES // classes, 200, 4000))
    noise = random.normal(size=(len(truth), len(ties)))

    def ideal(scale: float) -> float:
        return _ideal_accuracy(scale * directions, scale * directions[truth] + noise, ties)

    low, high = _WEAKEST, _STRONGEST
    for _ in range(10):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if ideal(middle) < accuracy else (low, middle)
    return high * directions, ideal(high)


def _ideal_accuracy(
    means: np.ndarray, hidden: np.ndarray, ties: Sequence[np.ndarray | None]
) -> float:
    """The mean of the highest posterior. `ties` counts each level of a column that has few."""
    smooth = [counts is None for counts in ties]
    log_likelihood = hidden[:, smooth] @ means[:, smooth].T - (means[:, smooth] ** 2).sum(1) / 2
    for centres, drawn, counts in zip(means.T, hidden.T, ties, strict=True):
        if counts is not None:
            cuts = np.quantile(drawn, counts.cumsum()[:-1] / counts.sum())
            edges = np.concatenate([[-np.inf], cuts, [np.inf]])
            of_levels = np.diff(ndtr(edges[:, None] - centres), axis=0)
            log_likelihood += np.log(of_levels + 1e-300)[np.searchsorted(cuts, drawn)]
    return float(softmax(log_likelihood, axis=1).max(1).mean())


def _varying_columns(values: np.ndarray, random: np.random.Generator) -> np.ndarray:
    first = np.array(values[:1]).reshape(1, -1)
    varies = np.zeros(first.size, bool)
    for chunk in chunks(values):
        flat = chunk.reshape(len(chunk), -1)
        varies |= ((flat != first) & ((flat == flat) | (first == first))).any(0)  # NaN equals NaN
    return random.permutation(np.flatnonzero(varies))[:_CANDIDATES]


def _read(values: np.ndarray, places: Sequence[np.ndarray], *, means: bool) -> list[np.ndarray]:
    def of_chunk(flat: np.ndarray) -> list[np.ndarray]:
        return [flat[:, place].mean(1) if means else flat[:, place[0]] for place in places]

    parts = [of_chunk(chunk.reshape(len(chunk), -1)) for chunk in chunks(values)]
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


def _written(
    values: np.ndarray,
    places: Sequence[np.ndarray],
    rows: np.ndarray,
    columns: Sequence[np.ndarray],
) -> Iterator[np.ndarray]:
    """Yield `values`, where each place of `rows` has its new value, or each region its new mean."""
    first, has_regions = 0, any(len(place) > 1 for place in places)
    for chunk in chunks(values):
        flat = chunk.reshape(len(chunk), -1)
        flat = flat.astype(np.promote_types(flat.dtype, np.float32)) if has_regions else flat
        inside = (rows >= first) & (rows < first + len(flat))
        for place, column in zip(places, columns, strict=True):
            cells, new = np.ix_(rows[inside] - first, place), column[inside, None]
            flat[cells] = flat[cells] - flat[cells].mean(1)[:, None] + new if has_regions else new
        first += len(flat)
        yield flat.reshape(chunk.shape)
