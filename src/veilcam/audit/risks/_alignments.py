"""Maps that bring rows under two keys into one space, fitted on rows known under both."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

Transform = Callable[[np.ndarray], np.ndarray]

_RIDGES = (0.0, 0.03, 1.0)  # as fractions of the mean variance along an axis
_FREQUENCIES = np.random.default_rng(0).uniform(0, np.pi, 8)


class Alignment(NamedTuple):
    name: str
    other: Transform  # for rows under the other key
    this: Transform


class _Span(NamedTuple):
    """The principal axes of the known rows. What lies outside them cannot be mapped."""

    centre: np.ndarray
    axes: np.ndarray  # (columns, rank)
    strengths: np.ndarray
    whitened: np.ndarray  # (rows, rank): the known rows' coordinates, divided by `strengths`

    def then(self, matrix: np.ndarray) -> Transform:
        return partial(_affine, self.centre, self.axes @ matrix)

    def damped(self, ridge: float) -> np.ndarray:
        """The squared strengths, with a ridge."""
        return np.asarray(self.strengths**2 + ridge * np.mean(self.strengths**2))


def alignments(
    other: np.ndarray, this: np.ndarray, spreads: tuple[np.ndarray, np.ndarray], discrete: bool
) -> Iterator[Alignment]:
    """Yield the maps to choose from, always in the same order, and the simplest first.

    Args:
        other: The known rows under the other key. There may be none.
        this: The same rows under this key.
        spreads: Each column's positive spread, under the other key and under this one.
        discrete: Whether the values are tokens, which a key may permute.
    """
    scale = np.hypot(*spreads)
    yield Alignment("no map", lambda rows: rows / scale, lambda rows: rows / scale)
    if len(other) < 2:
        return

    # Scaling the columns would spoil a rotation.
    target, source = _span(other, np.ones_like(scale)), _span(this, np.ones_like(scale))
    sizes = [span.strengths / np.linalg.norm(span.strengths) for span in (target, source)]
    cross = (target.whitened * sizes[0]).T @ (source.whitened * sizes[1])
    left, _, right = np.linalg.svd(cross, full_matrices=False)
    yield Alignment(
        "orthogonal Procrustes",
        target.then(left / np.linalg.norm(target.strengths)),
        source.then(right.T / np.linalg.norm(source.strengths)),
    )

    target, source = _span(other, spreads[0]), _span(this, spreads[1])
    cross = target.whitened.T @ source.whitened
    for ridge in _RIDGES:
        weights = (source.strengths / source.damped(ridge))[:, None] * cross.T * target.strengths
        name = "ridge regression" if ridge else "least squares"
        yield Alignment(name, target.then(np.eye(len(cross))), source.then(weights))
    # Regression leaves in the records what it cannot predict, such as fresh noise. This drops it.
    for ridge in _RIDGES:
        first, second = (span.damped(ridge)[:, None] ** -0.5 for span in (target, source))
        shrunk = first * target.strengths[:, None] * cross * source.strengths * second.T
        left, correlations, right = np.linalg.svd(shrunk, full_matrices=False)
        weights = correlations / np.sqrt(1.01 - correlations**2)
        yield Alignment(
            "canonical correlation",
            target.then(first * left * weights),
            source.then(second * right.T * weights),
        )
    if discrete:
        translated = partial(_translated, other, this)
        yield Alignment("a lookup table", _scattered, lambda rows: _scattered(translated(rows)))


def _translated(other: np.ndarray, this: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Replace each token by its partner in the known rows: in its column, else in any, else NaN."""

    def look_up(tokens: np.ndarray, partners: np.ndarray, asked: np.ndarray) -> np.ndarray:
        known, firsts = np.unique(tokens, return_index=True)
        places = np.searchsorted(known, asked).clip(max=len(known) - 1)
        return np.where(known[places] == asked, partners[firsts[places]], np.nan)

    own = np.array([look_up(*column) for column in zip(this.T, other.T, rows.T, strict=True)]).T
    return np.where(np.isnan(own), look_up(this.ravel(), other.ravel(), rows), own)


def _scattered(tokens: np.ndarray) -> np.ndarray:
    """Give each token a fixed random point on a sphere, so that distance counts mismatches."""
    angles = tokens[..., None] * _FREQUENCIES
    return np.nan_to_num(np.concatenate([np.sin(angles), np.cos(angles)], 2)).reshape(
        len(tokens), -1
    )


def _span(rows: np.ndarray, spreads: np.ndarray) -> _Span:
    centre = rows.mean(0)
    whitened, strengths, axes = np.linalg.svd((rows - centre) / spreads, full_matrices=False)
    rank = max(1, (strengths > 1e-5 * strengths[0]).sum())
    strengths = strengths[:rank] if strengths[0] else np.ones(1)
    return _Span(centre, (axes[:rank] / spreads).T, strengths, whitened[:, :rank])


def _affine(centre: np.ndarray, matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.asarray((rows - centre) @ matrix)
