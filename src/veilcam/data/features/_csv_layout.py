"""The shape of a text file of features: its header and which lines are rows."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from statistics import multimode

from veilcam.core.errors import InputError, warn
from veilcam.core.table_file import Record, TableFile, ragged, read_lines
from veilcam.data.features._column import is_answer
from veilcam.data.tables._cells import MAX_ROWS, column_name, is_unnamed
from veilcam.data.tables._numbers import is_number
from veilcam.data.tables._tokens import is_text, is_word

_HEAD_LINES = 60


class CsvLayout:
    """Reads the file afresh on each pass, so that its text is never all in memory."""

    def __init__(self, path: Path, rows: int | None) -> None:
        self.path = path
        self._table = TableFile(path, comments=True)
        head = self._head()
        if self._table.delimiter == "," and _is_one_column_of_decimals(head):
            self._table = TableFile(path, comments=True, delimiter=";")
            head = self._head()
        self.delimiter = self._table.delimiter
        if not head:
            raise self._no_rows()
        self._width = max(multimode(len(cells) for _, cells in head))
        while len(head) > 1 and _is_title(head[0][1], self._width):
            del head[0]
        self._first_line, first = head[0]
        count, gaps, unused = self._survey()
        header = _looks_like_header(first, [cells for _, cells in head[1:]])
        if header is None:
            header = self._settle(head, rows, count, gaps)
        if count == header:
            raise self._no_rows()
        self._first_line += header
        self._keep_gaps = self._gaps_count(gaps, None if rows is None else rows - count + header)
        names = first if header else self._commented_names()
        self.names = [name.strip().lstrip("# ") for name in names] or [""] * self._width
        # pandas leaves its index unnamed, and a trailing delimiter leaves an empty column.
        self.columns = [
            index for index, name in enumerate(self.names) if name or index not in unused
        ]
        self.index_columns = {
            index
            for index, name in enumerate(self.names)
            if is_unnamed(column_name(name)) or (header and index == 0 and not name)
        }

    def rows(self) -> Iterator[Record]:
        for line, cells in self._body():
            if any(cells):
                yield line, cells
            elif self._keep_gaps:
                yield line, [""] * self._width

    def place(self, line: int, column: int) -> str:
        name = f" ({self.names[column]!r})" if self.names[column] else ""
        return f"line {line}, column {column + 1}{name}"

    def _head(self) -> list[Record]:
        return list(islice((record for record in self._table if any(record[1])), _HEAD_LINES))

    def _body(self) -> Iterator[Record]:
        """The filled records, and the empty ones that may be rows of empty cells."""
        blank: list[Record] = []
        for line, cells in self._table:
            if line < self._first_line:
                continue
            if len(cells) == self._width or any(cells):
                yield from blank
                blank.clear()
                yield line, cells
            elif self._width == 1:  # here a spreadsheet saves an empty cell as a blank line
                blank.append((line, cells))

    def _survey(self) -> tuple[int, int, set[int]]:
        """The number of filled rows and of empty ones, and the columns that nothing is in."""
        count = gaps = 0
        unused = set(range(self._width))
        for line, cells in self._body():
            if not any(cells):
                gaps += 1
                continue
            if len(cells) < self._width or any(cells[self._width :]):
                cause = ragged(len(cells), self._width, self.delimiter, "most rows have")
                raise InputError(f"{self.path}, line {line}: {cause}.")
            unused = {index for index in unused if not cells[index]}
            count += 1
            if count > MAX_ROWS + 1:
                raise InputError(f"{self.path}: over the limit of {MAX_ROWS:,} rows. Split it.")
        return count, gaps, unused

    def _settle(self, head: list[Record], rows: int | None, count: int, gaps: int) -> bool:
        """Whether a first line that could be either is a header."""
        fits = [
            header for header in (False, True) if rows in (count - header, count - header + gaps)
        ]
        if len(fits) == 1:
            return fits[0]
        (line, first), *body = head
        if any(map(is_word, first)):
            recurs = any(a == b for _, cells in body for a, b in zip(first, cells, strict=False))
            header = bool(body) and not recurs and len(set(first)) == len(first)
        else:
            header = len(first) > 2 or not all(_is_whole(c) for _, cells in body for c in cells)
        warn(
            f"line {line} could be a header or a row, and is taken as a "
            f"{'header' if header else 'row'}. Check that the file has one row for each label.",
            about=self.path,
        )
        return header

    def _gaps_count(self, gaps: int, wanted: int | None) -> bool:
        if wanted is not None:
            return wanted == gaps
        if gaps and self._width > 1:
            warn(f"{gaps} empty rows are skipped. Write NaN in any that count.", about=self.path)
        return self._width == 1

    def _commented_names(self) -> list[str]:
        above = islice(read_lines(self.path), self._first_line - 1)
        for line in reversed([line[1:] for line in above if line.startswith("#")]):
            for names in (line.split(self.delimiter), re.findall(r"[^\s,;]+", line)):
                if len(names) == self._width and names[0].strip():
                    return names
        return []

    def _no_rows(self) -> InputError:
        return InputError(f"{self.path}: has no rows. Save one for each row of the label table.")


def _is_whole(cell: str) -> bool:
    return cell.lstrip("+-").isdecimal()


def _is_one_column_of_decimals(head: list[Record]) -> bool:
    """`0,25` is two whole numbers, unless a line has no comma or a leading zero after it."""
    lines = [",".join(cells) for _, cells in head]
    if not lines or ("," in lines[0] and not re.fullmatch(r"\S+,\d{1,20}(e.*)?", lines[0], re.I)):
        return False  # a header of two names, or more digits than a decimal has
    return all(is_number(line) and "." not in line for line in lines[1:]) and any(
        "," not in line or re.search(r",0\d", line) for line in lines
    )


def _is_title(cells: list[str], width: int) -> bool:
    if any(map(is_answer, cells)) or not is_text(cells):
        return False
    return len(cells) < width or (width > 2 and not any(cells[1:]))


def _looks_like_header(first: list[str], body: list[list[str]]) -> bool | None:
    """None where only the number of rows can tell."""
    if any(map(is_answer, first)):
        return True
    numbers = [cell for cell in first if is_number(cell)]
    # pandas numbers the columns that have no names.
    counts_up = numbers == [str(index) for index in range(len(numbers))]
    columns = list(map(list, zip(*body, strict=False)))
    over_numbers = [
        cell
        for cell, column in zip(first, columns, strict=False)
        if any(map(is_number, column)) and not is_text(column)
    ]
    words = sum(map(is_word, over_numbers))
    if words:
        if counts_up or 2 * words > len(over_numbers):
            return True
        return None if all(map(_is_whole, numbers)) else False
    if not numbers:
        return None if is_text(first) and not any(over_numbers) else False
    if not counts_up:
        return False
    if any(is_number(c) and is_text(column) for c, column in zip(first, columns, strict=False)):
        return True
    if not first[0] and len(body) > 1 and all(columns[0]):
        return True
    if len(numbers) > 2 and any(is_number(c) and not _is_whole(c) for row in body for c in row):
        return True
    return None if len(numbers) == sum(map(bool, first)) else False
