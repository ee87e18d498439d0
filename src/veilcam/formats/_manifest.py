"""The record of which files a command wrote, and the checksums that show them unchanged."""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Annotated

from pydantic import AfterValidator

from veilcam.core.errors import InputError
from veilcam.core.keys import checksum
from veilcam.formats._stored import Stored


def is_inside(name: str) -> bool:
    """Whether a name stays inside the folder that it is relative to."""
    path = PurePath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


def _inside(name: str) -> str:
    if not is_inside(name):
        raise ValueError("names a file outside its folder")
    return name


Checksums = dict[Annotated[str, AfterValidator(_inside)], str]  # SHA-256, by relative name


class Manifest(Stored):
    command: str  # the command that wrote the output
    # The SHA-256 of each file, by its name. Names are percent-encoded, since JSON cannot hold every
    # file name.
    files: Checksums


def verify_checksums(record: Path, checksums: Mapping[str, str]) -> None:
    """Raise unless each file beside `record` has the checksum that `record` gives for it."""
    for name, expected in checksums.items():
        file = record.parent / name
        if not file.is_file():
            raise InputError(f"{file}: is missing. Copy the whole folder again.")
        if checksum(file) != expected:
            raise InputError(
                f"{file}: is damaged, or belongs to another model: its checksum is not the one "
                f"in {record.name}. Copy the whole folder again."
            )
