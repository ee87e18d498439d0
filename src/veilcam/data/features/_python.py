"""Features that are already in memory: arrays, tensors, lists and data frames."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from veilcam.data.features._column import EXACT_IN_FLOAT, Column, Surfaces
from veilcam.data.features._parquet import arrow_columns
from veilcam.data.tables._cells import INDEX


def surfaces_of(given: Any) -> Surfaces:
    """Return the columns of each surface, with no value rounded.

    Args:
        given: An array, a tensor, a list or a data frame; or a mapping of names to those.
    """
    named = given if isinstance(given, Mapping) else {"features": given}
    return {str(name): columns_of(str(name), values) for name, values in named.items()}


def columns_of(name: str, given: Any) -> list[Column]:
    if hasattr(given, "column_names"):
        return arrow_columns(given)
    if hasattr(given, "to_arrow") and hasattr(given, "columns"):
        return arrow_columns(given.to_arrow())
    if hasattr(given, "iloc"):
        if given.ndim == 1:
            return [*index_of(given), Column(name, _from_pandas(given), "array")]
        columns = [Column(str(title), _from_pandas(series)) for title, series in given.items()]
        return [*index_of(given), *columns]
    values = as_array(given)
    if values.dtype.names:
        return [Column(field, values[field]) for field in values.dtype.names]
    return [Column(name, values, "array")]


def index_of(frame: Any) -> list[Column]:
    """Return each level of the index of a pandas object; of anything else, nothing."""
    if not hasattr(frame, "iloc"):
        return []
    return [
        Column(str(name or INDEX), _from_pandas(frame.index.get_level_values(level)), "index")
        for level, name in enumerate(frame.index.names)
    ]


def as_array(given: Any) -> np.ndarray:
    if hasattr(given, "detach"):
        tensor = given.detach().cpu().to_dense()
        narrow = tensor.is_floating_point() and tensor.element_size() < 4
        return np.asarray((tensor.float() if narrow else tensor).numpy())
    if not isinstance(given, list | tuple):
        return np.asanyarray(given)
    rows = [as_array(row) if hasattr(row, "detach") else row for row in given]
    try:
        values = np.asarray(rows)
    except ValueError:  # rows of different lengths
        return np.fromiter(rows, object, len(rows))
    # NumPy rounds large integers that stand beside floats.
    rounded = values.dtype.kind == "f" and (np.abs(values) >= np.float64(EXACT_IN_FLOAT)).any()
    return np.array(rows, object) if rounded or values.dtype.kind == "S" else values


def _from_pandas(series: Any) -> np.ndarray:
    # pandas would turn integers with gaps into floats.
    plain = isinstance(series.dtype, np.dtype)
    return np.asarray(series.to_numpy() if plain else series.astype(object).to_numpy())
