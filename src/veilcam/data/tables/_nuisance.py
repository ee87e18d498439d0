"""Columns of a label table as a matrix of numbers."""

from collections.abc import Sequence

import numpy as np

from veilcam.core.errors import InputError
from veilcam.data.tables._cells import COLUMNS, NUMBER_COLUMNS, Problem, column_name
from veilcam.data.tables._numbers import NumberReader
from veilcam.data.tables._table import Dataset, Row, refuse
from veilcam.data.tables._tokens import MISSING, is_text, one_hot

_FIELDS = tuple(name for name in COLUMNS if name != "path")


def numeric_columns(dataset: Dataset, names: Sequence[str]) -> np.ndarray:
    """The named columns as float64 (rows, k). Text takes a 0/1 column for each of its values."""
    columns = {name: _column(dataset, name) for name in map(column_name, names)}
    texts = (cell for name in columns.keys() - _FIELDS for cell in columns[name] if cell)
    numbers = NumberReader(texts, dataset.decimal_marks)
    problems: list[Problem] = []
    parts: list[np.ndarray] = [np.empty((len(dataset.rows), 0))]
    for name, cells in columns.items():
        empty = [row.line for row, cell in zip(dataset.rows, cells, strict=True) if cell is None]
        if empty:
            problems += [(line, f"{name} is empty; fill it in") for line in empty]
        elif name in NUMBER_COLUMNS:
            parts.append(np.array(cells, float))
        elif name in _FIELDS or is_text(cells) or {cell.lower() for cell in cells} <= MISSING:
            try:
                parts.append(one_hot(np.array(cells)))
            except ValueError as error:
                raise InputError(f"{dataset.source}: {name} {error}. Leave it out.") from error
        else:
            parts.append(np.zeros(len(cells)))
            for index, cell in enumerate(cells):
                try:
                    parts[-1][index] = numbers.read(cell)
                except ValueError as error:
                    problems.append((dataset.rows[index].line, f"{name} {cell!r} {error}"))
    refuse(dataset.source, problems)
    return np.column_stack(parts)


def _column(dataset: Dataset, name: str) -> list:
    cells = [_cell(row, name) for row in dataset.rows]
    if all(cell is None for cell in cells):
        known = [n for n in NUMBER_COLUMNS if any(_cell(r, n) is not None for r in dataset.rows)]
        known += dict.fromkeys(other for row in dataset.rows for other in row.extra)
        choice = f"Choose from {', '.join(known)}, or add it" if known else "Add it"
        raise InputError(f"{dataset.source}: no filled column is named {name!r}. {choice}.")
    return cells


def _cell(row: Row, name: str) -> str | float | None:
    return getattr(row, name) if name in _FIELDS else row.extra.get(name, row.attrs.get(name))
