"""A delimited text file as rows of text cells, for every reader of tables."""

import csv
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from veilcam.core.errors import InputError
from veilcam.core.files import reading

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells

DELIMITERS = ",;\t|"
_SAMPLE_LINES = 40
_SAMPLE_CHARACTERS = 100_000
_LARGEST_CELL = 2**31 - 1
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".numbers")
# With a space, as numpy.savetxt writes it: #N/A and #ff0000 are cells.
_COMMENT = re.compile(r"#(\s|$)")
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d*[.,]?\d+\.?(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
# A number with a decimal comma, in a line that other marks divide.
_DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+\N{MINUS SIGN}]?\d*,\d+([eE][-+]?\d+)?(?![^\s;|])")
_DIVIDING_TAB = re.compile(r'^[^"]*[^\s,;|"] *\t[ \t]*[^\s,;|]')  # neither quoted nor padding


class TableFile:
    """A UTF-8 file whose cells are separated by commas, semicolons, tabs, bars or spaces.

    Each pass over it reads the file afresh, so its text is never all in memory. A pass yields
    every row, titles and header included, with its cells stripped. An empty line has no cells.

    Args:
        path: The file.
        comments: Whether lines that start with "# " are read as empty.
        header_score: Counts the known column names in a line, for a table that must have
            some. The delimiter is then taken from the line with the most.
        delimiter: The delimiter, where the caller knows it.

    Attributes:
        delimiter: " " stands for any run of spaces. A table of one column has ",".
    """

    def __init__(
        self,
        path: Path,
        *,
        comments: bool = False,
        header_score: Callable[[str], int] | None = None,
        delimiter: str | None = None,
    ) -> None:
        self.path = path
        self._comments = comments
        self.delimiter = delimiter or self._detect(header_score)

    def __iter__(self) -> Iterator[Record]:
        lines = self._uncommented()
        if self.delimiter == " ":
            lines = (line.strip() for line in lines)
        # A cell may hold a whole vector as JSON.
        csv.field_size_limit(_LARGEST_CELL)
        # Strict, or a quote left open would swallow the rows after it.
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield line, [cell.strip() for cell in cells]
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {line}: a quoted cell is not closed properly ({error}). "
                "End it with a quote, and double any quote inside it."
            ) from error

    def _uncommented(self) -> Iterator[str]:
        lines = read_lines(self.path)
        return ("" if _COMMENT.match(line) else line for line in lines) if self._comments else lines

    def _detect(self, header_score: Callable[[str], int] | None) -> str:
        from clevercsv import Detector  # slow to import

        sample: list[str] = []
        for line in islice(filter(str.strip, self._uncommented()), _SAMPLE_LINES):
            sample.append(line.strip(" \r\n"))
            if len(sample) > 2 and sum(map(len, sample)) > _SAMPLE_CHARACTERS:
                break
        if not sample:
            return ","
        if header_score:
            sample = [max(sample, key=header_score)]
        sample = [_without_decimal_commas(line) for line in sample]
        candidates = _candidates(sample)
        dialect = Detector().detect("\n".join(sample), candidates) if candidates[1:] else None
        return (dialect and dialect.delimiter) or candidates[0]


def _without_decimal_commas(line: str) -> str:
    # Alone on its line, 1,5 may be two cells.
    return line if _NUMBER.fullmatch(line) else _DECIMAL_COMMA.sub("0", line)


def _candidates(lines: list[str]) -> list[str]:
    """The marks that most lines hold. Without any, spaces divide numbers but not words."""
    # Last line first: of two marks in equally many lines, the one that only a title lacks wins.
    held = {mark: [mark in line for line in reversed(lines)] for mark in DELIMITERS}
    best = max(held.values(), key=lambda found: (sum(found), found))
    if 2 * sum(best) >= len(lines):
        marks = [mark for mark in DELIMITERS if held[mark] == best]
        return ["\t"] if "\t" in marks and _DIVIDING_TAB.search(lines[-1]) else marks
    words = lines[-1].split()
    numbers = sum(bool(_NUMBER.fullmatch(word)) for word in words)
    return [" " if 2 * numbers >= len(words) > 1 else ","]


def read_lines(path: Path) -> Iterator[str]:
    """Yield the lines of a UTF-8 file, with their line ends.

    Args:
        path: The file. A workbook, or text in another encoding, is refused.
    """
    if path.suffix.lower() in _WORKBOOKS:
        raise InputError(
            f"{path}: is a spreadsheet workbook, which veilcam does not read. "
            "Save the sheet as CSV UTF-8."
        )
    not_text = InputError(f"{path}: not UTF-8 text. Save the table as CSV UTF-8.")
    try:
        with reading(path), path.open(encoding="utf-8-sig", newline="") as stream:
            first = stream.readline()
            if "\0" in first:
                raise not_text
            yield from filter(None, [first])
            yield from stream
    except UnicodeError as error:
        raise not_text from error


def ragged(found: int, expected: int, delimiter: str, norm: str = "the header has") -> str:
    """Describe a row with the wrong number of cells, and the fix.

    Args:
        found: The row's number of cells.
        expected: The right number.
        delimiter: The table's delimiter.
        norm: What has the right number, with its verb.
    """
    fix = (
        f"put quotes around a cell that holds {delimiter!r}"
        if found > expected
        else "add the missing ones, even if empty, or remove the line"
    )
    return f"{found} cell{'s' * (found != 1)} where {norm} {expected}; {fix}"
