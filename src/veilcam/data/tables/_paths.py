"""Paths as a table spells them to files as the disk does."""

import os
import unicodedata
from collections import defaultdict
from pathlib import Path


class PathFinder:
    """Finds files whatever system the table was made on: backslashes, accents, letter case."""

    def __init__(self, base: Path) -> None:
        self._folders = {"": base.resolve()}
        self._listings: dict[Path, dict[str, list[os.DirEntry[str]]]] = {}
        self._found: dict[str, tuple[Path, str]] = {}

    def find(self, cell: str) -> tuple[Path, str]:
        """The absolute path, and a name that every spelling of it and link to it shares."""
        if cell not in self._found:
            parent, slash, name = (cell.replace("\\", "/").rstrip("/") or "/").rpartition("/")
            path, is_link = self._child(self._folder(parent + slash), name)
            # A link keeps its own name, as the suffix says how to read it.
            self._found[cell] = path, os.path.realpath(path) if is_link else str(path)
        return self._found[cell]

    def _folder(self, spelled: str) -> Path:
        if spelled not in self._folders:
            relative = Path(spelled)
            folder = self._folders[""] / relative.anchor
            for name in relative.parts[bool(relative.anchor) :]:
                folder, is_link = self._child(folder, name)
                if is_link:
                    folder = Path(os.path.realpath(folder))
            self._folders[spelled] = folder
        return self._folders[spelled]

    def _child(self, folder: Path, name: str) -> tuple[Path, bool]:
        if name == "..":
            return folder.parent, False
        alike = self._listing(folder).get(_loose(name), [])
        if len(alike) > 1:
            alike = [entry for entry in alike if unicodedata.normalize("NFC", entry.name) == name]
        if len(alike) == 1:
            return folder / alike[0].name, alike[0].is_symlink()
        return folder / name, False

    def _listing(self, folder: Path) -> dict[str, list[os.DirEntry[str]]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        listing[_loose(entry.name)].append(entry)
            except (OSError, UnicodeError):
                pass  # a missing file is reported when it is opened
        return self._listings[folder]


def _loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()
