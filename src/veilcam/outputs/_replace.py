"""Put a finished draft in an earlier output's place.

The old files go first, then the manifest is replaced, then the new files arrive. So wherever the
process is killed, old and new files never mix, and the manifest lists every one that is there.
"""

import errno
import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from veilcam.core.errors import warn
from veilcam.core.files import staged
from veilcam.outputs._private import PRIVATE_PREDICTIONS, PRIVATE_WARNINGS

_BACKUP_PREFIX = ".veilcam-backup-"
_OWNER_ONLY = (PRIVATE_WARNINGS, PRIVATE_PREDICTIONS, "private-repeat.sh")


def files_in(folder: Path, *, hidden: bool = True) -> Iterator[str]:
    """Yield the relative name of every file and link below `folder`, in order."""
    for entry in sorted(folder.iterdir()):
        if hidden or not entry.name.startswith("."):
            if entry.is_dir() and not entry.is_symlink():
                yield from (f"{entry.name}/{name}" for name in files_in(entry, hidden=hidden))
            else:
                yield entry.name


def replace_files(
    root: Path, draft: Path, manifest: str, verified: Sequence[str], unverified: Sequence[str]
) -> None:
    """Replace the earlier files in `root`. Those that no checksum vouches for get a backup."""
    old = [*sorted(verified, key=_is_description, reverse=True), *reversed(unverified)]
    for name in old:
        if (draft / name).is_file() and not name.endswith(_OWNER_ONLY):
            _copy_permissions(root / name, draft / name)
    kept = {name for name in unverified if not _is_same(root / name, draft / name)}
    backup = Path(tempfile.mkdtemp(prefix=_BACKUP_PREFIX, dir=root)) if kept else root

    def replace() -> None:
        if root.exists() and (draft / manifest).exists():
            for name in old:
                if name in kept and (root / name).exists():
                    (backup / name).parent.mkdir(parents=True, exist_ok=True)
                    _move((root / name).resolve(), backup / name)
                (root / name).resolve().unlink(missing_ok=True)
            _move(draft / manifest, root / manifest)
        if draft.exists():
            _move(draft, root)
        for folder in sorted({up for name in old for up in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # it still holds files
                (root / folder).rmdir()

    try:
        replace()
    except (KeyboardInterrupt, SystemExit):
        replace()  # it takes a moment, and stopping here would leave part of an output
        raise
    if kept:
        warn(
            "holds the earlier output, which had no checksums to show that it was unchanged. "
            "Delete it unless you need it.",
            about=backup,
        )


def _is_description(name: str) -> bool:
    """A JSON file says that its output is whole, so it leaves first and arrives last."""
    return name.endswith(".json")


def _is_same(old: Path, new: Path) -> bool:
    return new.is_file() and filecmp.cmp(old, new, shallow=False)


def _copy_permissions(old: Path, new: Path) -> None:
    with suppress(PermissionError):  # not this user's group, or a disk without permissions
        if (group := old.stat().st_gid) != new.stat().st_gid:
            shutil.chown(new, group=group)
    with suppress(PermissionError):
        shutil.copymode(old, new)


def _move(source: Path, target: Path) -> None:
    """Merge folders, and write through links."""
    target = Path(os.path.realpath(target))
    if source.is_dir() and target.is_dir():
        for entry in sorted(source.iterdir(), key=lambda entry: _is_description(entry.name)):
            _move(entry, target / entry.name)
        return
    try:
        source.replace(target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        with staged(target) as copy:
            shutil.move(source, copy)
