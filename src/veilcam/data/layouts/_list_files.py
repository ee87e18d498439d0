"""The text files that come with a data set: lists of each side's clips, and names of classes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from veilcam.core.errors import InputError, warn
from veilcam.data.layouts._listing import Line, read_lines, refuse_faults
from veilcam.data.tables._cells import has_header, read_text
from veilcam.data.tables._side_names import SPLITS, Split
from veilcam.data.tables._spelling import spelling_key
from veilcam.media import visible_entries

Sides = dict[Split, Path]

_SIDE = re.compile(rf"(?<![a-z])({'|'.join(SPLITS)})(?![a-z])[-_. ]?", re.IGNORECASE)
_SIDE_ANYWHERE = re.compile("|".join(SPLITS), re.IGNORECASE)
_NAMES_FILE = re.compile(r"label_(name|map)", re.IGNORECASE)
_UNNAMED_SET = "lists"
_NAMES_A_FILE = re.compile(r"\w\.(avi|mp4|mkv|mov|webm|jpe?g|png)\b", re.IGNORECASE)


def text_files(*folders: Path) -> list[Path]:
    entries = (entry for folder in folders if folder.is_dir() for entry in visible_entries(folder))
    return [entry for entry in entries if entry.suffix.lower() == ".txt" and entry.is_file()]


def side_of(path: Path) -> Split | None:
    found = _SIDE.search(path.stem)
    return SPLITS[found[1].lower()] if found else None


def is_list(path: Path, pattern: re.Pattern[str]) -> bool:
    """Whether a file has a line like `pattern`, and is no label table."""
    return path.suffix.lower() == ".txt" and _has_line(path, pattern) and not has_header(path)


def _has_line(path: Path, pattern: re.Pattern[str]) -> bool:
    try:
        return any(pattern.fullmatch(line.text) for line in read_lines(path))
    except InputError:
        return False  # any folder may hold notes in another encoding


def find_list_sets(files: Iterable[Path], pattern: re.Pattern[str]) -> dict[str, Sides]:
    """Lists whose names differ only by their side, under the rest of that name.

    One list with a line like `pattern` vouches for its set, so that damage to another is reported.
    """
    sets: dict[str, Sides] = defaultdict(dict)
    for file in files:
        if side := side_of(file):
            name = _SIDE.sub("", file.stem, count=1).strip("-_. ") or _UNNAMED_SET
            sets[name].setdefault(side, file)
    return {
        name: sides
        for name, sides in sets.items()
        if "train" in sides and len(sides) > 1
        if any(is_list(file, pattern) for file in sides.values())
    }


def warn_of_unused_lists(
    source: Path, files: Iterable[Path], sets: dict[str, Sides], clip: re.Pattern[str] | None = None
) -> None:
    """Of files that name a side and are in no set, those that mention a clip or are not text."""

    def may_be_list(file: Path) -> bool:
        try:
            text = read_text(file)
        except InputError:
            return True
        return bool(clip.search(text) if clip else _NAMES_A_FILE.search(text))

    used = {file for sides in sets.values() for file in sides.values()}
    named = (file for file in files if file not in used and _SIDE_ANYWHERE.search(file.stem))
    if unused := [file.name for file in named if may_be_list(file)]:
        lines = ", with only a clip's name on each line" if clip else ""
        warn(
            "Some files that look like lists are not used. For a split, save a pair of "
            f"lists in UTF-8 as NAME_train.txt and NAME_val.txt{lines}.",
            about=source,
            details=f"No split is made of {', '.join(unused)}.",
        )


def read_sides(sides: Sides) -> dict[Split, list[Line]]:
    """Each side's lines. Without a test list of its own, `val` is what a benchmark reports on."""
    lines = {side: read_lines(sides[side]) for side in SPLITS.values() if side in sides}
    val, test = ([line.text for line in lines.get(side, [])] for side in ("val", "test"))
    if val and (not test or set(val) == set(test)):
        lines["test"] = lines.pop("val")
    return lines


def read_class_names(files: Sequence[Path]) -> list[str]:
    """A name a line from the one `label_name` or `label_map` file; empty if there is none."""
    found = [file for file in files if _NAMES_FILE.search(file.name)]
    if not found:
        return []
    if len(found) > 1:
        raise InputError(
            f"{found[0].parent}: {' and '.join(file.name for file in found)} all name classes. "
            "Keep one of them."
        )
    names: dict[str, Line] = {}
    faults: list[tuple[Line | None, str]] = []
    previous = 0
    for line in read_lines(found[0]):
        if line.number != previous + 1:
            faults.append((line, "follows a blank line, which shifts the classes; remove that"))
        if (first := names.setdefault(spelling_key(line.text), line)) != line:
            faults.append((line, f"{line.text!r} is on line {first.number} too; rename one"))
        previous = line.number
    refuse_faults(found[0], faults)
    return [line.text for line in names.values()]
