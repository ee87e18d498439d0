"""A folder per class, with or without folders for the sides of a split."""

import os
import unicodedata
from dataclasses import replace
from pathlib import Path

from veilcam.core.errors import InputError, printable, warn
from veilcam.data.layouts._classes import is_output
from veilcam.data.layouts._takes import grouped_by_take
from veilcam.data.tables._names import unified
from veilcam.data.tables._side_names import Split, side_of_folder
from veilcam.data.tables._table import Row
from veilcam.media import IMAGE_SUFFIXES, MEDIA_SUFFIXES, visible_entries, warn_left_out

_NOTES = (".txt", ".md", ".json")
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")
_DEEPEST = 4  # folders above a recording; a link may lead in a circle


def read_class_folders(source: Path) -> list[Row]:
    """Return a row for each recording, and warn of the files that are left out."""
    tree = _Tree(source)
    rows = tree.rows
    if not rows:
        return []
    for folder in tree.empty:
        warn("holds no recordings, so it is not a class.", about=folder)
    warn_left_out(source, tree.unknown, "for not being a known kind of video, image or array")
    warn_left_out(source, tree.loose, "for lying outside the folders of the classes")
    warn_left_out(source, tree.tables, "for not being named labels.csv (name a table to use it)")
    _refuse_partial(source, rows, "split", "a folder for a side of a split, such as train")
    _refuse_partial(source, rows, "label", "a folder of a class")
    lines = [row.line for row in rows]
    labels, problems = unified(source, "label", lines, [row.label for row in rows])
    if problems:
        raise InputError(f"{source}: among its folders, the {problems[0][1]}.")
    sides = _benchmark_sides({row.split for row in rows})
    return grouped_by_take(
        [
            replace(row, label=label, split=sides.get(row.split, row.split))
            for row, label in zip(rows, labels, strict=True)
        ]
    )


def _benchmark_sides(sides: set[Split | None]) -> dict[Split | None, Split | None]:
    """One side is no split. Without a test side, `val` is what a benchmark reports on."""
    if len(sides) == 1:
        return dict.fromkeys(sides)
    return {} if "test" in sides else {"val": "test"}


def _refuse_partial(source: Path, rows: list[Row], field: str, place: str) -> None:
    examples = {getattr(row, field) is None: row.path for row in reversed(rows)}
    if len(examples) > 1:
        raise InputError(
            f"{source}: {examples[False]} lies in {place}, but {examples[True]} does not. Arrange "
            "them all alike, as in train/fall/clip.mp4, or list them in a labels.csv."
        )


class _Tree:
    """The recordings below a folder, and the names of all else."""

    def __init__(self, source: Path) -> None:
        self._source, self._root = source, source.resolve()
        self.rows: list[Row] = []
        self.empty: list[Path] = []
        self.unknown: list[str] = []
        self.loose: list[str] = []
        self.tables: list[str] = []
        self._visit(self._root, ())

    def _visit(self, folder: Path, above: tuple[str, ...]) -> None:
        entries = visible_entries(folder.resolve())
        folders = [entry for entry in entries if entry.is_dir() and not is_output(entry)]
        if not above and len(folders) == 1 and _holds_only_sides(folders[0]):
            self._visit(folders.pop(), ())
        for entry in entries:
            suffix = entry.suffix.lower()
            if entry in folders:
                self._visit_folder(entry, above)
            elif entry.is_dir():
                continue
            elif above and suffix in MEDIA_SUFFIXES:
                self._add(entry, above)
            elif above and suffix not in _NOTES:
                self.unknown.append("/".join([*above, entry.name]))
            elif suffix in MEDIA_SUFFIXES:
                self.loose.append(entry.name)
            elif suffix in _TABLES:
                self.tables.append(entry.name)

    def _visit_folder(self, folder: Path, above: tuple[str, ...]) -> None:
        in_class = not all(map(side_of_folder, above))
        if in_class and not _is_side_within_class(folder):
            self._add_frames(folder, above)
        elif len(above) < _DEEPEST:
            before = len(self.rows)
            self._visit(folder, (*above, folder.name))
            if len(self.rows) == before:
                self.empty.append(folder)

    def _add_frames(self, folder: Path, above: tuple[str, ...]) -> None:
        entries = visible_entries(folder)
        suffixes = {entry.suffix.lower() for entry in entries} & MEDIA_SUFFIXES
        if suffixes - IMAGE_SUFFIXES - {".npy"} or (
            not suffixes & IMAGE_SUFFIXES and (suffixes or any(map(Path.is_dir, entries)))
        ):
            raise InputError(
                f"{self._source}: {'/'.join([*above, folder.name])} holds recordings or folders, "
                "so it is unclear which level names the class. Name the folder that holds the "
                "classes, or list the recordings in a labels.csv."
            )
        self._add(folder, above)

    def _add(self, path: Path, above: tuple[str, ...]) -> None:
        sides = set(filter(None, map(side_of_folder, above)))
        if len(sides) > 1:
            raise InputError(
                f"{self._source}: the folders {'/'.join(above)} name two sides of a split. "
                "If one is a class, rename it, or list the recordings in a labels.csv."
            )
        name = next((name for name in above if not side_of_folder(name)), None)
        label = name and unicodedata.normalize("NFC", printable(name))
        side = next(iter(sides), None)
        group = os.path.realpath(path)
        self.rows.append(Row(len(self.rows) + 1, path, group, label=label, split=side))


def _is_side_within_class(folder: Path) -> bool:
    # test1 and test2 are rather two clips.
    return bool(side_of_folder(folder.name)) and not any(map(str.isdigit, folder.name))


def _holds_only_sides(folder: Path) -> bool:
    """Whether a folder merely wraps the sides and their classes, as an unpacked archive does."""
    inner = [entry for entry in visible_entries(folder) if entry.is_dir()]
    return (
        bool(inner)
        and not side_of_folder(folder.name)
        and all(
            side_of_folder(side.name) and any(map(Path.is_dir, side.iterdir())) for side in inner
        )
    )
