"""Arrays whose size is bounded by the disk, not by memory."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from veilcam.core.files import needing_room

_CHUNK_VALUES = 4_000_000


def to_memmap(pieces: Iterable[np.ndarray]) -> np.ndarray:
    """Join pieces along their first axis, in a temporary file that has no name."""
    rows = 0
    folder = Path(tempfile.gettempdir())
    with needing_room(folder, "name another folder in TMPDIR"), tempfile.TemporaryFile() as file:
        for piece in pieces:
            file.write(piece.tobytes())
            rows += len(piece)
        file.flush()
        return np.memmap(file, piece.dtype, "r", shape=(rows, *piece.shape[1:]))


def chunks(values: np.ndarray, values_per_row: int = 1) -> Iterator[np.ndarray]:
    """Runs of rows, copied into memory; `values_per_row` is for work that makes rows larger."""
    size = max(1, _CHUNK_VALUES // max(values[0].size, values_per_row))
    return (np.array(values[first : first + size]) for first in range(0, len(values), size))


def joined_on_disk(batches: Iterable[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Join batches of named arrays in one pass, on disk, since a surface may outgrow memory."""
    kinds: set[np.dtype] = set()

    def as_records(batch: dict[str, np.ndarray]) -> np.ndarray:
        kind = np.dtype([(name, rows.dtype, rows.shape[1:]) for name, rows in batch.items()])
        kinds.add(kind)
        if len(kinds) > 1:
            raise ValueError(f"A stage's type or shape changes between batches: {kinds}")
        return np.rec.fromarrays(list(batch.values()), kind)

    records = to_memmap(map(as_records, batches))
    return {name: to_memmap(chunks(records[name])) for name in records.dtype.names or ()}
