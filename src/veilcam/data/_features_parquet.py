"""Features in a Parquet file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from veilcam._errors import InputError
from veilcam.data._features_join import join_columns, without_answers


def read_parquet(path: Path) -> np.ndarray:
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
            index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        except (pa.ArrowException, OSError, ValueError) as error:
            raise InputError(
                f"{path}: not a whole Parquet file ({error}). Copy it or save it again."
            ) from error
    if not table.num_rows:
        raise InputError(f"{path}: has no rows. Save one for each row of the label table.")
    named = [
        leaf
        for name, column in zip(table.column_names, table.columns, strict=True)
        if name not in index and not name.startswith("__index_level_")
        for leaf in _fields(name, column.combine_chunks())
    ]
    columns = []
    for position in without_answers(path, [name for name, _ in named]):
        name, column = named[position]
        try:
            columns.append((f"column {name!r}", _to_numpy(column)))
        except TypeError as error:
            raise InputError(
                f"{path}, column {name!r}: {error} is neither numbers nor text. "
                "Convert or remove the column."
            ) from error
    return join_columns(path, columns)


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
        return _padded(_to_numpy(column.flatten(), in_list=True), lengths)
    if types.is_struct(kind):
        fields = [_to_numpy(field, in_list) for field in column.flatten()]
        if len({(field.shape, field.dtype.kind == "U") for field in fields}) == 1:
            return np.stack(fields, axis=-1)
    if types.is_string(kind) or types.is_large_string(kind) or str(kind) == "string_view":
        return np.array([text or "" for text in column.to_pylist()], str)
    if types.is_boolean(kind):
        return _to_numpy(column.cast(pa.int8()), in_list)
    if types.is_integer(kind) and (in_list or not column.null_count):
        return column.cast(pa.int64(), safe=False).fill_null(-1).to_numpy()
    numeric = (types.is_integer, types.is_floating, types.is_decimal, types.is_null)
    if any(fits(kind) for fits in numeric):
        return column.cast(pa.float32(), safe=False).to_numpy(zero_copy_only=False)
    raise TypeError(kind)


def _padded(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Cut `values` into rows of `lengths`, and fill each up to the longest."""
    longest = int(lengths.max(initial=0))
    shape = (len(lengths), longest, *values.shape[1:])
    if (lengths == longest).all():
        return values.reshape(shape)
    filler = {"U": "", "i": -1, "f": np.nan}[values.dtype.kind]
    padded = np.full(shape, filler, values.dtype)
    padded[np.arange(longest) < lengths[:, None]] = values
    return padded
