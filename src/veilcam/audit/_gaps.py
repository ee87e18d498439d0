"""Any numbers as finite float32, without losing what could identify someone."""

from collections.abc import Iterator

import numpy as np

from veilcam.core.memmap import chunks

_LARGEST = 1e8  # its fourth power still fits a float32
_USUAL_SPREAD = 1e4  # columns within this factor of 1 keep their scale
_LARGE_OFFSET = 1e3  # in spreads
_SAMPLED_VALUES = 2_000_000


def finite(values: np.ndarray) -> np.ndarray:
    floats = values.astype(np.promote_types(values.dtype, np.float32), copy=False)
    return np.nan_to_num(floats, posinf=0, neginf=0).clip(-_LARGEST, _LARGEST).astype(np.float32)


def minus(values: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The difference as float64. Integers are subtracted first: float64 rounds beyond 2**53."""
    if values.dtype.kind == "f" or values.itemsize < 8:
        wide = np.promote_types(values.dtype, np.float64)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.asarray(np.subtract(values, other, dtype=wide), np.float64)
    distance = (np.maximum(values, other) - np.minimum(values, other)).view(np.uint64)
    return np.asarray(np.where(values < other, -1.0, 1.0) * distance)


def flat_rows(values: np.ndarray) -> Iterator[np.ndarray]:
    """Chunks of flat rows. A gap gets its column's centre, and a further column marks where."""
    width = values[0].size
    centres, spreads = _centres_and_spreads(_sample(values).reshape(-1, width))
    gappy, reach = np.zeros(width, bool), np.zeros(width)
    for chunk in _flat(values):
        distances = np.abs(minus(chunk, centres))
        present = np.isfinite(distances)
        gappy |= ~present.all(0)
        reach = np.maximum(reach, distances.max(0, where=present, initial=0))
    offsets, scales = _offsets_and_scales(centres, np.where(spreads > 0, spreads, reach))
    for chunk in _flat(values):
        present = np.isfinite(chunk)
        filled = minus(np.where(present, chunk, centres), offsets) / scales
        yield np.hstack([finite(filled), ~present[:, gappy]])


def whole_rows(values: np.ndarray) -> Iterator[np.ndarray]:
    """Chunks of rows in their own shape. All of a row's values get one offset and one scale."""
    sample = _sample(values).reshape(-1, 1)
    offset, scale = _offsets_and_scales(*_centres_and_spreads(sample[:: 1 + len(sample) // 10_007]))
    for chunk in chunks(values):
        yield finite(minus(chunk, offset) / scale if offset or scale != 1 else chunk)


def _sample(values: np.ndarray) -> np.ndarray:
    return np.array(values[:: -(-values.size // _SAMPLED_VALUES)])


def _centres_and_spreads(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's median, and the median distance from it of the values that differ from it."""
    centres = _medians(sample, np.isfinite(sample))
    distances = np.abs(minus(sample, centres))
    return centres, _medians(distances, np.isfinite(distances) & (distances > 0))


def _medians(sample: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Values that occur, in their own type, so that nothing is rounded; 0 where none counts."""
    if not counted.all():
        sample = np.where(counted, sample, np.inf)
    middle = np.sort(sample, axis=0)[counted.sum(0) // 2, np.arange(sample.shape[1])]
    return np.where(counted.any(0), middle, 0)


def _offsets_and_scales(centres: np.ndarray, spreads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # Float32 would round away small differences on a large offset, such as a timestamp's.
    far = np.abs(centres.astype(np.float64)) / _LARGE_OFFSET > np.where(spreads > 0, spreads, 1)
    unusual = (spreads > _USUAL_SPREAD) | ((spreads > 0) & (spreads < 1 / _USUAL_SPREAD))
    return np.where(far, centres, 0), np.where(unusual, spreads, 1)


def _flat(values: np.ndarray) -> Iterator[np.ndarray]:
    return (chunk.reshape(len(chunk), -1) for chunk in chunks(values))
