"""The two ways in which a square of Hadamard coefficients is laid out."""

from pathlib import Path

import numpy as np
from scipy.linalg import hadamard

from veilcam.core.errors import warn

_CLEARLY_SMOOTHER = 0.5
_FRAMES_JUDGED = 64


def by_sequency(coefficients: np.ndarray, layout: str | None, path: Path) -> np.ndarray:
    """Return (frames, size, size) coefficients with rows and columns in order of sequency.

    Args:
        coefficients: As stored.
        layout: "sequency"; or "natural", which is Sylvester's order, as in SciPy and deepinv.
            With None, it is the one in which they make a clearly smoother image.
        path: Their file, for a warning.
    """
    size = coefficients.shape[-1]
    if layout == "sequency" or size.bit_count() > 1:
        return coefficients
    sign_changes = np.count_nonzero(np.diff(hadamard(size)), axis=1)
    if layout is None:
        some = coefficients[:: 1 + len(coefficients) // _FRAMES_JUDGED]
        energy = np.square(np.abs(some), dtype=np.float64).sum(0)
        energy[0, 0] = 0  # the brightness
        as_natural, as_sequency = (
            (energy * np.add.outer(changes, changes)).sum()
            for changes in (sign_changes, np.arange(size))
        )
        if not as_natural < _CLEARLY_SMOOTHER * as_sequency:
            if as_sequency > _CLEARLY_SMOOTHER * as_natural:
                warn(
                    "does not show which layout its Hadamard coefficients have, and is read by "
                    "sequency. Add layout=natural (deepinv's) or layout=sequency to the optic.",
                    about=path,
                )
            return coefficients
    order = np.argsort(sign_changes)
    return coefficients[:, order[:, None], order]
