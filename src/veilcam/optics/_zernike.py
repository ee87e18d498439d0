"""Slopes of a wavefront made of Zernike terms, in Noll's order and of unit RMS each."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import eval_jacobi

_STEP = 1e-6  # of the radius, for a central difference


def slopes(coefficients: np.ndarray, rings: int) -> tuple[np.ndarray, np.ndarray]:
    """d/dy and d/dx over the unit disc, on (rings, 2 * rings) points that stand for equal areas."""
    outward, around, angular, turning, angle = _tables(len(coefficients), rings)
    weights = coefficients.astype(np.float32)
    radial, tangential = (outward * weights) @ angular, (around * weights) @ turning
    sin, cos = np.sin(angle), np.cos(angle)
    return radial * sin + tangential * cos, radial * cos - tangential * sin


@lru_cache(maxsize=4)
def _tables(terms: int, rings: int) -> tuple[np.ndarray, ...]:
    """A term is R(radius) A(angle), so a polar grid needs only R', R / radius, A and A'."""
    orders = [
        (n, abs(m))
        for n in range(math.isqrt(2 * terms) + 1)
        for m in sorted(range(-n, n + 1, 2), key=abs)
    ]
    n, m = np.array(orders[:terms]).T
    is_sine = (m > 0) & (np.arange(1, terms + 1) % 2 == 1)

    def radial(radius: np.ndarray) -> np.ndarray:
        scale = np.sqrt((n + 1) * np.where(m, 2, 1))
        return scale * radius**m * eval_jacobi((n - m) // 2, 0, m, 2 * radius**2 - 1)

    radius = np.sqrt((np.arange(rings)[:, None] + 0.5) / rings)
    angle = (np.arange(2 * rings) + 0.5) * math.pi / rings
    phase = np.outer(m, angle) - is_sine[:, None] * math.pi / 2
    outward = (radial(radius + _STEP) - radial(radius - _STEP)) / (2 * _STEP)
    tables = outward, radial(radius) / radius, np.cos(phase), -m[:, None] * np.sin(phase), angle
    return tuple(table.astype(np.float32) for table in tables)
