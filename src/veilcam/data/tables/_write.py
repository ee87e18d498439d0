"""Rows as a label table that reads back the same."""

import csv
import io
import os
from pathlib import Path

from veilcam.core.errors import InputError, printable
from veilcam.data.tables._cells import COLUMNS
from veilcam.data.tables._table import Dataset, Row

_FORMULA_STARTS = ("=", "+", "-", "@")


def table_text(dataset: Dataset, table: Path) -> str:
    """CSV with the columns that are filled, and paths relative to `table`."""
    if any(row.sample for row in dataset.rows):
        raise InputError(
            f"{dataset.source}: its rows lie inside .mat files, which a table cannot name. "
            "Leave out --table."
        )
    folder = table.parent.resolve()
    records = [_cells(row, folder) for row in dataset.rows]
    paths = dict.fromkeys(str(record["path"]) for record in records)
    odd = [path for path in paths if printable(path) != path.strip() or "\\" in path]
    if odd:
        raise InputError(
            f"{table}: a table cannot spell names that are not UTF-8, hold a backslash, or start "
            "or end in a space. Rename:" + "".join(f"\n  {printable(path)}" for path in odd)
        )
    filled = dict.fromkeys(name for record in records for name in record)
    columns = [name for name in dict.fromkeys([*COLUMNS, *filled]) if name in filled]
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(as_text, columns))
    writer.writerows([as_text(record.get(name, "")) for name in columns] for record in records)
    return text.getvalue()


def _cells(row: Row, folder: Path) -> dict[str, str | float]:
    assert row.path is not None
    cells = {name: getattr(row, name) for name in COLUMNS}
    cells["path"] = Path(os.path.relpath(row.path, folder)).as_posix()
    # The default group is the file's absolute path, which would not survive a move.
    if row.group in (str(row.path), os.path.realpath(row.path)):
        del cells["group"]
    return {name: cell for name, cell in cells.items() if cell is not None} | row.attrs | row.extra


def as_text(cell: str | float) -> str | float:
    # After a space, spreadsheets see no formula; the reader strips the space again.
    return f" {cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
