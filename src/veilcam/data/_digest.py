"""Digests of data that depend on its content, and not on where it lies."""

import hashlib
from collections.abc import Iterable
from dataclasses import fields

import numpy as np

from veilcam.core.keys import file_digest
from veilcam.data.tables._table import Dataset, Row
from veilcam.media import sidecar_path, visible_entries

_CELLS = [field.name for field in fields(Row) if field.name not in ("line", "path")]
_NUMBERED = ("group", "recording")  # by default these are a file's name


def recording_digests(row: Row) -> dict[str, str]:
    """Return the SHA-256 of each file of a row's recording, by path: frames, and any sidecar."""
    assert row.path is not None
    files = visible_entries(row.path) if row.path.is_dir() else [row.path]
    present = (file for file in (*files, sidecar_path(row.path)) if file.is_file())
    return {str(file): file_digest(file) for file in present}


def data_digest(dataset: Dataset, arrays: Iterable[np.ndarray] | None = None) -> str:
    """Return the SHA-256 of the labels and of what they label.

    Args:
        dataset: The rows, whose order counts.
        arrays: Features, if those are the data. By default it is the rows' recordings.
    """
    digest = hashlib.sha256()
    numbers: dict[str, dict[object, int]] = {name: {} for name in _NUMBERED}
    for row in dataset.rows:
        cells = {name: getattr(row, name) for name in _CELLS}
        for name, seen in numbers.items():
            cells[name] = seen.setdefault(cells[name], len(seen))
        content = list(recording_digests(row).values()) if arrays is None else []
        digest.update(ascii([cells, content]).encode())
    for array in arrays or ():
        digest.update(ascii([array.dtype.str, array.shape]).encode())
        for values in np.array_split(array, max(array.nbytes >> 24, 1)):  # to bound the copy
            digest.update(values.tobytes())
    return digest.hexdigest()
