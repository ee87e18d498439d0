"""Features in a text file, converted a block at a time."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np

from veilcam._errors import InputError, warn
from veilcam.data._features_join import join_columns, without_answers
from veilcam.data._features_sheet import Sheet
from veilcam.data._table_numbers import NumberReader, proven_marks, usual_mark
from veilcam.data._tokens import MISSING, is_text, is_word

_BLOCK_CELLS = 200_000
_NOT_WHOLE = re.compile(r"[^\d\s+-]")
_PACKED_LIST = re.compile(r"(\w+\()?[\[(]+\s*[-+.\d].*[\s,].*[\])]", re.DOTALL)
_COUNTER_FROM_ROWS = 10


def read_csv(path: Path, rows: int | None) -> np.ndarray:
    sheet = Sheet(path, rows)
    kept = [
        sheet.columns[i] for i in without_answers(path, [sheet.names[c] for c in sheet.columns])
    ]
    converter = _Converter(sheet, kept)
    values = _stack(list(converter.blocks()))
    texts = _read_texts(sheet, sorted(converter.wordy))
    converter.check_marks()
    if len(kept) > 1 and len(values) >= _COUNTER_FROM_ROWS and _counts_up(values[:, 0]):
        warn(
            f"{path}: its first column counts the rows, which gives sorted labels away. "
            "Remove it unless the system discloses it."
        )
    if not texts:
        return values
    return join_columns(path, [texts.get(c) or ("", values[:, i]) for i, c in enumerate(kept)])


def _stack(blocks: list[np.ndarray]) -> np.ndarray:
    whole = all(block.dtype.kind == "i" for block in blocks)
    return np.concatenate(blocks, dtype=np.int64 if whole else np.float32)


def _counts_up(column: np.ndarray) -> bool:
    return column[0] in (0, 1) and np.array_equal(column, column[0] + np.arange(len(column)))


class _Converter:
    """Cells to numbers. A column with a word in it is only noted, to be read again as text."""

    def __init__(self, sheet: Sheet, columns: list[int]) -> None:
        self.wordy: set[int] = set()
        self._sheet = sheet
        self._columns = columns
        self._proven: set[str] = set()
        self._doubts: dict[tuple[int, str], tuple[int, str]] = {}  # (column, mark): (line, cell)

    def blocks(self) -> Iterator[np.ndarray]:
        records = self._sheet.rows()
        while block := list(islice(records, max(1, _BLOCK_CELLS // len(self._columns)))):
            lines = [line for line, _ in block]
            cells = [row[column] for _, row in block for column in self._columns]
            yield self._convert(lines, cells).reshape(len(block), -1)

    def check_marks(self) -> None:
        numbers = NumberReader((), "".join(self._proven) or usual_mark(self._sheet.delimiter))
        for (column, _), (line, cell) in self._doubts.items():
            if column not in self.wordy:
                _read_number(self._sheet, numbers, line, column, cell)

    def _convert(self, lines: list[int], cells: list[str]) -> np.ndarray:
        width = len(self._columns)
        values = None if self.wordy else _numbers(cells)
        if values is None:
            values = np.zeros((len(lines), width), np.float32)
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
                    if proven_marks([cell.strip()]):
                        self._proven.add(mark)
                        break
                    row, index = divmod(position, len(self._columns))
                    self._doubts.setdefault(
                        (self._columns[index], mark), (lines[row], cell.strip())
                    )


def _numbers(cells: list[str]) -> np.ndarray | None:
    """int64 or float32, or None if a cell is a word."""
    text = "\0".join(cells)
    if "_" in text:  # Python would read 1_2 as 12
        return None
    if "," in text or "\N{MINUS SIGN}" in text:
        cells = [cell.replace(",", ".").replace("\N{MINUS SIGN}", "-") for cell in cells]
    if not _NOT_WHOLE.search("".join(cells)):
        with suppress(ValueError, OverflowError):
            return np.array(cells, np.int64)
    with np.errstate(over="ignore"):
        with suppress(ValueError):
            return np.array(cells, np.float64).astype(np.float32)
        with suppress(ValueError):
            filled = ["nan" if cell.strip().lower() in MISSING else cell for cell in cells]
            return np.array(filled, np.float64).astype(np.float32)
    return None


def _read_texts(sheet: Sheet, columns: list[int]) -> dict[int, tuple[str, np.ndarray]]:
    """For each column, where its first word is and its tokens."""
    if not columns:
        return {}
    lines = []
    cells: dict[int, list[str]] = {column: [] for column in columns}
    spelled: dict[str, str] = {}  # one copy of each token
    for line, row in sheet.rows():
        lines.append(line)
        for column in columns:
            cell = row[column]
            if cell not in spelled:
                spelled[cell] = unicodedata.normalize("NFC", cell.strip())
            cells[column].append(spelled[cell])
    texts = {}
    for column, tokens in cells.items():
        first = next((index for index, cell in enumerate(tokens) if is_word(cell)), 0)
        place = sheet.place(lines[first], column)
        if _PACKED_LIST.fullmatch(tokens[first]):
            raise InputError(
                f"{sheet.path}, {place}: a list is packed into one cell. "
                "Give each value a column, or save as Parquet or .npy."
            )
        if not is_text(tokens):
            _read_number(sheet, NumberReader((), ""), lines[first], column, tokens[first])
        texts[column] = place, np.array(tokens, str)
    return texts


def _read_number(sheet: Sheet, numbers: NumberReader, line: int, column: int, cell: str) -> float:
    try:
        return numbers.read(cell)
    except ValueError as error:
        raise InputError(f"{sheet.path}, {sheet.place(line, column)}: {cell!r} {error}.") from error
