"""What an experiment's costs are counted from, and what a rehearsal of it finds."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from veilcam.audit import Arrays
from veilcam.data import SMALLEST_DEFAULT_LIMIT, Dataset, Row, chosen_cache_limit
from veilcam.media import fitted

_REHEARSED_S = 4.0  # of a longer recording
_SPARE_ROOM = 1.25  # eviction starts a little below the limit


class CacheEntry(NamedTuple):
    """A clip that a study will put in the frame cache."""

    name: str
    size: int  # in bytes
    certain: bool = True  # False if the optic may make it much smaller
    is_scene: bool = False  # decoded footage, which every optic shares
    reread: bool = True  # so often that the cache must have room for all such of one optic
    lasting: bool = False  # it is never evicted, and does not count towards the cache's limit


@dataclass(frozen=True)
class RehearsedModel:
    """One throw-away model of a few rows."""

    training_s: float  # that all its steps would take
    rows_s: float  # for the work on those rows before and after the steps
    size: int  # of its weights, in bytes
    outputs: Arrays


def cache_limit(settings: Iterable[Iterable[CacheEntry]], workers: int = 1) -> int:
    """Return the frame cache's limit: the user's, or else room for the settings that run at once.

    Args:
        settings: The entries of each setting.
        workers: The processes that take their jobs in order, of which a setting has at least three.
    """
    rooms = (sum(entry.size for entry in entries if entry.reread) for entries in settings)
    at_once = sorted(rooms, reverse=True)[: 1 + (workers + 1) // 3]
    return chosen_cache_limit() or max(SMALLEST_DEFAULT_LIMIT, round(_SPARE_ROOM * sum(at_once)))


def frame_count(dataset: Dataset, row: Row, max_fps: float) -> int:
    """Return how many of the row's frames are decoded, going by its file's header."""
    info = dataset.media.get(row.path) if row.path else None
    if info is None or info.still:
        return 1
    end = info.duration or info.start + (info.frames or 1) / info.fps
    duration_s = min(end, row.end or math.inf) - max(info.start, row.start or 0)
    return max(1, round(duration_s * frame_rate(dataset, row, max_fps)))


def frame_rate(dataset: Dataset, row: Row, max_fps: float) -> float:
    info = dataset.media.get(row.path) if row.path else None
    return min(info.fps, max_fps) if info else max_fps


def frame_bytes(dataset: Dataset, row: Row, longest_side: int) -> int:
    """Return the size of one of the row's frames in the frame cache, at 16 bits a channel."""
    info = dataset.media.get(row.path) if row.path else None
    return 6 * math.prod(fitted(info.height, info.width, longest_side)) if info else 0


def rehearsal_rows(dataset: Dataset, frames: Sequence[int], count: int) -> Dataset:
    """Return `count` rows of typical length, of two labels and two people where there are such.

    They are two runs of neighbours, since neighbours may share a file that is slow to open.
    """
    rows = dataset.rows
    first, *others = np.argsort(np.abs(np.subtract(frames, np.mean(frames))), kind="stable")
    second = max(
        others or [first],
        key=lambda n: (rows[n].label != rows[first].label, rows[n].subject != rows[first].subject),
    )
    runs = (range(start, min(start + count // 2, len(rows))) for start in (first, second))
    chosen = [rows[number] for number in sorted({number for run in runs for number in run})]
    return replace(dataset, rows=tuple(_shortened(dataset, chosen)))


def _shortened(dataset: Dataset, rows: Sequence[Row]) -> Iterator[Row]:
    for row in rows:
        info = dataset.media.get(row.path) if row.path else None
        if info and frame_count(dataset, row, math.inf) > _REHEARSED_S * info.fps:
            yield replace(row, end=max(info.start, row.start or 0) + _REHEARSED_S)
        else:
            yield row
