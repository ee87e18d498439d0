"""What the reader of a public action data set gives, before its recordings are opened."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from veilcam.core.errors import InputError
from veilcam.data.tables._cells import read_text
from veilcam.data.tables._table import Row

NO_SPLIT = "none"


class Line(NamedTuple):
    file: Path
    number: int
    text: str


class Entry(NamedTuple):
    row: Row
    line: Line | None = None  # that names it, unless it was found on disk
    frames: range | None = None  # counted from 0; its seconds are known once the file is open


@dataclass
class Listing:
    layout: str
    split: str
    splits: Sequence[str]  # all that could be chosen
    entries: list[Entry] = field(default_factory=list)
    faults: list[tuple[Line | None, str]] = field(default_factory=list)

    @property
    def next_number(self) -> int:
        return len(self.entries) + 1


def read_lines(path: Path) -> list[Line]:
    """The lines that are not blank, stripped."""
    numbered = enumerate(read_text(path).splitlines(), 1)
    if lines := [Line(path, number, text.strip()) for number, text in numbered if text.strip()]:
        return lines
    raise InputError(f"{path}: is empty. Copy it again, or remove it.")


def choose_split(source: Path, asked: str | None, offered: Sequence[str]) -> str:
    """The split that was asked for, or else the first."""
    choices = [*offered, NO_SPLIT]
    chosen = next((name for name in choices if asked is None or name.lower() == asked.lower()), "")
    if chosen:
        return chosen
    if offered:
        raise InputError(f"{source}: has no split {asked!r}. Choose from {', '.join(choices)}.")
    raise InputError(
        f"{source}: has no named splits, so none is called {asked!r}. Leave out --split, or name "
        "the folder of a public data set, with no labels.csv in it."
    )


def refuse_faults(source: Path, faults: Sequence[tuple[Line | None, str]]) -> None:
    if not faults:
        return
    ordered = sorted(faults, key=lambda fault: fault[0][:2] if fault[0] else (Path(), 0))
    causes = dict.fromkeys(
        f"\n  {line.file.name}, line {line.number}: {cause}" if line else f"\n  {cause}"
        for line, cause in ordered
    )
    count = len(causes)
    raise InputError(f"{source}: {count} fault{'s' * (count != 1)} to correct:{''.join(causes)}")
