"""Features in a Parquet file or an Arrow table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import numpy as np

from veilcam.core.errors import InputError
from veilcam.data.features._column import Column, padded
from veilcam.data.tables._cells import INDEX


def read_parquet(path: Path) -> list[Column]:
    try:
        import pyarrow as pa
        from pyarrow import parquet
    except ImportError as error:
        raise InputError(
            f"{path}: Parquet needs pyarrow. Install the parquet extra, or: pip install pyarrow."
        ) from error
    with path.open("rb") as stream:
        try:
            table = parquet.ParquetFile(stream).read()
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"{path}: not a whole Parquet file ({error}). Copy it or save it again."
            ) from error
    if not table.num_rows:
        raise InputError(f"{path}: has no rows. Save one for each row of the label table.")
    return arrow_columns(table)


def arrow_columns(table: Any) -> list[Column]:
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    # pandas stores a range as its ends alone.
    ranges = [
        (level["name"] or INDEX, np.arange(level["start"], level["stop"], level["step"]))
        for level in index
        if isinstance(level, dict)
    ]
    columns = [Column(name, rows, "index") for name, rows in ranges if len(rows) == table.num_rows]
    for title, chunked in zip(table.column_names, table.columns, strict=True):
        unnamed = title.startswith("__index_level_")
        for name, field in _fields(INDEX if unnamed else title, chunked.combine_chunks()):
            kind: Literal["index", "column"] = "index" if unnamed or title in index else "column"
            columns.append(Column(name, _to_numpy(field), kind))
    return columns


def _fields(name: str, column: Any) -> Iterator[tuple[str, Any]]:
    """The column itself, or each field of a struct."""
    from pyarrow import types

    if types.is_struct(column.type):
        for field, values in zip(column.type, column.flatten(), strict=True):
            yield from _fields(field.name, values)
    else:
        yield name, column


def _to_numpy(column: Any, in_list: bool = False) -> np.ndarray:
    import pyarrow as pa

    kind, types = column.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _to_numpy(column.storage, in_list)
    if types.is_dictionary(kind):
        return _to_numpy(column.dictionary_decode(), in_list)
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        from pyarrow import compute

        lengths = compute.list_value_length(column).fill_null(0).to_numpy()
        return padded(_to_numpy(column.flatten(), in_list=True), lengths)
    if types.is_struct(kind):
        fields = [_to_numpy(field, in_list) for field in column.flatten()]
        if len({(field.shape, field.dtype) for field in fields}) == 1:
            return np.stack(fields, axis=-1)
    if types.is_string(kind) or types.is_large_string(kind) or str(kind) == "string_view":
        return np.array([text or "" for text in column.to_pylist()], str)
    if types.is_boolean(kind):
        return _to_numpy(column.cast(pa.int8()), in_list)
    if types.is_integer(kind) and not column.null_count:
        return np.asarray(column.to_numpy())
    if types.is_integer(kind) and in_list:
        return np.asarray(column.cast(pa.int64(), safe=False).fill_null(-1).to_numpy())
    if types.is_floating(kind) or types.is_timestamp(kind) or types.is_duration(kind):
        return np.asarray(column.to_numpy(zero_copy_only=False))
    # Bytes, dates, decimals, maps and integers with gaps stay exact as Python objects.
    return np.fromiter(column.to_pylist(), object, len(column))
