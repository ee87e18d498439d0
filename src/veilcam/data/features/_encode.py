"""A surface's columns, of whatever types, as one array in which nothing is lost."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from veilcam.core.errors import InputError
from veilcam.data.features._column import EXACT_IN_FLOAT, Column, padded
from veilcam.data.features._python import as_array
from veilcam.data.features._text import Decoded, could_be_floats, decode, from_times, spelling
from veilcam.data.tables._tokens import MAX_CATEGORIES, one_hot

_NOTHING = ("None", "NaT")


class Encoded(NamedTuple):
    values: np.ndarray  # numbers, or words
    # (rows, columns) of numbers for the text whose meaning the values may not wholly capture.
    tokens: np.ndarray | None = None


class _Text(NamedTuple):
    distinct: list[str]
    codes: np.ndarray  # each row's place in `distinct`
    decoded: Decoded | None


def encode(columns: Sequence[Column]) -> Encoded:
    """Return a surface's array. One array of numbers comes back as it is.

    Args:
        columns: The surface's columns, with equally many rows.
    """
    arrays = [(column, array) for column in columns for array in _typed(column.values)]
    pieces = [piece for column, array in arrays for piece in _decoded(column.name, array)]
    if all(isinstance(piece, _Text) and piece.decoded is None for piece in pieces):
        words = _side_by_side([array for _, array in arrays])
        if words[0].size != 1 or len(np.unique(words)) <= MAX_CATEGORIES:
            return Encoded(words)
    parts: list[np.ndarray] = []
    tokens: list[np.ndarray] = []
    for piece in pieces:
        if not isinstance(piece, _Text):
            parts.append(piece)
            continue
        distinct, codes, decoded = piece
        if not (decoded and decoded.certain):
            tokens.append(codes + len(tokens) * len(codes))
        if decoded:
            parts += [part[codes] for part in decoded.parts]
        elif len(distinct) <= min(MAX_CATEGORIES, max(10, len(codes) - 1)):
            parts.append(one_hot(codes))
        else:
            parts += [codes, *(part[codes] for part in spelling(distinct))]
    return Encoded(_joined(parts), np.stack(tokens, 1) if tokens else None)


def _decoded(name: str, array: np.ndarray) -> Iterator[np.ndarray | _Text]:
    if array.dtype.kind != "U":
        yield array
        return
    for cells in array.reshape(len(array), array[0].size).T:
        distinct, codes = np.unique(cells, return_inverse=True)
        try:
            yield _Text(distinct.tolist(), codes, decode(distinct.tolist()))
        except InputError as error:
            raise InputError(f"{repr(name) if name else 'a column'} {error}") from error


def _typed(values: np.ndarray) -> Iterator[np.ndarray]:
    """Arrays of real numbers or of text."""
    kind = values.dtype.kind
    if kind in "iufU":
        yield values
    elif kind == "b":
        yield values.astype(np.uint8)
    elif kind == "c":
        yield np.stack([values.real, values.imag], 1)
    elif kind in "mM":
        yield from from_times(values)
    elif kind in "SV":
        yield _from_raw(values)
    elif values.ndim > 1:
        for cells in values.reshape(len(values), -1).T:
            yield from _from_objects(cells.tolist())
    else:
        yield from _from_objects(values.tolist())


def _from_raw(values: np.ndarray) -> np.ndarray:
    octets = np.ascontiguousarray(values).view(np.uint8).reshape(*values.shape, values.itemsize)
    if values.dtype.kind == "V" and values.itemsize == 2:
        # NumPy saves bfloat16, the upper half of a float32, as two bytes of no type.
        floats = (octets.view("<u2")[..., 0].astype(np.uint32) << 16).view(np.float32)
        if could_be_floats(floats[np.isfinite(floats)]):
            return floats
    if values.dtype.kind == "V" and values.ndim > 1:
        return octets
    cells = values.ravel().tolist()
    if not all(map(_is_text, cells)):  # with the zeros at the end, which NumPy strips
        cells = [row.tobytes() for row in octets.reshape(-1, values.itemsize)]
    return np.array(_as_text(cells)).reshape(values.shape)


def _from_objects(cells: list[object]) -> Iterator[np.ndarray]:
    def is_list(cell: object) -> bool:
        return isinstance(cell, list | tuple) or bool(getattr(cell, "ndim", 0))

    if not any(map(is_list, cells)):
        yield np.array(_as_text(cells), str)
        return
    rows = [as_array(cell) if is_list(cell) else np.zeros(0) for cell in cells]
    filled = [row for row in rows if row.size] or rows
    if len({(row.shape[1:], row.dtype.kind) for row in filled}) == 1:
        lengths = np.array([len(row) * bool(row.size) for row in rows])
        yield from _typed(padded(np.concatenate(filled), lengths))
    else:
        yield np.array([str(row.tolist()) for row in rows])


def _as_text(cells: Sequence[object]) -> list[str]:
    """Text holds numbers of any length exactly, and bytes as hex."""
    raw = [cell for cell in cells if isinstance(cell, bytes | bytearray)]
    readable = all(map(_is_text, raw))

    def text(cell: object) -> str:
        if isinstance(cell, bytes | bytearray):
            return cell.decode() if readable else f"0x{cell.hex()}" * bool(cell)
        if isinstance(cell, dict):  # printing would cut long arrays
            cell = {key: as_array(value).tolist() for key, value in cell.items()}
        return "" if str(cell) in _NOTHING else str(cell)

    return list(map(text, cells))


def _is_text(content: bytes | bytearray) -> bool:
    with suppress(UnicodeError):
        return content.decode().isprintable()
    return False


def _joined(parts: Sequence[np.ndarray]) -> np.ndarray:
    """As int64 if all are whole, and otherwise as float64, with long integers in two halves."""
    if len(parts) == 1 and parts[0].ndim > 1 and parts[0][0].size != 1:
        return parts[0]
    if len(parts) == 1 and parts[0].dtype.kind in "iu":
        return _side_by_side(parts)
    if all(map(_is_whole, parts)):
        return _side_by_side([part.astype(np.int64) for part in parts])
    halves = []
    for part in parts:
        long = (
            part.dtype.kind in "iu" and np.abs(part.astype(float)).max(initial=0) >= EXACT_IN_FLOAT
        )
        halves += [part >> 32, part & 0xFFFFFFFF] if long else [part]
    return _side_by_side([half.astype(np.float64) for half in halves])


def _is_whole(part: np.ndarray) -> bool:
    if part.dtype.kind != "f":
        return True
    return bool(((part == np.round(part)) & (np.abs(part) < np.float64(EXACT_IN_FLOAT))).all())


def _side_by_side(parts: Sequence[np.ndarray]) -> np.ndarray:
    if len(parts) == 1 and parts[0].ndim > 1:
        return parts[0]
    return np.hstack([part.reshape(len(part), part[0].size) for part in parts])
