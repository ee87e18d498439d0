"""Views that do not depend on how a surface's numbers are scaled, offset or packed."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from scipy.stats import rankdata

from veilcam.audit._gaps import minus
from veilcam.core.memmap import chunks, to_memmap

_BLOCK_VALUES = 1_000_000
_DECIMAL_FROM = 256  # a byte has bits, but no decimal fields
_BYTE_LEVELS = 255
_MOST_PAIRED_COLUMNS = 64
_MOST_FIXED_POINT_COLUMNS, _MOST_DECIMALS = 16, 6  # a wider row is a rounded embedding
_REVERSED_BYTES = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)
_CLOSE = 0.1  # the spread of a difference, as a fraction of the columns' own


def digits(values: np.ndarray) -> np.ndarray | None:
    """The binary and decimal digits of each column of whole numbers, or None if none varies.

    Hashes, flags and serial numbers pack several facts into one integer, and an attacker that
    reads it as a quantity sees only the leading digits.
    """
    blocks = _columns(values)
    if values.dtype == np.float64 and values[0].size <= _MOST_FIXED_POINT_COLUMNS:
        blocks = (np.array([_without_point(column) for column in block]) for block in blocks)
    found = (part for block in blocks for part in _digits(_whole_numbers(block)))
    first = next(found, None)
    return None if first is None else to_memmap(chain([first], found)).T


def ranks(
    values: np.ndarray, digit_columns: np.ndarray | None, *, low_bits: bool = False
) -> Iterator[np.ndarray]:
    """Each value's place within its column, at the row's full width, beside its digits.

    Places are exact for any type, scale, offset or outlier. Gaps come last. With `low_bits`, each
    column of floats is also ordered by its last bits, in which a watermark would be.
    """
    kind = np.min_scalar_type(2 * len(values))
    blocks = chain(_columns(values), _differences(values), _low_bits(values) if low_bits else ())
    places = to_memmap((2 * rankdata(_gaps_last(block), axis=1)).astype(kind) for block in blocks).T
    if digit_columns is None:
        return chunks(places)
    width = places.shape[1] + digit_columns.shape[1]
    return map(np.hstack, zip(chunks(places, width), chunks(digit_columns, width), strict=True))


def _columns(values: np.ndarray) -> Iterator[np.ndarray]:
    """Blocks of (columns, rows)."""
    flat, size = values.reshape(len(values), -1), max(1, _BLOCK_VALUES // len(values))
    for first in range(0, flat.shape[1], size):
        yield np.ascontiguousarray(flat[:, first : first + size].T)


def _gaps_last(block: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(block), np.inf, block) if block.dtype.kind == "f" else block


def _low_bits(values: np.ndarray) -> Iterator[np.ndarray]:
    """The bits of each float in reverse, so that sorting brings equal endings together."""
    if values.dtype.kind == "f" and values.itemsize <= 8:
        for block in _columns(values):
            octets = block.astype(f"<f{block.itemsize}").view(np.uint8)
            yield _REVERSED_BYTES[octets].view(f">u{block.itemsize}").astype(np.uint64)


def _differences(values: np.ndarray) -> Iterator[np.ndarray]:
    """Between columns that move together, such as two times whose small gap is a duration."""
    if values[0].size > _MOST_PAIRED_COLUMNS:
        return
    flat = values.reshape(len(values), -1)
    sample = np.array(flat[:: 1 + len(flat) // 200])

    def spreads(rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.ptp(np.nan_to_num(rows).clip(-1e300, 1e300), axis=0))

    own = spreads(minus(sample, sample[0]))
    for first in range(flat.shape[1] - 1):
        apart = spreads(minus(sample[:, first + 1 :], sample[:, [first]]))
        for second in first + 1 + np.flatnonzero(apart < _CLOSE * own[first])[:1]:
            yield minus(np.array(flat[:, second]), np.array(flat[:, first]))[None]


def _without_point(column: np.ndarray) -> np.ndarray:
    """Numbers with few decimals, such as seconds to the millisecond, in their smallest unit."""
    present = column[np.isfinite(column)]
    if np.abs(present).max(initial=0) < 2**53:
        for decimals in range(_MOST_DECIMALS + 1):
            if np.array_equal(np.round(present, decimals), present):
                return np.round(column * 10**decimals)
    return column


def _whole_numbers(block: np.ndarray) -> np.ndarray:
    """The columns that hold integers, or bytes that were scaled, as 64-bit integers."""
    if block.dtype.kind != "f":
        return block.astype(np.int64)
    exact_below = 2.0 ** min(np.finfo(block.dtype).nmant + 1, 63)
    present = np.isfinite(block)
    filled = np.where(present, block, 0).astype(np.float64)
    whole = ((filled == np.round(filled)) & (np.abs(filled) <= exact_below)).all(1)
    with np.errstate(all="ignore"):
        levels = np.where(present, filled, filled.max(1, keepdims=True))[~whole]
        levels -= levels.min(1, keepdims=True)
        steps = np.diff(np.sort(levels, axis=1), axis=1)
        levels /= steps.min(1, where=steps > 0, initial=np.inf, keepdims=True)
        scaled = ((np.abs(levels - np.round(levels)) < 0.1) & (levels < _BYTE_LEVELS + 1)).all(1)
    return np.vstack([filled[whole], np.round(levels[scaled])]).astype(np.int64)


def _digits(numbers: np.ndarray) -> Iterator[np.ndarray]:
    if not numbers.size:
        return
    lowest, highest = numbers.min(1), numbers.max(1)
    several = ((numbers > lowest[:, None]) & (numbers < highest[:, None])).any(1)
    sizes = np.maximum(highest, ~lowest)
    for power in range(int(sizes.max()).bit_length()):
        yield from _varying(numbers[several & (sizes >> power > 0)] >> power & 1)
    yield from _varying(numbers[several & (lowest < 0)] < 0)
    for power in range(len(str(sizes.max()))):
        decimal = several & (sizes >= max(_DECIMAL_FROM, 10**power))
        yield from _varying(np.abs(numbers[decimal]) // 10**power % 10)


def _varying(block: np.ndarray) -> Iterator[np.ndarray]:
    kept = block[(block != block[:, :1]).any(1)]
    if len(kept):
        yield kept.astype(np.uint8)
