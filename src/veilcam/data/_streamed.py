"""Clips whose windows are decoded when they are needed, so that no raw frame lies on disk."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilcam.core.cache_folder import frames_folder
from veilcam.core.errors import InputError, Notice, noting_warnings
from veilcam.core.files import staged
from veilcam.core.keys import key
from veilcam.data._cache import ELSEWHERE, cache_file, cleared_error, decoded_name
from veilcam.data.tables._table import Row
from veilcam.formats import Stored
from veilcam.media import (
    TIME_SLACK_S,
    Frame,
    MediaInfo,
    fitted,
    probe,
    read_compact,
    read_frames,
    to_samples,
    visible_entries,
    write_compact,
)

_LEAST_SHRINKING = 4  # in pixels; a copy of a smaller source would decode hardly any quicker
_COPY_BYTES_PER_PIXEL = 0.3  # of noisy footage; a still room takes less


class _Index(Stored):
    times: list[float]
    warnings: list[Notice]
    copied: bool


@dataclass(frozen=True)
class StreamedClip:
    """A row's clear frames at working size, read from its file or from a compact `copy`."""

    row: Row
    longest_side: int
    max_fps: float
    times: np.ndarray
    copy: Path | None

    def window(self, first: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the times and the 16-bit pixels from frame `first` to before frame `stop`."""
        if self.copy:
            try:
                return self.times[first:stop], read_compact(self.copy, first, stop)
            except FileNotFoundError:
                raise cleared_error(self.copy) from None
        start, end = self.times[first], self.times[stop - 1] + 2 * TIME_SLACK_S
        frames = _frames(self.row, start, end, self.longest_side, self.max_fps)
        times, pixels = zip(
            *((t, to_samples(image, np.uint16)) for t, image in frames), strict=True
        )
        return np.array(times), np.stack(pixels)


def streamed(row: Row, longest_side: int, max_fps: float, *, exact: bool) -> StreamedClip:
    """Return a row's clip. It is decoded once, unless the frame cache has noted its times.

    Args:
        row: Names the recording and the part of it.
        longest_side: Larger frames are shrunk to fit this many pixels.
        max_fps: Frames beyond this rate are dropped.
        exact: Make no compact copy, which would lose differences below one 8-bit level.
    """
    file = cache_file(frames_folder(), None, streamed_name(row, longest_side, max_fps, exact))
    try:
        index = _Index.load(file.with_suffix(".json"))
    except InputError:
        index = None
    if index and index.copied == file.exists():
        for notice in index.warnings:
            notice.issue()
    else:
        index = _indexed(row, longest_side, max_fps, None if exact else file)
        index.save(file.with_suffix(".json"))
    copy = file if index.copied else None
    return StreamedClip(row, longest_side, max_fps, np.array(index.times), copy)


def streamed_name(row: Row, longest_side: int, max_fps: float, exact: bool) -> str:
    return key("streamed", decoded_name(row, longest_side, max_fps), exact)


def copy_bytes(info: MediaInfo, longest_side: int, frames: int) -> int:
    """Estimate the size of the compact copy of so many frames, which is 0 if none is made."""
    pixels = math.prod(fitted(info.height, info.width, longest_side))
    if info.still or info.height * info.width < _LEAST_SHRINKING * pixels:
        return 0
    return math.ceil(_COPY_BYTES_PER_PIXEL * frames * pixels)


def _indexed(row: Row, longest_side: int, max_fps: float, copy: Path | None) -> _Index:
    """Decode the row, and write any `copy` that is quicker to read and smaller."""
    assert row.path is not None
    times: list[float] = []

    def pixels() -> Iterator[np.ndarray]:
        for frame in _frames(row, row.start, row.end, longest_side, max_fps):
            times.append(float(frame.time))
            yield frame.pixels

    copied = False
    with noting_warnings() as said:
        if copy and copy_bytes(info := probe(row.path), longest_side, 1):
            with staged(copy, ELSEWHERE) as draft:
                write_compact(draft, pixels())
                draft.chmod(0o600)
                size = draft.stat().st_size
            copied = size < _source_bytes(row.path, info, times[-1] - times[0] + 1 / info.fps)
            if not copied:
                copy.unlink(missing_ok=True)
        else:
            deque(pixels(), 0)
    return _Index(times=times, warnings=said, copied=copied)


def _source_bytes(path: Path, info: MediaInfo, seconds: float) -> float:
    """Return the recording's share of the disk for so many of its seconds."""
    files = visible_entries(path) if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files) * seconds / (info.duration or seconds)


def _frames(
    row: Row, start: float | None, end: float | None, longest_side: int, max_fps: float
) -> Iterator[Frame]:
    assert row.path is not None
    return read_frames(row.path, start=start, end=end, longest_side=longest_side, max_fps=max_fps)
