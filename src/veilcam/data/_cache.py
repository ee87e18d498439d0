"""The frame cache: recordings decoded once, at working resolution, and read back in pieces."""

import math
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from veilcam.core.cache_folder import cache_folder, frames_folder, made_cache_folder
from veilcam.core.errors import InputError, Notice, noting_warnings
from veilcam.core.files import staged
from veilcam.core.keys import code_key, key
from veilcam.data._digest import recording_digests
from veilcam.data._eviction import Tier, enforce_limit
from veilcam.data.tables._table import Row
from veilcam.formats import Stored
from veilcam.media import Clip, Frame, read_frames

_WHITE = np.iinfo(np.uint16).max
_FRAMES_PER_READ = 64
ELSEWHERE = "name another folder in VEILCAM_CACHE"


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
    # For a clip that may be evicted: stores it again, and returns its file.
    restore: Callable[[], Path] | None = field(default=None, repr=False, compare=False)

    def read(self, first: int, stop: int) -> Clip:
        with self._opened() as stream:
            return self._clip(stream, first, stop)

    def pieces(self, frames: int) -> Iterator[Clip]:
        """Yield the whole clip, so many `frames` at a time. Eviction does not interrupt that."""
        with self._opened() as stream:
            for first in range(0, len(self.times), frames):
                yield self._clip(stream, first, first + frames)

    def __iter__(self) -> Iterator[Frame]:
        for piece in self.pieces(_FRAMES_PER_READ):
            yield from map(Frame, *piece)

    def _opened(self) -> BinaryIO:
        try:
            if self.restore:
                with suppress(FileNotFoundError):
                    return _open_as_used(self.file)
            return _open_as_used(self.restore() if self.restore else self.file)
        except FileNotFoundError:
            raise cleared_error(self.file) from None

    def _clip(self, stream: BinaryIO, first: int, stop: int) -> Clip:
        times, size = self.times[first:stop], math.prod(self.shape)
        kind, white = _coding(self.shape)
        stream.seek(kind.itemsize * first * size)
        samples = np.fromfile(stream, kind, len(times) * size)
        if len(samples) != len(times) * size:
            raise cleared_error(self.file)
        return Clip(times, samples.reshape(-1, *self.shape) * np.float32(1 / white))


def cleared_error(file: Path) -> InputError:
    return InputError(f"{file.parent}: was cleared while it was in use. Run the command again.")


def _open_as_used(file: Path) -> BinaryIO:
    os.utime(file)  # the least recently used entries are evicted first
    return file.open("rb", buffering=0)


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

    return cached(decoded_name(row, longest_side, max_fps), decode, tier=Tier.SCENES)


def decoded_name(row: Row, longest_side: int, max_fps: float) -> str:
    return key(media_key(row), longest_side, max_fps)


def is_cached(name: str) -> bool:
    """Whether the frame cache holds the user's footage under `name`."""
    folder = frames_folder()
    lasting = cache_file(folder, None, name).with_suffix(".json")
    return lasting.exists() or any(cache_file(folder, tier, name).exists() for tier in Tier)


def cached(
    name: str,
    make: Callable[[], Iterable[Frame]],
    *,
    rendered: bool = False,
    tier: Tier | None = None,
) -> CachedClip:
    """Return the clip stored under `name`, made first unless it is there and whole.

    Args:
        name: A key of all that the clip depends on, apart from veilcam's own code.
        make: Gives the clip's frames.
        rendered: The clip shows nothing of the user's footage, so it may outlive the run.
        tier: Lets the clip be evicted when the cache is full. Reading it then calls `make` again,
            which must give the same frames. Without a tier, it stays as long as the cache does.
    """
    folder = made_cache_folder if rendered else frames_folder
    clip = _open(cache_file(folder(), tier, name))
    if clip is None:
        clip = _store_in(folder(), tier, name, make)
    else:
        for notice in clip.warnings:
            notice.issue()
    return replace(clip, restore=partial(_restore, folder, tier, name, make)) if tier else clip


def _restore(
    folder: Callable[[], Path], tier: Tier, name: str, make: Callable[[], Iterable[Frame]]
) -> Path:
    """The folder is looked up again, so that nothing is put in that of a run that has ended."""
    file = cache_file(folder(), tier, name)
    return file if file.exists() else _store_in(folder(), tier, name, make).file


def cache_file(folder: Path, tier: Tier | None, name: str) -> Path:
    return folder.joinpath(tier.value if tier else "", f"{key(name, code_key())}.frames")


def _open(file: Path) -> CachedClip | None:
    """Return the clip that the file's index describes, unless either of them is damaged."""
    try:
        index = _Index.load(file.with_suffix(".json"))
        size = len(index.times) * math.prod(index.shape) * _coding(index.shape)[0].itemsize
        evicted_scene = file.parent.name == Tier.SCENES.value and not file.exists()
        usable = evicted_scene or file.stat().st_size == size
    except (InputError, FileNotFoundError):
        return None
    return CachedClip(file, index.shape, np.array(index.times), index.warnings) if usable else None


def _store_in(
    folder: Path, tier: Tier | None, name: str, make: Callable[[], Iterable[Frame]]
) -> CachedClip:
    clip = _store(cache_file(folder, tier, name), make)
    if tier:
        enforce_limit(folder, clip.file)
    return clip


def _store(file: Path, make: Callable[[], Iterable[Frame]]) -> CachedClip:
    times = []
    with noting_warnings() as said, staged(file, ELSEWHERE) as draft, draft.open("wb") as stream:
        draft.chmod(0o600)
        for time, pixels in make():
            stored = pixels if pixels.ndim == 1 else np.rint(pixels.clip(0, 1) * _WHITE)
            stream.write(stored.astype(_coding(pixels.shape)[0]).tobytes())
            times.append(float(time))
    _Index(shape=pixels.shape, times=times, warnings=said).save(file.with_suffix(".json"))
    return CachedClip(file, pixels.shape, np.array(times), said)
