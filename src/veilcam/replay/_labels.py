"""The rows of a data set, carried over to the table of its captured clips."""

import csv
import os
from collections.abc import Sequence
from pathlib import Path

from veilcam.core.errors import printable
from veilcam.data import COLUMNS, Dataset, Row, as_text, may_hold_times


def source_of(row: Row, dataset: Dataset) -> str:
    return _relative(str(row.path), dataset)


def delimiter_of(dataset: Dataset) -> str:
    """Other columns are copied as text, so the new table keeps the old one's decimal mark."""
    return ";" if dataset.decimal_marks == "," else ","


def cells_of(row: Row, dataset: Dataset) -> dict[str, str]:
    """Every filled cell. Those that locate the original get the prefix `source_`."""
    assert row.path is not None
    values = {name: getattr(row, name) for name in COLUMNS}
    values["path"] = source_of(row, dataset)
    # Each row gets a file of its own, so a group that was the shared file has to be written out.
    if row.group in (str(row.path), os.path.realpath(row.path)):
        values["group"] = _relative(row.group, dataset)
    cells = {}
    for name, value in values.items():
        if isinstance(value, float):
            value = f"{value:.15g}".replace(".", "," if dataset.decimal_marks == "," else ".")
        if value is not None:
            cells[f"source_{name}" if name in ("path", "start", "end") else name] = value
    # A captured clip starts where its row does, so no time of the original applies to it.
    extra = {f"source_{n}" if may_hold_times(n) else n: cell for n, cell in row.extra.items()}
    return cells | row.attrs | extra


def write_labels(table: Path, rows: Sequence[dict[str, str]], delimiter: str) -> None:
    columns = list({name: None for row in rows for name in row})
    with table.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns, delimiter=delimiter, lineterminator="\n")
        writer.writeheader()
        writer.writerows({name: as_text(cell) for name, cell in row.items()} for row in rows)


def _relative(path: str, dataset: Dataset) -> str:
    folder = dataset.source if dataset.source.is_dir() else dataset.source.parent
    try:
        path = os.path.relpath(path, folder.resolve())
    except ValueError:  # on another drive
        return printable(path)
    return printable(Path(path).as_posix())
