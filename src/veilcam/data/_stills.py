"""One image for each row, reading each file once where the rows allow it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from veilcam.core.errors import InputError
from veilcam.data.layouts._mpiigaze import read_day
from veilcam.data.tables._table import Row
from veilcam.media import TIME_SLACK_S, Frame, fitted, probe, read_frames, resize

# Further ahead than this, seeking is quicker than decoding on.
_SEEK_FROM_S = 3.0


def read_stills(rows: Sequence[Row], longest_side: int | None = None) -> Iterator[np.ndarray]:
    """Each row's image, first frame from `start` on, or sample: float32 (height, width, 3).

    Fastest where the rows of a file follow each other, in order of time.
    """
    if longest_side is not None and longest_side < 1:
        raise InputError(f"longest_side is {longest_side}. Give at least 1 pixel.")
    for (path, is_sample), run in groupby(rows, lambda row: (row.path, row.sample is not None)):
        if path is None:
            raise InputError("Some rows have no path to read an image from. Fill in that column.")
        yield from (_samples if is_sample else _frames)(path, run, longest_side)


def _samples(path: Path, rows: Iterable[Row], longest_side: int | None) -> Iterator[np.ndarray]:
    eyes = read_day(path)
    for row in rows:
        assert row.sample is not None
        side, index = row.sample
        grey = eyes[side].images[index] / np.float32(255)
        height, width = fitted(grey.shape[0], grey.shape[1], longest_side)
        yield resize(grey, height, width)[..., None].repeat(3, axis=2)


def _frames(path: Path, rows: Iterable[Row], longest_side: int | None) -> Iterator[np.ndarray]:
    frames: Iterator[Frame] = iter(())
    frame = None
    previous = 0.0
    for row in rows:
        start = row.start or 0.0
        if frame is None or not previous <= start <= frame.time + _SEEK_FROM_S:
            frames = read_frames(path, start=_within(path, start), longest_side=longest_side)
            frame = next(frames)
        while frame.time < start - TIME_SLACK_S:
            following = next(frames, None)
            if following is None:
                _within(path, start)
                break
            frame = following
        previous = start
        yield frame.pixels.copy()


def _within(path: Path, start: float) -> float:
    """Where to read from, so that a time during the last frame still finds that frame."""
    if start == 0:
        return start
    info = probe(path)
    if info.still or (info.duration is not None and start >= info.duration):
        raise InputError(f"{path}: ends before {start:g} s. Correct start.")
    return start if info.duration is None else max(0, min(start, info.duration - 2 / info.fps))
