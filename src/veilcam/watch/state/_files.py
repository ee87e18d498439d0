"""Files that only their owner can read, and that outlast a power cut."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from veilcam.core.files import PARTIAL_PREFIX
from veilcam.formats import Stored


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        if not folder.parent.exists():
            make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


def restrict(folder: Path, is_ours: Callable[[str], object]) -> None:
    """Close existing files to other users, and the folder too unless it also serves other ends."""
    with suppress(OSError):
        files = list(folder.iterdir())
        ours = [file for file in files if is_ours(file.name)]
        for path in ours + [folder] * (ours == files):
            with suppress(OSError):
                path.chmod(path.stat().st_mode & 0o700)


def open_private(file: str | Path, flags: int) -> int:
    """An opener for `open`. What root creates goes to the folder's owner, who is the service."""
    descriptor = os.open(file, flags, 0o600)
    if os.name == "posix" and os.geteuid() == 0:
        with suppress(OSError):
            folder = Path(file).parent.stat()
            os.fchown(descriptor, folder.st_uid, folder.st_gid)
    return descriptor


def save(stored: Stored, file: Path) -> None:
    make_folder(file.parent)
    draft = file.with_name(PARTIAL_PREFIX + uuid4().hex)
    try:
        with open(draft, "xb", opener=open_private) as stream:
            stream.write(stored.model_dump_json(indent=2).encode() + b"\n")
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(file.parent)


def sync_folder(folder: Path) -> None:
    """A new name is safe only once its folder is synced, which not every system can do."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def set_aside(file: Path) -> None:
    """Keep a damaged file under another name, with SQLite's journal if it has one."""
    ending = f".damaged-{datetime.now(UTC):%Y%m%dT%H%M%S}-{uuid4().hex[:4]}"
    for suffix in ("-journal", ""):
        with suppress(FileNotFoundError):
            Path(f"{file}{suffix}").rename(f"{file}{ending}{suffix}")
    sync_folder(file.parent)
