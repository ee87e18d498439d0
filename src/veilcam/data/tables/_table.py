"""Label tables: rows of text to checked, typed rows."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from pathlib import Path
from typing import Any

from veilcam.core.errors import InputError, printable, warn
from veilcam.data.tables._aliases import with_own_names
from veilcam.data.tables._cells import (
    ATTRIBUTE_PREFIX,
    COLUMNS,
    NUMBER_COLUMNS,
    Problem,
    read_cells,
)
from veilcam.data.tables._names import holds_names, unified
from veilcam.data.tables._numbers import NumberReader, usual_mark
from veilcam.data.tables._paths import PathFinder
from veilcam.data.tables._side_names import Split, side_named
from veilcam.media import MediaInfo, probe


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # in the table; without one, the row's number from 1
    path: Path | None  # absolute
    group: str  # rows recorded together, never split apart
    label: str | None = None
    subject: str | None = None
    start: float | None = None  # seconds
    end: float | None = None
    yaw: float | None = None  # degrees
    pitch: float | None = None
    time: float | None = None
    recording: str | None = None
    camera: str | None = None
    split: Split | None = None
    attrs: dict[str, str] = field(default_factory=dict, hash=False)  # keys keep their `attr_`
    extra: dict[str, str] = field(default_factory=dict, hash=False)  # any other columns
    sample: tuple[str, int] | None = None  # the eye and the index inside an MPIIGaze .mat


@dataclass(frozen=True)
class Dataset:
    source: Path  # the table, or the folder of classes
    name: str  # of the data's folder
    rows: tuple[Row, ...]
    decimal_marks: str = "."  # of the table, for numbers in `Row.extra`
    layout: str = "label table"
    split: str | None = None  # the named split that filled `Row.split`
    splits: tuple[str, ...] = ()  # the names that could be chosen
    media: Mapping[Path, MediaInfo] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", printable(self.name))

    @cached_property
    def files(self) -> list[MediaInfo]:
        """What each distinct recording holds. Loading has looked at most of them already."""
        paths = dict.fromkeys(row.path for row in self.rows if row.path)
        return [self.media.get(path) or probe(path) for path in paths]


def read_table(path: Path, *, require: Sequence[str] = ()) -> Dataset:
    """Read a label table in its own order, without looking at the media that it names.

    Each column in `require` must be there and, except for `subject`, filled in every row.
    """
    path = Path(path)
    return finish(*parse_table(path, require))


def parse_table(
    path: Path, require: Sequence[str], use_split: bool = True
) -> tuple[Dataset, list[Problem]]:
    """The rows, and all that is wrong with them. A bad cell reads as empty."""
    cells = read_cells(path)
    columns = {name: [values.get(name) for _, values in cells.rows] for name in cells.columns}
    lines = [line for line, _ in cells.rows]
    parser = RowParser(path, lines, columns, usual_mark(cells.delimiter), use_split)
    rows = parser.parse(path.parent, require)
    dataset = Dataset(path, path.parent.resolve().name, rows, parser.numbers.marks)
    return dataset, [*cells.problems, *parser.problems]


def finish(dataset: Dataset, problems: list[Problem], unit: str = "line") -> Dataset:
    """Refuse every bad row at once, or warn of what is merely odd."""
    refuse(dataset.source, problems, unit)
    if not dataset.rows:
        raise InputError(
            f"{dataset.source}: has no rows below its header. Add one for each recording."
        )
    _warn_of_lone_rows(dataset.source, dataset.rows)
    return dataset


def refuse(table: Path, problems: list[Problem], unit: str = "line") -> None:
    if problems:
        count = len({line for line, _ in problems})
        listing = "".join(
            f"\n  {unit} {line}: {cause}" for line, cause in sorted(problems, key=lambda p: p[0])
        )
        raise InputError(f"{table}: {count} bad row{'s' * (count != 1)} to correct:{listing}")


def _warn_of_lone_rows(source: Path, rows: Sequence[Row]) -> None:
    alone = sum(row.path is None and row.group == _own_group(row.line) for row in rows)
    if alone:
        warn(
            f"{alone} rows have neither path nor group, so they are taken as independent. "
            "If some were recorded together, add a group column.",
            about=source,
        )


def span_fault(start: float | None, end: float | None) -> str | None:
    """Return what is wrong with a row's times, if anything."""
    start = start or 0.0
    if start < 0:
        return f"start {start:g} is negative; count seconds from 0"
    if end is not None and end <= start:
        return f"end {end:g} must be later than start {start:g}"
    return None


def _own_group(line: int) -> str:
    return f"<line {line}>"


class RowParser:
    """Columns to rows. A cell is text, None where empty, or a float in a column of numbers."""

    def __init__(
        self,
        source: Path,
        lines: Sequence[int],
        columns: dict[str, list[Any]],
        usual_marks: str,
        use_split: bool = True,
    ) -> None:
        self.problems: list[Problem] = []
        self._source = source
        self._lines = lines
        self._columns = with_own_names(source, columns, use_split)
        cells = (cell for name in NUMBER_COLUMNS for cell in columns.get(name, ()))
        self.numbers = NumberReader((cell for cell in cells if isinstance(cell, str)), usual_marks)

    def parse(self, folder: Path, require: Sequence[str] = ()) -> tuple[Row, ...]:
        if missing := [name for name in dict.fromkeys(require) if name not in self._columns]:
            raise InputError(
                f"{self._source}: no column named {' or '.join(map(repr, missing))}; it has "
                f"{', '.join(map(repr, self._columns))}. Add or rename a column."
            )
        for name in filter(holds_names, self._columns):
            self._columns[name], doubts = unified(
                self._source, name, self._lines, self._columns[name]
            )
            self.problems += doubts
        # A row without a subject shows an empty room.
        for name in dict.fromkeys(name for name in require if name != "subject"):
            empty = (line for line, cell in self._numbered(name) if cell is None)
            self.problems += [(line, f"{name} is empty; fill it in") for line in empty]
        finder = PathFinder(folder)
        found = [self._path(finder, line, cell) for line, cell in self._numbered("path")]
        groups = (
            group or file or _own_group(line)
            for (line, group), (_, file) in zip(self._numbered("group"), found, strict=True)
        )
        numbers = {name: self._read_numbers(name) for name in NUMBER_COLUMNS}
        for line, start, end in zip(self._lines, numbers["start"], numbers["end"], strict=True):
            if fault := span_fault(start, end):
                self.problems.append((line, fault))
        attributes = [name for name in self._columns if name.startswith(ATTRIBUTE_PREFIX)]
        extra = [name for name in self._columns if name not in (*COLUMNS, *attributes)]
        # In the order of Row's fields: keywords would be much slower for a million rows.
        fields: list[Iterable[Any]] = [
            self._lines,
            (path for path, _ in found),
            groups,
            self._cells("label"),
            self._cells("subject"),
            *(numbers[name] for name in ("start", "end", "yaw", "pitch", "time")),
            self._cells("recording"),
            self._cells("camera"),
            (cell and self._split(line, cell) for line, cell in self._numbered("split")),
            self._filled(attributes),
            self._filled(extra),
        ]
        return tuple(map(Row, *fields))

    def _cells(self, name: str) -> Iterable[Any]:
        return self._columns.get(name, repeat(None, len(self._lines)))

    def _numbered(self, name: str) -> Iterable[tuple[int, Any]]:
        return zip(self._lines, self._cells(name), strict=True)

    def _filled(self, names: list[str]) -> list[dict[str, str]]:
        filled: list[dict[str, str]] = [{} for _ in self._lines]
        for name in names:
            for cells, cell in zip(filled, self._columns[name], strict=True):
                if cell is not None:
                    cells[name] = cell
        return filled

    def _path(
        self, finder: PathFinder, line: int, cell: str | None
    ) -> tuple[Path, str] | tuple[None, None]:
        if cell and "\0" in cell:
            self.problems.append((line, f"path {cell!r} holds a NUL character; retype it"))
        elif cell:
            return finder.find(cell)
        return None, None

    def _read_numbers(self, name: str) -> list[float | None]:
        numbers = list(self._cells(name))
        read = self.numbers.read_seconds if name in ("start", "end") else self.numbers.read
        for index, cell in enumerate(numbers):
            if cell is not None and (isinstance(cell, str) or math.isinf(cell)):
                try:
                    numbers[index] = read(str(cell))
                except ValueError as error:
                    numbers[index] = None
                    self.problems.append((self._lines[index], f"{name} {cell!r} {error}"))
        return numbers

    def _split(self, line: int, cell: str) -> Split | None:
        split = side_named(cell)
        if split is None:
            self.problems.append((line, f"split {cell!r} is unknown; write train, val or test"))
        return split
