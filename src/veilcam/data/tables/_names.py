"""The columns of a label table that hold names: one spelling for each, or a refusal."""

from collections.abc import Sequence
from pathlib import Path

from veilcam.core.errors import warn
from veilcam.data.tables._cells import ATTRIBUTE_PREFIX, Problem
from veilcam.data.tables._numbers import plain_number
from veilcam.data.tables._spelling import alike_spellings, has_lost_digits, means_nobody, plain

_IDS = ("subject", "group", "recording")
_NAMES = (*_IDS, "label", "camera", "scene")
# Joining two groups by mistake costs only precision, and never lets a take onto both sides.
_SAFE_TO_JOIN = ("group", "recording")


def holds_names(column: str) -> bool:
    return column in _NAMES or column.startswith(ATTRIBUTE_PREFIX)


def unified(
    source: Path, column: str, lines: Sequence[int], cells: Sequence[str | None]
) -> tuple[list[str | None], list[Problem]]:
    """Return a column's cells with one spelling for each name, and those that are in doubt.

    Args:
        source: The table, for warnings.
        column: The column's name.
        lines: The line of each cell.
        cells: The column's text, with None where it is empty.
    """
    distinct = list(filter(None, dict.fromkeys(cells)))
    nobody = list(filter(means_nobody, distinct)) if column == "subject" else []
    if nobody:
        warn(
            "Rows whose subject is a placeholder are taken to show nobody known.",
            about=source,
            details=f"The placeholders are {', '.join(map(repr, nobody))}.",
        )
    kept: dict[str | None, str | None] = dict.fromkeys(nobody)
    rounded = filter(has_lost_digits, distinct) if column in _IDS else ()
    doubts = dict.fromkeys(rounded, "has lost digits, so ids may have merged; save them as text")
    joined = []
    for usual, *others in alike_spellings(cell for cell in cells if cell and cell not in kept):
        for other in others:
            if plain(other) == plain(usual) or _is_same_measurement(column, other, usual):
                kept[other] = usual
            elif column in _SAFE_TO_JOIN or plain(other).casefold() == plain(usual).casefold():
                kept[other] = usual
                joined.append(f"{other!r} is read as {usual!r}")
            else:
                doubts[other] = f"may be {usual!r}; spell them alike, or rename one if they differ"
    if joined:
        warn(
            f"Values of `{column}` that differ only in spelling are taken as one. "
            "Rename them if they are different.",
            about=source,
            details=f"{'; '.join(joined)}.",
        )
    problems = [
        (line, f"{column} {cell!r} {doubts[cell]}")
        for line, cell in zip(lines, cells, strict=True)
        if cell in doubts
    ]
    return [kept.get(cell, cell) for cell in cells], problems


def _is_same_measurement(column: str, first: str, second: str) -> bool:
    """A height of 1.70 is 1.7, although the participants 1.10 and 1.1 may differ."""
    try:
        numbers = {float(plain_number(cell)) for cell in (first, second)}
    except ValueError:
        return False
    return column.startswith(ATTRIBUTE_PREFIX) and len(numbers) == 1
