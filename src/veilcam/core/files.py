"""Files that appear whole or not at all. What a command may replace is decided in `outputs`."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from veilcam.core.errors import InputError

PARTIAL_PREFIX = ".veilcam-partial-"

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def expand_home(path: str) -> Path:
    """As in a shell, a `~` that names nobody's home is part of the file's name."""
    try:
        return Path(path).expanduser()
    except RuntimeError:
        return Path(path)


def check_writable(target: Path) -> None:
    """Raise now if `staged` could not write `target` after the long work. Leaves nothing behind."""
    place = _place(target)
    with writing(target):
        nearest = next(folder for folder in place.parents if folder.exists())
        Path(tempfile.mkdtemp(prefix=PARTIAL_PREFIX, dir=nearest)).rmdir()


def _place(target: Path) -> Path:
    """Where `target` is written: through any links, which stay as they are."""
    with writing(target):
        place = Path(os.path.realpath(target))
        if place.is_dir():
            if Path.cwd().is_relative_to(place):
                raise InputError(
                    f"{target}: the current folder cannot be replaced. Name a new folder."
                )
        elif os.path.lexists(place) and not place.is_file():
            raise InputError(f"{target}: is neither a file nor a folder. Choose another name.")
    return place


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}). Check the path.") from error


@contextmanager
def writing(target: Path) -> Iterator[None]:
    try:
        with needing_room(target):
            yield
    except OSError as error:
        raise InputError(
            f"{target}: cannot write here ({error.strerror}). Choose another place."
        ) from error


@contextmanager
def needing_room(target: Path, otherwise: str = "choose another place") -> Iterator[None]:
    """A write that fails on a full disk does not itself say which."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        raise InputError(
            f"{target}: no room to write ({error.strerror}). Free some space, or {otherwise}. "
            "Whatever was finished is kept."
        ) from error


@contextmanager
def staged(target: Path, otherwise: str = "choose another place") -> Iterator[Path]:
    """Yield a path to make a file or folder at; it becomes `target` only if the block succeeds.

    It replaces whatever is there, so what a user names is written through an `Output` instead.
    """
    place = _place(target)
    with writing(target), needing_room(target, otherwise):
        place.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(tempfile.mkdtemp(prefix=PARTIAL_PREFIX, dir=place.parent))
    try:
        draft = staging / f"new{target.suffix}"
        with needing_room(target, otherwise):
            yield draft
        if place.exists() and draft.is_dir() != place.is_dir():
            kind = "folder" if place.is_dir() else "file"
            raise InputError(f"{target}: a {kind} of this name exists. Choose another name.")
        with writing(target):
            if place.is_dir():
                place.rename(staging / "old")
            draft.replace(place)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def write_text(target: Path, text: str) -> None:
    with staged(target) as draft:
        draft.write_text(text, encoding="utf-8")
