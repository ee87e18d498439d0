"""mmaction2's lists: `video label`, `folder frames label` or `folder offset frames label`.

Paths start from the list's folder or its parent, or from `videos_SIDE`, `rawframes_SIDE`, `SIDE`,
`videos` or `rawframes` there. Lines with several labels are refused, and JSON annotations are not
read.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from veilcam.core.errors import InputError, warn
from veilcam.data.layouts._list_files import (
    Sides,
    find_list_sets,
    is_list,
    read_class_names,
    read_sides,
    side_of,
    text_files,
    warn_of_unused_lists,
)
from veilcam.data.layouts._listing import NO_SPLIT, Entry, Line, Listing, choose_split, read_lines
from veilcam.data.layouts._takes import grouped_by_take
from veilcam.data.tables._paths import PathFinder
from veilcam.data.tables._side_names import Split
from veilcam.data.tables._table import Row
from veilcam.media import frame_files, visible_entries

_LAYOUT = "mmaction2"
_LINE = re.compile(r"([^\0]*?[^\s\0])((?:\s+-?[0-9]{1,9})+)")
_LINES_TO_FIND_ROOT = 50
_ONE_LABEL = "a row has one label, so keep one"


def is_annotation_file(path: Path) -> bool:
    return is_list(path, _LINE)


def find_lists(folder: Path) -> dict[str, Sides]:
    texts = text_files(folder)
    sets = find_list_sets(texts, _LINE)
    warn_of_unused_lists(folder, texts, sets)
    # Videos come first, as they know their frame rate.
    return dict(sorted(sets.items(), key=lambda named: "rawframes" in named[0]))


def read_list(path: Path, split: str | None) -> Listing:
    return _read(Listing(_LAYOUT, choose_split(path, split, ()), ()), {None: read_lines(path)})


def read_lists(folder: Path, sets: dict[str, Sides], split: str | None) -> Listing:
    listing = Listing(_LAYOUT, choose_split(folder, split, list(sets)), list(sets))
    sides = dict(sets.get(listing.split) or next(iter(sets.values())))
    if {"val", "test"} <= sides.keys() and _withholds_labels(sides):
        warn("has no labels, so the val list is the test side.", about=sides.pop("test"))
    return _read(listing, dict(read_sides(sides).items()))


def _withholds_labels(sides: Sides) -> bool:
    known, test = ([_parse(line)[1] for line in read_lines(sides[s])] for s in ("val", "test"))
    fewest = min(map(len, filter(None, known)), default=1)
    return all(len(numbers) < fewest or numbers[-1] < 0 for numbers in test)


def _parse(line: Line) -> tuple[str, list[int]]:
    match = _LINE.fullmatch(line.text)
    return (match[1], list(map(int, match[2].split()))) if match else (line.text, [])


def _read(listing: Listing, sides: Mapping[Split | None, list[Line]]) -> Listing:
    names = read_class_names(text_files(next(iter(sides.values()))[0].file.parent))
    for side, lines in sides.items():
        finder = _find_root(lines)
        for line in lines:
            name, numbers = _parse(line)
            try:
                if not numbers:
                    raise ValueError(
                        f"{name[:60]!r} ends in no label; write a path, a space and a whole number"
                    )
                path, group = finder.find(name)
                frames = _frames(path, numbers[:-1])
                label = _label(numbers[-1], names)
            except ValueError as error:
                listing.faults.append((line, str(error)))
                continue
            kept = None if listing.split == NO_SPLIT else side
            row = Row(listing.next_number, path, group, label=label, split=kept)
            listing.entries.append(Entry(row, line, frames))
    rows = grouped_by_take([entry.row for entry in listing.entries])
    listing.entries = [e._replace(row=row) for e, row in zip(listing.entries, rows, strict=True)]
    return listing


def _find_root(lines: Sequence[Line]) -> PathFinder:
    """mmaction2 keeps the folder that paths start from in a config, so it has to be looked for."""
    file = lines[0].file
    step = -(-len(lines) // _LINES_TO_FIND_ROOT)
    names = [name for name, numbers in map(_parse, lines[::step]) if numbers]

    def found_in(folder: Path) -> int:
        finder = PathFinder(folder)
        return sum(finder.find(name)[0].exists() for name in names)

    home, side = file.parent.resolve(), side_of(file)
    sided = (f"videos_{side}", f"rawframes_{side}", side) if side else ()
    usual = (*sided, "", "videos", "rawframes")
    roots = (base / name for base in (home, home.parent) for name in usual)
    best = max(filter(os.path.isdir, roots), key=found_in)
    if not names or found_in(best):
        return PathFinder(best)
    others = [entry for entry in visible_entries(home) if entry.is_dir() and found_in(entry)]
    if len(others) == 1:
        return PathFinder(others[0])
    where = f"is in {' and '.join(folder.name for folder in others)}" if others else "is not found"
    raise InputError(
        f"{file}: {names[0]} {where}. Put the list in the folder that its paths start from, "
        "or link to that folder as videos or rawframes beside the list."
    )


def _frames(path: Path, numbers: Sequence[int]) -> range | None:
    """Which images of a folder the numbers before the label choose; None for all."""
    if not path.is_dir():
        if numbers and path.exists():
            raise ValueError(f"{path.name} is followed by {len(numbers) + 1} numbers; {_ONE_LABEL}")
        return None
    if not numbers:
        raise ValueError(f"{path.name} is a folder; write its number of frames, then its label")
    total = len(frame_files(path))
    *offsets, count = numbers
    offset = sum(offsets)
    if len(offsets) > 1 or offset >= total > 0:
        raise ValueError(f"{path.name} has several labels, or an offset past its end; {_ONE_LABEL}")
    if offset < 0 or count < 1 or offset + count > total:
        raise ValueError(
            f"asks for {count} frames{f' after the first {offset}' * bool(offset)}, but "
            f"{path.name} holds {total}; correct the line, or extract the frames again"
        )
    return None if count == total else range(offset, offset + count)


def _label(number: int, names: Sequence[str]) -> str:
    if number < 0:
        raise ValueError(f"label {number} is no class; count classes from 0")
    if names and number >= len(names):
        raise ValueError(f"label {number} is not among the {len(names)} names of classes; add it")
    return names[number] if names else str(number)
