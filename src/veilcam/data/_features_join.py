"""The columns of a feature table, whatever its format, as one array."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from veilcam._errors import InputError, warn
from veilcam.data._table_cells import ATTRIBUTE_PREFIX, column_name
from veilcam.data._tokens import one_hot

_ANSWERS = ("path", "subject", "group")


def is_answer(name: str) -> bool:
    return column_name(name) in _ANSWERS or column_name(name).startswith(ATTRIBUTE_PREFIX)


def without_answers(path: Path, names: Sequence[str]) -> list[int]:
    """The positions of the columns that may count as features."""
    answers = [name for name in names if is_answer(name)]
    if len(answers) == len(names):
        raise InputError(f"{path}: has no columns of features. Name the features, not the labels.")
    if answers:
        warn(
            f"{path}: left out {', '.join(map(repr, answers))}, as labels among the features "
            "would give the answer away. Rename a column to have it audited."
        )
    return [index for index, name in enumerate(names) if not is_answer(name)]


def join_columns(path: Path, columns: Sequence[tuple[str, np.ndarray]]) -> np.ndarray:
    """Join (where it is, values) side by side: as text, int64 or float32, whichever fits all."""
    kinds = {values.dtype.kind for _, values in columns}
    if len(columns) == 1 and columns[0][1].ndim > 1:
        parts = [columns[0][1]]
    else:
        parts = []
        for place, values in columns:
            flat = values.reshape(len(values), -1)
            if values.dtype.kind != "U" or kinds == {"U"}:
                parts.append(flat)
                continue
            try:
                parts += map(one_hot, flat.T)
            except ValueError as error:
                raise InputError(
                    f"{path}, {place}: this column {error} among numbers. "
                    "Remove it, or audit it in a file of its own."
                ) from error
    dtype = str if kinds == {"U"} else np.int64 if kinds <= set("iub") else np.float32
    with np.errstate(over="ignore"):
        return np.concatenate(parts, axis=1, dtype=dtype, casting="unsafe")
