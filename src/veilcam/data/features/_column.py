"""Features before they are joined to labels and turned into numbers."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from veilcam.data.tables._cells import ATTRIBUTE_PREFIX, column_name

EXACT_IN_FLOAT = 2**53
_ANSWERS = ("path", "subject", "group")


@dataclass(frozen=True)
class Column:
    name: str
    values: np.ndarray  # rows first, of any type
    # An array is a whole surface; a column and a data frame's index are parts of a table.
    kind: Literal["array", "column", "index"] = "column"


Surfaces = dict[str, list[Column]]


def is_answer(name: str) -> bool:
    """Whether a column of this name is a label, which would give the answer away."""
    return column_name(name) in _ANSWERS or column_name(name).startswith(ATTRIBUTE_PREFIX)


def padded(values: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Cut `values` into rows of `lengths`, and fill each up to the longest."""
    longest = int(lengths.max(initial=0))
    shape = (len(lengths), longest, *values.shape[1:])
    if (lengths == longest).all():
        return values.reshape(shape)
    if values.dtype.kind in "bu":
        values = values.astype(np.int64)
    filler = {"U": "", "i": -1, "f": np.nan, "c": np.nan, "S": b""}.get(values.dtype.kind)
    rows = np.full(shape, filler, values.dtype)
    rows[np.arange(longest) < lengths[:, None]] = values
    return rows
