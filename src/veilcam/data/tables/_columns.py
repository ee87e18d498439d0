"""Arrays or a data frame in place of a label table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from veilcam.core.errors import InputError
from veilcam.data.tables._cells import (
    ATTRIBUTE_PREFIX,
    COLUMNS,
    MAX_ROWS,
    NUMBER_COLUMNS,
    cell_text,
    column_name,
    header_score,
    unnamed,
)
from veilcam.data.tables._column_roles import role_of
from veilcam.data.tables._table import Dataset, RowParser, finish

_SOURCE = Path("labels")


def rows_from_columns(columns: Mapping[str, ArrayLike]) -> Dataset:
    """Read columns as a table's would be. None and NaN are empty; paths start from the cwd.

    >>> rows = rows_from_columns({"subject": [7, None], "group": ["a", "b"]}).rows
    >>> [(row.subject, row.group) for row in rows]
    [('7', 'a'), (None, 'b')]
    """
    arrays: dict[str, np.ndarray] = {}
    for position, (key, values) in enumerate([*_index_of(columns), *columns.items()]):
        name = column_name(str(key)) or unnamed(position, list(arrays))
        if name in arrays:
            raise InputError(f"{_SOURCE}: more than one column is named {name!r}. Keep one.")
        arrays[name] = _as_array(name, values)
    if not header_score(arrays):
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
    parser = RowParser(_SOURCE, range(1, count + 1), cells, ".")
    dataset = Dataset(_SOURCE, _SOURCE.name, parser.parse(Path()), parser.numbers.marks)
    return finish(dataset, parser.problems, unit="row")


def _index_of(columns: Any) -> list[tuple[str, ArrayLike]]:
    """A data frame's index holds columns too, as after `set_index("subject")`."""
    index = getattr(columns, "index", None)
    if index is None or not hasattr(index, "names"):
        return []
    levels = [(name or "", index.get_level_values(i)) for i, name in enumerate(index.names)]
    # An unnamed index that is left over from filtering or joining frames only numbers the rows.
    return [
        (name, values)
        for name, values in levels
        if name not in columns and (name or values.dtype.kind not in "iu" or values.is_unique)
    ]


def _as_array(name: str, values: ArrayLike) -> np.ndarray:
    # A list stays objects, or NumPy would spell a NaN among strings as "nan".
    # So do pandas' own types, or a gap would turn long ids into floats.
    is_typed = hasattr(values, "dtype") and not hasattr(values.dtype, "na_value")
    array = np.asanyarray(values, dtype=None if is_typed else object)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{_SOURCE}: {name} has shape {array.shape}. Give one value a row.")
    return array


def _cells(name: str, array: np.ndarray) -> list[Any]:
    if array.dtype.kind in "iuf" and name in NUMBER_COLUMNS:
        return [value if value == value else None for value in array.astype(float).tolist()]
    if array.dtype.kind == "m" and name in NUMBER_COLUMNS:
        return _cells(name, array / np.timedelta64(1, "s"))
    if array.dtype.kind in "fO" and role_of(name) in ("subject", "group"):
        exact = 2 ** (np.finfo(array.dtype if array.dtype.kind == "f" else float).nmant + 1)
        # A larger float has lost digits, which the table's reader tells from this notation.
        return [
            f"{value:.2E}" if isinstance(value, float) and abs(value) > exact else _text(value)
            for value in array.tolist()
        ]
    if array.dtype.kind in "iub":
        return [None if value is None else str(value) for value in array.tolist()]
    # `tolist` would turn dates into counts of nanoseconds.
    return list(map(_text, array if array.dtype.kind in "mM" else array.tolist()))


def _text(value: Any) -> str | None:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return cell_text(value.strip()) or None
    # One gap turns a column of whole numbers into floats, yet 7.0 is still the person 7.
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    text = str(value)
    return None if text in ("None", "nan", "NaT", "<NA>") else text
