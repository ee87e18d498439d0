"""A label table's header, and its rows of text, as spreadsheets save them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from veilcam.core.errors import InputError
from veilcam.core.table_file import DELIMITERS, Record, TableFile, ragged, read_lines
from veilcam.data.tables._column_roles import role_of
from veilcam.data.tables._spelling import visible

NUMBER_COLUMNS = ("start", "end", "yaw", "pitch", "time")
COLUMNS = ("path", "label", "subject", "group", *NUMBER_COLUMNS, "recording", "camera", "split")
ATTRIBUTE_PREFIX = "attr_"
INDEX = "index"  # the name given to a data frame's index that has none

MAX_ROWS = 2_000_000
MAX_BYTES = 1_000_000_000
_HEADER_WITHIN_LINES = 20
_UNNAMED = re.compile(r"unnamed:_\d+(\.\d+)?")  # as pandas calls them
_FILE_NAME = re.compile(r".+\.[a-z][a-z0-9]{1,3}", re.IGNORECASE)

# A fault of one row: its line and the cause.
Problem = tuple[int, str]


@dataclass(frozen=True)
class Cells:
    columns: list[str]
    delimiter: str
    rows: list[tuple[int, dict[str, str]]]  # the line, and its cells that are not empty
    problems: list[Problem]


def read_cells(path: Path) -> Cells:
    _check_size(path)
    file = TableFile(path, header_score=_line_score)
    records = iter(file)
    head = list(islice(records, _HEADER_WITHIN_LINES))
    index = _find_header(path, head)
    header = [column_name(cell) for cell in head[index][1]]
    repeated = [name for name, count in Counter(header).items() if name and count > 1]
    if repeated:
        raise InputError(
            f"{path}, line {head[index][0]}: more than one column is named "
            f"{', '.join(map(repr, repeated))}. Rename or remove the others."
        )
    needed = max(position for position, name in enumerate(header, 1) if name)
    columns = [name or unnamed(position, header) for position, name in enumerate(header)]
    table = Cells(columns, file.delimiter, [], [])
    for line, record in chain(head[index + 1 :], records):
        cells = list(map(cell_text, record))
        # In a table of one column, "" is how an empty cell is told from an empty line.
        if not any(cells) and not (len(header) == 1 and record == [""]):
            continue
        if len(cells) < needed or any(cells[len(header) :]):
            table.problems.append((line, ragged(len(cells), needed, file.delimiter)))
        elif column_name(cells[0]) != header[0] or list(map(column_name, cells)) != header:
            named = {name: cell for name, cell in zip(columns, cells, strict=False) if cell}
            table.rows.append((line, named))
    for line, cells in head[:index]:
        if _is_row(cells, table):
            table.problems.append((line, "is a row above the header; move it below, or remove it"))
    return table


def _check_size(path: Path) -> None:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_BYTES:,} bytes. Split the table.")
    if any(islice(read_lines(path), MAX_ROWS + _HEADER_WITHIN_LINES, None)):
        raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows. Split the table.")


def read_text(path: Path) -> str:
    _check_size(path)
    return unicodedata.normalize("NFC", "".join(read_lines(path)))


def cell_text(cell: str) -> str:
    """Return a cell with one spelling of each accent, or "" if nothing in it is visible."""
    if cell.isascii():
        return cell
    return unicodedata.normalize("NFC", cell) if visible(cell) else ""


def has_header(path: Path) -> bool:
    return any(map(_line_score, islice(read_lines(path), _HEADER_WITHIN_LINES)))


def _find_header(path: Path, head: Sequence[Record]) -> int:
    """The record with the most known column names; those above it are titles."""
    scores = [header_score(cells) for _, cells in head]
    if not any(scores):
        raise InputError(
            f"{path}: no header row found. Save the table as CSV UTF-8, with a first row that "
            f"names its columns ({', '.join(COLUMNS)}, {ATTRIBUTE_PREFIX}...)."
        )
    return scores.index(max(scores))


def _line_score(line: str) -> int:
    return header_score(re.split(f"[{DELIMITERS}]", line.replace('"', "")))


def header_score(cells: Iterable[str]) -> int:
    """Count two for each of veilcam's column names, and one for each that may stand for one."""
    return sum(
        2 if name in COLUMNS or name.startswith(ATTRIBUTE_PREFIX) else bool(role_of(name))
        for name in set(map(column_name, cells))
    )


def _is_row(cells: list[str], table: Cells) -> bool:
    """Whether a line above the header is no title, as happens when a sort includes the header."""
    named = {name: cell for name, cell in zip(table.columns, cells, strict=False) if cell}
    if len(cells) != len(table.columns) or len(named) < 2:
        return False
    return bool(_FILE_NAME.fullmatch(named.get("path", ""))) or any(
        not named.items().isdisjoint(row.items())
        for _, row in table.rows
        if row.keys() == named.keys()
    )


def column_name(cell: str) -> str:
    return visible(cell).lower().replace(" ", "_")


def unnamed(position: int, taken: Sequence[str]) -> str:
    """Return a name for a column that has none."""
    name = f"unnamed:_{position}"
    return f"{name}.0" if name in taken else name


def is_unnamed(name: str) -> bool:
    return bool(_UNNAMED.fullmatch(name))
