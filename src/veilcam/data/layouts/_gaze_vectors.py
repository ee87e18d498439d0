"""Gaze directions to the angles that rows hold."""

import numpy as np


def to_degrees(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Yaw and pitch of (n, 3) vectors, 0 along the z axis either way. NaN for no direction.

    >>> np.concatenate(to_degrees(np.array([[-1.0, 0, -1], [0, 1, 1]]))).round() + 0
    array([45.,  0.,  0., 45.])
    """
    usable = np.isfinite(vectors).all(axis=1) & vectors.any(axis=1)
    forward = np.where(vectors[:, 2:] < 0, -vectors, vectors)
    x, y, z = np.where(usable[:, None], forward, np.nan).T
    return np.degrees(np.arctan2(x, z)), np.degrees(np.arctan2(y, np.hypot(x, z)))
