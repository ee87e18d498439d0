"""Missing and infinite values. Where they fall can itself identify someone, so it is kept."""

import numpy as np

from veilcam._spill import chunks, spill

_LARGEST = 1e15  # its square still fits a float32


def finite(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return values
    wide = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    return np.nan_to_num(wide, posinf=0, neginf=0).clip(-_LARGEST, _LARGEST)


def with_gaps_marked(vectors: np.ndarray) -> np.ndarray:
    """Fill each gap with its column's mean, and add a column that says where the gaps were."""
    total, present = np.zeros((2, vectors.shape[1]))
    for chunk in chunks(vectors):
        total += finite(chunk).sum(0, dtype=float)
        present += np.isfinite(chunk).sum(0)
    means, gappy = total / present.clip(min=1), present < len(vectors)
    # Float32 would round away small differences on a large offset, such as a timestamp's.
    offsets = np.where(np.abs(means) > 1e4, means, 0)
    return spill(
        np.hstack(
            [
                np.where(np.isfinite(chunk), finite(chunk), means) - offsets,
                ~np.isfinite(chunk[:, gappy]),
            ]
        ).astype(np.float32)
        for chunk in chunks(vectors)
    )
