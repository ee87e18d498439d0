"""Recognise an output that has no manifest: one from version 0.1, or one that was renamed."""

from collections.abc import Callable, Iterable
from pathlib import Path

from veilcam.formats import Stored

# Returns the names of an earlier output's files, with the JSON file that names them first.
# It raises `InputError` if there is no such JSON file.
Recogniser = Callable[[], Iterable[str]]

_COPYING_S = 0.5  # the files of a copied folder get their times in any order


def described_by(path: Path, kind: type[Stored], *others: str) -> Recogniser:
    """Take `path`, and the files `others` beside it, for ours if `path` opens as `kind`."""

    def recognise() -> list[str]:
        kind.load(path)
        return [path.name, *others]

    return recognise


def not_newer_than(sidecar: Path, names: Iterable[str]) -> list[str]:
    """For a sidecar that is written last: its name, and those of `names` not changed since."""
    latest = sidecar.stat().st_mtime + _COPYING_S
    files = {name: sidecar.parent / name for name in (sidecar.name, *names)}
    return [
        name for name, file in files.items() if file.exists() and file.stat().st_mtime <= latest
    ]
