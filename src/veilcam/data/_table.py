"""Label tables: rows of text to checked, typed rows."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from veilcam._errors import InputError, warn
from veilcam.data._table_cells import (
    ATTRIBUTE_PREFIX,
    COLUMNS,
    NUMBER_COLUMNS,
    Cells,
    Problem,
    read_cells,
)
from veilcam.data._table_numbers import NumberReader
from veilcam.data._table_paths import PathFinder

Split = Literal["train", "val", "test"]

_SPLITS: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}
_PLACEHOLDERS = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?"}


@dataclass(frozen=True, slots=True)
class Row:
    line: int  # in the table; for a folder per class, the row's number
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


@dataclass(frozen=True)
class Dataset:
    source: Path  # the table, or the folder of classes
    name: str  # of the data's folder
    rows: tuple[Row, ...]


def read_table(path: Path, *, require: Sequence[str] = ()) -> Dataset:
    """Read a label table in its own order, without looking at the media that it names.

    Each column in `require` must be there and, except for `subject`, filled in every row.
    """
    path = Path(path)
    return finish(path, *parse_table(path, require))


def parse_table(path: Path, require: Sequence[str]) -> tuple[list[Row], list[Problem]]:
    """The rows, and all that is wrong with them. A bad cell reads as empty."""
    cells = read_cells(path)
    missing = [name for name in dict.fromkeys(require) if name not in cells.columns]
    if missing:
        raise InputError(
            f"{path}: no column named {' or '.join(map(repr, missing))}; it has "
            f"{', '.join(map(repr, cells.columns))}. Add or rename a column."
        )
    parser = _RowParser(path, cells, require)
    rows = [parser.parse(line, values) for line, values in cells.rows]
    return rows, [*cells.problems, *parser.problems]


def finish(table: Path, rows: list[Row], problems: list[Problem]) -> Dataset:
    """Refuse every bad row at once, or warn of what is merely odd."""
    if problems:
        count = len({line for line, _ in problems})
        listing = "".join(
            f"\n  line {line}: {cause}" for line, cause in sorted(problems, key=lambda p: p[0])
        )
        raise InputError(f"{table}: {count} bad row{'s' * (count != 1)} to correct:{listing}")
    if not rows:
        raise InputError(f"{table}: has no rows below its header. Add one for each recording.")
    warn_of_odd_rows(table, rows)
    return Dataset(table, table.parent.resolve().name, tuple(rows))


def warn_of_odd_rows(source: Path, rows: Sequence[Row]) -> None:
    alone = sum(row.path is None and row.group == _own_group(row.line) for row in rows)
    if alone:
        warn(
            f"{source}: {alone} rows have neither path nor group, so they are taken as "
            "independent. If some were recorded together, add a group column."
        )
    subjects = {row.subject for row in rows if row.subject}
    _warn_of_case(source, "labels", {row.label for row in rows if row.label})
    _warn_of_case(source, "subjects", subjects)
    for subject in sorted(name for name in subjects if name.lower() in _PLACEHOLDERS):
        warn(
            f"{source}: the subject {subject!r} is taken as one person. "
            "Leave the cell empty where there is nobody, or nobody known."
        )


def _warn_of_case(source: Path, what: str, names: set[str]) -> None:
    spellings = defaultdict(list)
    for name in sorted(names):
        spellings[name.casefold()].append(name)
    clashes = [" and ".join(map(repr, alike)) for alike in spellings.values() if len(alike) > 1]
    if clashes:
        warn(
            f"{source}: some {what} differ only by case and are kept apart "
            f"({'; '.join(clashes)}). Spell them alike if they are the same."
        )


def _own_group(line: int) -> str:
    return f"<line {line}>"


class _RowParser:
    def __init__(self, table: Path, cells: Cells, require: Sequence[str]) -> None:
        self.problems: list[Problem] = []
        self._paths = PathFinder(table.parent)
        # A row without a subject shows an empty room.
        self._required = [name for name in dict.fromkeys(require) if name != "subject"]
        self._numeric = [name for name in cells.columns if name in NUMBER_COLUMNS]
        self._attributes = [name for name in cells.columns if name.startswith(ATTRIBUTE_PREFIX)]
        self._extra = [name for name in cells.columns if name not in (*COLUMNS, *self._attributes)]
        self._numbers = NumberReader(
            (values.get(name, "") for _, values in cells.rows for name in self._numeric),
            cells.delimiter,
        )

    def parse(self, line: int, values: dict[str, str]) -> Row:
        for name in self._required:
            if name not in values:
                self.problems.append((line, f"{name} is empty; fill it in"))
        path, file = self._path(line, values.get("path"))
        numbers = self._read_numbers(line, values)
        return Row(
            line=line,
            path=path,
            group=values.get("group") or file or _own_group(line),
            label=values.get("label"),
            subject=values.get("subject"),
            start=numbers.get("start"),
            end=numbers.get("end"),
            yaw=numbers.get("yaw"),
            pitch=numbers.get("pitch"),
            time=numbers.get("time"),
            recording=values.get("recording"),
            camera=values.get("camera"),
            split=self._split(line, values.get("split")),
            attrs={name: values[name] for name in self._attributes if name in values},
            extra={name: values[name] for name in self._extra if name in values},
        )

    def _path(self, line: int, cell: str | None) -> tuple[Path, str] | tuple[None, None]:
        if cell and "\0" in cell:
            self.problems.append((line, f"path {cell!r} holds a NUL character; retype it"))
        elif cell:
            return self._paths.find(cell)
        return None, None

    def _read_numbers(self, line: int, values: dict[str, str]) -> dict[str, float]:
        numbers = {}
        for name in self._numeric:
            if name in values:
                try:
                    numbers[name] = self._numbers.read(values[name])
                except ValueError as error:
                    self.problems.append((line, f"{name} {values[name]!r} {error}"))
        start, end = numbers.get("start", 0.0), numbers.get("end")
        if start < 0:
            self.problems.append((line, f"start {start:g} is negative; count seconds from 0"))
        elif end is not None and end <= start:
            self.problems.append((line, f"end {end:g} must be later than start {start:g}"))
        return numbers

    def _split(self, line: int, cell: str | None) -> Split | None:
        if cell is None:
            return None
        split = _SPLITS.get(cell.lower())
        if split is None:
            self.problems.append((line, f"split {cell!r} is unknown; write train, val or test"))
        return split
