"""The numbers in a column of text: digits, bits, dates, lists, hex, base64, or its spelling."""

import base64
import math
import re
import zlib
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from veilcam.core.errors import InputError
from veilcam.data.features._column import padded
from veilcam.data.features._quantities import microseconds
from veilcam.data.tables._numbers import is_number, plain_number
from veilcam.data.tables._tokens import INFINITE, MAX_CATEGORIES, MISSING

# More digits than a float64 holds.
LONG_NUMBER = re.compile(r"(?<![\d.,])\d{16}|\d{9}[.,]\d{9}")

_BITS = re.compile(r"(0b)?[01]{8,}")
_HEX = re.compile(r"(0x|\\x|#)?[0-9a-f]+(([-: ]|\\x)[0-9a-f]{2,})*", re.IGNORECASE)
_BASE64 = re.compile(r"[\w+/-]{6,}={0,2}", re.ASCII)
_LISTED = re.compile(
    r"(?<![\w.])(?:[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|-?inf(?:inity)?|nan|null|none|true|false)"
    r"(?![\w.])",
    re.IGNORECASE,
)
_WORDS_AS_NUMBERS = {"true": "1", "false": "0"} | dict.fromkeys(MISSING, "nan")
_ELIDED = re.compile(r"[\[(].*[\d.\]],?\s+\.\.\.,?\s+[-\d\[]", re.DOTALL)
_TO_MICROSECONDS = re.compile(r".*?\d:\d\d(:\d\d([.,]\d{1,6})?)?")
_SHORTEST_CODE = 8  # characters; a few values shorter than this are words, such as "face"
_SPELLED_CHARACTERS = _WORD_BINS = 256
_BASE64_ALPHABET = 40


class Decoded(NamedTuple):
    parts: list[np.ndarray]  # each with a row for each cell
    certain: bool  # that the numbers say all that the text does


def decode(cells: Sequence[str]) -> Decoded | None:
    """Return the numbers that a column's distinct cells encode, or None if they are words."""
    filled = [cell for cell in cells if cell.lower() not in MISSING]
    if not filled:
        return None
    cells = [cell if cell.lower() not in MISSING else "" for cell in cells]
    if all(map(_BITS.fullmatch, filled)):
        longest = max(map(len, filled))
        bits = _characters([cell.removeprefix("0b").zfill(longest) for cell in cells]) - ord("0")
        return Decoded([bits], False)
    if all(is_number(cell) or cell.lower() in INFINITE for cell in filled):
        numbers = _numbers(cells)
        rows = {str(row) for row, cell in zip(numbers.tolist(), cells, strict=True) if cell}
        # 007 and 7 are two tokens.
        return Decoded([numbers], numbers.shape[1] == 1) if len(rows) == len(filled) else None
    if len(dates := microseconds(filled)) == len(filled):
        moments = np.array([dates.get(cell, "NaT") for cell in cells], "datetime64[us]")
        rests = list(map(_beside_the_moment, cells))
        varies = len({rest for rest, cell in zip(rests, cells, strict=True) if cell}) > 1
        return Decoded([*from_times(moments), *(spelling(rests) if varies else [])], True)
    if len(filled) > MAX_CATEGORIES or max(map(len, filled)) >= _SHORTEST_CODE:
        for read in (_from_hex, _from_base64):
            if (contents := read(cells, filled)) is not None:
                return Decoded(from_bytes(contents), False)
    return _from_lists(cells, filled)


def is_hex(cells: Sequence[str]) -> bool:
    return all(map(_HEX.fullmatch, cells)) and bool(re.search("[a-fA-FxX]", "".join(cells)))


def spelling(cells: Sequence[str]) -> list[np.ndarray]:
    """Return the characters, words and numbers of text whose encoding is not known."""
    words = np.zeros((len(cells), _WORD_BINS), np.int64)
    for row, cell in enumerate(cells):
        for word in re.findall(r"[^\W_]+", cell):
            words[row, zlib.crc32(word.encode()) % _WORD_BINS] += 1
    return [
        _characters([cell[:_SPELLED_CHARACTERS] for cell in cells]),
        words[:, words.any(0)],
        _number_rows([re.findall(r"-?\d+(?:\.\d+)?", cell) for cell in cells]),
    ]


def from_times(moments: np.ndarray) -> list[np.ndarray]:
    """Return ticks and, of dates, the time of day, which shows a person's routine."""
    ticks = moments.astype(np.int64)
    if moments.dtype.kind == "m":
        return [ticks]
    return [ticks, (moments - moments.astype("datetime64[D]")).astype(np.int64)]


def from_bytes(contents: Sequence[bytes]) -> list[np.ndarray]:
    """Return the bytes and, if they could be a vector of floats, that vector as well."""
    longest = max(map(len, contents))
    joined = b"".join(content.ljust(longest, b"\0") for content in contents)
    octets = np.frombuffer(joined, np.uint8).reshape(len(contents), longest)
    for kind in map(np.dtype, ("<f2", "<f4", "<f8", ">f4", ">f8")):
        if longest % kind.itemsize == 0 and could_be_floats(octets.view(kind)):
            return [octets, octets.view(kind).astype(np.float64)]
    return [octets]


def could_be_floats(values: np.ndarray) -> bool:
    """Other bytes that are read as floats soon give NaN or an absurd exponent."""
    with np.errstate(invalid="ignore"):
        sizes = np.abs(values.astype(np.float64))
    return bool(((sizes == 0) | ((sizes > 1e-18) & (sizes < 1e12))).all())


def _beside_the_moment(date: str) -> str:
    """What a datetime64[us] does not hold: the layout, then any nanoseconds and time zone."""
    end = found.end() if (found := _TO_MICROSECONDS.match(date)) else len(date)
    return re.sub(r"\d+", "0", re.sub(r"[^\W\d]+", "a", date[:end])) + date[end:]


def _characters(cells: Sequence[str]) -> np.ndarray:
    return np.array(cells, str).view(np.int32).reshape(len(cells), -1)


def _floats(cells: Sequence[str]) -> np.ndarray:
    plain = (_WORDS_AS_NUMBERS.get(cell.lower(), cell) for cell in cells)
    return np.array([float(plain_number(cell)) for cell in plain])


def _numbers(cells: Sequence[str]) -> np.ndarray:
    """(cells, k): one column, or several for numbers that no type holds exactly."""
    floats = _floats(cells)
    if not any(map(LONG_NUMBER.search, cells)):
        return floats[:, None]
    exact = [
        Decimal(plain_number(cell) if math.isfinite(number) or cell.isdecimal() else 0)
        for cell, number in zip(cells, floats.tolist(), strict=True)
    ]
    wholes = [int(number) for number in exact]
    if all(cells) and wholes == exact:
        for kind in (np.int64, np.uint64):
            if np.iinfo(kind).min <= min(wholes) and max(wholes) <= np.iinfo(kind).max:
                return np.array(wholes, kind)[:, None]
    shifts = range(0, max(whole.bit_length() for whole in wholes), 32)
    limbs = [[whole >> shift & 0xFFFFFFFF for shift in shifts] for whole in wholes]
    fractions = [float(number - int(number)) for number in exact]
    return np.column_stack([floats, np.array(limbs, float), fractions])


def _number_rows(rows: Sequence[Sequence[str]]) -> np.ndarray:
    cells = [cell for row in rows for cell in row]
    lengths = np.array([len(row) for row in rows])
    if not LONG_NUMBER.search(" ".join(cells)):
        return padded(_floats(cells), lengths)
    columns = padded(np.array(cells, object), lengths).T.tolist()
    # A gap makes `_numbers` split long integers, so that all columns can share one type.
    return np.hstack([_numbers([*(cell or "" for cell in column), ""])[:-1] for column in columns])


def _from_hex(cells: Sequence[str], filled: Sequence[str]) -> list[bytes] | None:
    if not is_hex(filled):
        return None
    digits = [re.sub(r"^0[xX]|\\x|[-:# ]", "", cell) for cell in cells]
    if any(len(cell) % 2 for cell in digits):  # integers, without their leading zeros
        longest = max(map(len, digits))
        digits = [cell.zfill(longest + longest % 2) for cell in digits]
    return list(map(bytes.fromhex, digits))


def _from_base64(cells: Sequence[str], filled: Sequence[str]) -> list[bytes] | None:
    if not all(_BASE64.fullmatch(cell) and len(cell.rstrip("=")) % 4 != 1 for cell in filled):
        return None
    alphabet = set().union(*filled)
    if "=" not in alphabet and len(alphabet) < _BASE64_ALPHABET:
        return None
    # This reader takes + and / as well.
    return [base64.urlsafe_b64decode(cell.rstrip("=") + "==") for cell in cells]


def _from_lists(cells: Sequence[str], filled: Sequence[str]) -> Decoded | None:
    """JSON, or printed lists, arrays and tensors: cells that differ in nothing but numbers."""
    if any(map(_ELIDED.search, filled)):
        raise InputError(
            "holds printed arrays whose middle was cut to '...', so most values are lost. "
            "Give each value a column, or save as .npy or Parquet."
        )
    if any(";" in cell for cell in filled) and not any("." in cell for cell in filled):
        cells = [cell.replace(",", ".") for cell in cells]
    wordings = {
        tuple(dict.fromkeys(re.findall(r"[^\s,;|\[\]()]+", _LISTED.sub("", cell))))
        for cell in cells
        if cell
    }
    if len(wordings) > 1 or not any(map(_LISTED.search, filled)):
        return None
    rows = [_LISTED.findall(cell) for cell in cells]
    numbers = _number_rows(rows)
    if inner := re.match(r"[\w.(]*\[\s*\[([^\[\]]+)\]", filled[0]):
        width = len(_LISTED.findall(inner[1]))
        if width and numbers.shape[1] % width == 0:
            numbers = numbers.reshape(len(cells), -1, width)
    # A mapping whose keys are numbers has no fixed places.
    return Decoded([numbers], not re.search(r"\d['\"]?:", filled[0]))
