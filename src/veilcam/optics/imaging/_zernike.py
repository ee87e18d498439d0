"""A wavefront made of Zernike terms, in Noll's order and of unit RMS each."""

import math
from functools import lru_cache

import numpy as np
from scipy.special import eval_jacobi

SENSOR_WIDTH_UM = 7500.0
RINGS = (160, 1024)  # of rays: one for each pixel of the frame's width, within these limits

_STEP = 1e-6  # of the radius, for a central difference


def wavefront(coefficients: np.ndarray, ys: np.ndarray, xs: np.ndarray) -> np.ndarray:
    """At points of the unit disc."""
    terms, radius, angle = len(coefficients), np.hypot(ys, xs), np.arctan2(ys, xs)
    values = _radial(terms, radius.reshape(-1, 1)) * np.cos(_phase(terms, angle.ravel())).T
    return np.asarray(values @ coefficients).reshape(radius.shape)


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
    radius = np.sqrt((np.arange(rings)[:, None] + 0.5) / rings)
    angle = (np.arange(2 * rings) + 0.5) * math.pi / rings
    phase = _phase(terms, angle)
    outward = (_radial(terms, radius + _STEP) - _radial(terms, radius - _STEP)) / (2 * _STEP)
    turning = -_orders(terms)[1][:, None] * np.sin(phase)
    tables = outward, _radial(terms, radius) / radius, np.cos(phase), turning, angle
    return tuple(table.astype(np.float32) for table in tables)


def _orders(terms: int) -> np.ndarray:
    orders = [
        (n, abs(m))
        for n in range(math.isqrt(2 * terms) + 1)
        for m in sorted(range(-n, n + 1, 2), key=abs)
    ]
    return np.array(orders[:terms]).T


def _radial(terms: int, radius: np.ndarray) -> np.ndarray:
    n, m = _orders(terms)
    scale = np.sqrt((n + 1) * np.where(m, 2, 1))
    return np.asarray(scale * radius**m * eval_jacobi((n - m) // 2, 0, m, 2 * radius**2 - 1))


def _phase(terms: int, angle: np.ndarray) -> np.ndarray:
    m = _orders(terms)[1]
    is_sine = (m > 0) & (np.arange(1, terms + 1) % 2 == 1)
    return np.asarray(np.outer(m, angle) - is_sine[:, None] * math.pi / 2)
