"""Any numbers as finite float32, without losing what could identify someone."""

from collections.abc import Iterator

import numpy as np

from veilcam._spill import chunks

_LARGEST = 1e8  # its fourth power still fits a float32
_LARGE_OFFSET = 1e4


def finite(values: np.ndarray) -> np.ndarray:
    floats = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    return np.nan_to_num(floats, posinf=0, neginf=0).clip(-_LARGEST, _LARGEST).astype(np.float32)


def flat_rows(values: np.ndarray) -> Iterator[np.ndarray]:
    """Chunks of flat rows. A gap gets its column's centre, and a further column marks where."""
    width = values[0].size
    spaced = np.array(values[:: -(-len(values) * width // 2_000_000)], float).reshape(-1, width)
    centres = np.ma.median(np.ma.masked_invalid(spaced), 0).filled(0)
    gappy, reach = np.zeros(width, bool), np.zeros(width)
    for chunk in _flat(values):
        present = np.isfinite(chunk)
        gappy |= ~present.all(0)
        reach = np.maximum(reach, np.abs(np.where(present, chunk, centres) - centres).max(0))
    # Float32 would round away small differences on a large offset, such as a timestamp's.
    offsets = np.where(np.abs(centres) > _LARGE_OFFSET, centres, 0)
    scales = np.where((reach > _LARGEST) | (reach < 1 / _LARGEST), reach + (reach == 0), 1)
    for chunk in _flat(values):
        present = np.isfinite(chunk)
        filled = (np.where(present, chunk, centres) - offsets) / scales
        yield np.hstack([finite(filled), ~present[:, gappy]])


def _flat(values: np.ndarray) -> Iterator[np.ndarray]:
    return (chunk.reshape(len(chunk), -1) for chunk in chunks(values))
