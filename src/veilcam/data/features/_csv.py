"""Features in a text file, converted a block at a time."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from veilcam.core.errors import InputError
from veilcam.data.features._column import Column
from veilcam.data.features._csv_layout import CsvLayout
from veilcam.data.features._quantities import microseconds
from veilcam.data.features._text import LONG_NUMBER, is_hex
from veilcam.data.tables._cells import INDEX
from veilcam.data.tables._numbers import NumberReader, plain_number, proven_marks, usual_mark
from veilcam.data.tables._tokens import MISSING, is_text, is_word

_BLOCK_CELLS = 200_000
# Several numbers in one cell, which no thousands separator explains.
_NUMBERS = re.compile(r"[\d.]\s+-?(?!\d{3}\b)\d|[\d.]{4}\s+\d|\d[.,]\d\d?[.,]\d")


def read_csv(path: Path, rows: int | None) -> list[Column]:
    layout = CsvLayout(path, rows)
    converter = _Converter(layout, layout.columns)
    values = np.concatenate(list(converter.blocks()))
    texts = _read_texts(layout, sorted(converter.wordy))
    converter.check_marks()
    return [
        Column(INDEX, cells, "index")
        if column in layout.index_columns
        else Column(layout.names[column], cells)
        for place, column in enumerate(layout.columns)
        for cells in [texts.get(column, values[:, place])]
    ]


class _Converter:
    """Cells to numbers. A column with a word or a long number is noted, to be read as text."""

    def __init__(self, layout: CsvLayout, columns: list[int]) -> None:
        self.wordy: set[int] = set()
        self._layout = layout
        self._columns = columns
        self._proven: set[str] = set()
        self._doubts: dict[tuple[int, str], tuple[int, str]] = {}  # (column, mark): (line, cell)

    def blocks(self) -> Iterator[np.ndarray]:
        records = self._layout.rows()
        while block := list(islice(records, max(1, _BLOCK_CELLS // len(self._columns)))):
            lines = [line for line, _ in block]
            cells = [row[column] for _, row in block for column in self._columns]
            yield self._convert(lines, cells).reshape(len(block), -1)

    def check_marks(self) -> None:
        numbers = NumberReader((), "".join(self._proven) or usual_mark(self._layout.delimiter))
        for (column, _), (line, cell) in self._doubts.items():
            if column not in self.wordy:
                _read_number(self._layout, numbers, line, column, cell)

    def _convert(self, lines: list[int], cells: list[str]) -> np.ndarray:
        width = len(self._columns)
        values = None if self.wordy else _numbers(cells)
        if values is None:
            values = np.zeros((len(lines), width))
            for index, column in enumerate(self._columns):
                numbers = None if column in self.wordy else _numbers(cells[index::width])
                if numbers is None:
                    self.wordy.add(column)
                    cells[index::width] = [""] * len(lines)
                else:
                    values[:, index] = numbers
        self._note_marks(lines, cells)
        return values

    def _note_marks(self, lines: list[int], cells: list[str]) -> None:
        text = "".join(cells)
        for mark in ".,":
            if mark in self._proven or mark not in text:
                continue
            for position, cell in enumerate(cells):
                if mark in cell:
                    if proven_marks([cell]):
                        self._proven.add(mark)
                        break
                    row, index = divmod(position, len(self._columns))
                    self._doubts.setdefault((self._columns[index], mark), (lines[row], cell))


def _numbers(cells: list[str]) -> np.ndarray | None:
    """float64, or None if a cell is a word or has more digits than that holds."""
    text = "\0".join(cells)
    if "_" in text or LONG_NUMBER.search(text):  # Python would read 1_2 as 12
        return None
    if "," in text or "\N{MINUS SIGN}" in text:
        cells = list(map(plain_number, cells))
    with suppress(ValueError):
        return np.array(cells, np.float64)
    with suppress(ValueError):
        return np.array(["nan" if cell.lower() in MISSING else cell for cell in cells], np.float64)
    return None


def _read_texts(layout: CsvLayout, columns: list[int]) -> dict[int, np.ndarray]:
    if not columns:
        return {}
    lines = []
    cells: dict[int, list[str]] = {column: [] for column in columns}
    spelled: dict[str, str] = {}  # one copy of each token
    for line, row in layout.rows():
        lines.append(line)
        for column in columns:
            cell = row[column]
            if cell not in spelled:
                spelled[cell] = unicodedata.normalize("NFC", cell)
            cells[column].append(spelled[cell])
    for column, tokens in cells.items():
        first = next((index for index, cell in enumerate(tokens) if is_word(cell)), None)
        if first is not None and not is_text(tokens) and not _is_code(tokens):
            _read_number(layout, NumberReader((), ""), lines[first], column, tokens[first])
    return {column: np.array(tokens, str) for column, tokens in cells.items()}


def _is_code(cells: list[str]) -> bool:
    """Whether cells that look much like numbers are hex, dates or lists, and so no mistake."""
    filled = list({cell for cell in cells if cell.lower() not in MISSING})
    return (
        (is_hex(filled) and len(set(map(len, filled))) == 1)
        or 2 * sum(bool(_NUMBERS.search(cell)) for cell in filled) > len(filled)
        or len(microseconds(filled)) == len(filled)
    )


def _read_number(
    layout: CsvLayout, numbers: NumberReader, line: int, column: int, cell: str
) -> float:
    try:
        return numbers.read(cell)
    except ValueError as error:
        raise InputError(
            f"{layout.path}, {layout.place(line, column)}: {cell!r} {error}."
        ) from error
