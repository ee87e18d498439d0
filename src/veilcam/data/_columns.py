"""Arrays or a data frame in place of a label table."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from veilcam._errors import InputError
from veilcam.data._table import Dataset, RowParser, finish
from veilcam.data._table_cells import (
    ATTRIBUTE_PREFIX,
    COLUMNS,
    MAX_ROWS,
    NUMBER_COLUMNS,
    column_name,
)

_SOURCE = Path("labels")


def rows_from_columns(columns: Mapping[str, ArrayLike]) -> Dataset:
    """Read columns as a table's would be. None and NaN are empty; paths start from the cwd.

    >>> rows = rows_from_columns({"subject": [7, None], "group": ["a", "b"]}).rows
    >>> [(row.subject, row.group) for row in rows]
    [('7', 'a'), (None, 'b')]
    """
    arrays: dict[str, np.ndarray] = {}
    for key, values in columns.items():
        name = column_name(str(key))
        if name in arrays:
            raise InputError(f"{_SOURCE}: more than one column is named {name!r}. Keep one.")
        if name:
            arrays[name] = _as_array(name, values)
    if not any(name in COLUMNS or name.startswith(ATTRIBUTE_PREFIX) for name in arrays):
        raise InputError(
            f"{_SOURCE}: no column has a known name. "
            f"Use some of {', '.join(COLUMNS)}, {ATTRIBUTE_PREFIX}..."
        )
    count, *others = {len(array) for array in arrays.values()}
    if others:
        lengths = ", ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise InputError(f"{_SOURCE}: columns differ in length ({lengths}). Give one value a row.")
    if not 0 < count <= MAX_ROWS:
        raise InputError(f"{_SOURCE}: has {count:,} rows. Give 1 to {MAX_ROWS:,}.")
    cells = {name: _cells(name, array) for name, array in arrays.items()}
    parser = RowParser(range(1, count + 1), cells, ".")
    dataset = Dataset(_SOURCE, _SOURCE.name, parser.parse(Path()), parser.numbers.marks)
    return finish(dataset, parser.problems, unit="row")


def _as_array(name: str, values: ArrayLike) -> np.ndarray:
    # A list stays objects, or NumPy would spell a NaN among strings as "nan".
    array = np.asanyarray(values, dtype=None if hasattr(values, "dtype") else object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{_SOURCE}: {name} has shape {array.shape}. Give one value a row.")
    return array


def _cells(name: str, array: np.ndarray) -> list[Any]:
    if array.dtype.kind in "iuf" and name in NUMBER_COLUMNS:
        return [value if value == value else None for value in array.astype(float).tolist()]
    if array.dtype.kind in "iub":
        return [None if value is None else str(value) for value in array.tolist()]
    # `tolist` would turn dates into counts of nanoseconds.
    return list(map(_text, array if array.dtype.kind in "mM" else array.tolist()))


def _text(value: Any) -> str | None:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip() or None
    # One gap turns a column of whole numbers into floats, yet 7.0 is still the person 7.
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    text = str(value)
    return None if text in ("None", "nan", "NaT", "<NA>") else text
