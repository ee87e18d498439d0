"""The frame cache: recordings decoded once, at working resolution, and read back in pieces."""

import math
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veilcam.core.cache_folder import cache_folder, frames_folder, made_cache_folder
from veilcam.core.errors import InputError, Notice, noting_warnings
from veilcam.core.files import staged
from veilcam.core.keys import code_key, key
from veilcam.data._digest import recording_digests
from veilcam.data.tables._table import Row
from veilcam.formats import Stored
from veilcam.media import Clip, Frame, read_frames

_WHITE = np.iinfo(np.uint16).max
_FRAMES_PER_READ = 64
_ELSEWHERE = "name another folder in VEILCAM_CACHE"


class _Index(Stored):
    shape: tuple[int, ...]
    times: list[float]
    warnings: list[Notice]


@dataclass(frozen=True)
class CachedClip:
    file: Path
    shape: tuple[int, ...]  # of one frame
    times: np.ndarray
    warnings: list[Notice]  # what decoding had to say

    def read(self, first: int, stop: int) -> Clip:
        times = self.times[first:stop]
        size = math.prod(self.shape)
        kind, white = _coding(self.shape)
        samples = np.empty(0, kind)
        with suppress(FileNotFoundError):
            samples = np.fromfile(
                self.file, kind, len(times) * size, offset=kind.itemsize * first * size
            )
        if len(samples) != len(times) * size:
            raise InputError(
                f"{self.file.parent}: was cleared while it was in use. Run the command again."
            )
        return Clip(times, samples.reshape(-1, *self.shape) * np.float32(1 / white))

    def __iter__(self) -> Iterator[Frame]:
        for first in range(0, len(self.times), _FRAMES_PER_READ):
            yield from map(Frame, *self.read(first, first + _FRAMES_PER_READ))


def _coding(shape: tuple[int, ...]) -> tuple[np.dtype, int]:
    """The stored type, and what stands for 1. Bucket readings have no fixed range."""
    return (np.dtype(np.float32), 1) if len(shape) == 1 else (np.dtype(np.uint16), _WHITE)


def cache_size() -> int:
    total = 0
    for folder, _, names in os.walk(cache_folder()):
        for name in names:
            with suppress(FileNotFoundError):  # a running study's draft
                total += Path(folder, name).stat().st_size
    return total


def clear_cache() -> None:
    """Remove veilcam's cache folder, with every cached frame. Studies and models stay usable."""
    if cache_folder().exists():
        shutil.rmtree(cache_folder())


def media_key(row: Row) -> str:
    """Changes with the content of the row's recording, and with the part of it that is meant."""
    return key(recording_digests(row), row.start, row.end, row.sample)


def decoded(row: Row, longest_side: int, max_fps: float) -> CachedClip:
    def decode() -> Iterator[Frame]:
        assert row.path is not None
        return read_frames(
            row.path, start=row.start, end=row.end, longest_side=longest_side, max_fps=max_fps
        )

    return cached(decoded_name(row, longest_side, max_fps), decode)


def decoded_name(row: Row, longest_side: int, max_fps: float) -> str:
    return key(media_key(row), longest_side, max_fps)


def is_cached(name: str) -> bool:
    """Whether `cached` has stored frames of the user's footage under `name`."""
    return _file(frames_folder(), name).with_suffix(".json").exists()


def cached(name: str, make: Callable[[], Iterable[Frame]], *, rendered: bool = False) -> CachedClip:
    """Return the clip stored under `name`, made first unless it is there and whole.

    Args:
        name: A key of all that the clip depends on, apart from veilcam's own code.
        make: Gives the clip's frames.
        rendered: The clip shows nothing of the user's footage, so it may outlive the run.
    """
    file = _file(made_cache_folder() if rendered else frames_folder(), name)
    clip = _open(file)
    if clip is None:
        return _store(file, make)
    for notice in clip.warnings:
        notice.issue()
    return clip


def _file(folder: Path, name: str) -> Path:
    return folder / f"{key(name, code_key())}.frames"


def _open(file: Path) -> CachedClip | None:
    try:
        index = _Index.load(file.with_suffix(".json"))
        values = len(index.times) * np.prod(index.shape)
        whole = file.stat().st_size == values * _coding(index.shape)[0].itemsize
    except (InputError, FileNotFoundError):
        return None
    return CachedClip(file, index.shape, np.array(index.times), index.warnings) if whole else None


def _store(file: Path, make: Callable[[], Iterable[Frame]]) -> CachedClip:
    times = []
    with noting_warnings() as said, staged(file, _ELSEWHERE) as draft, draft.open("wb") as stream:
        draft.chmod(0o600)
        for time, pixels in make():
            stored = pixels if pixels.ndim == 1 else np.rint(pixels.clip(0, 1) * _WHITE)
            stream.write(stored.astype(_coding(pixels.shape)[0]).tobytes())
            times.append(float(time))
    _Index(shape=pixels.shape, times=times, warnings=said).save(file.with_suffix(".json"))
    return CachedClip(file, pixels.shape, np.array(times), said)
