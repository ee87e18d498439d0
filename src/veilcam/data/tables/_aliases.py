"""Columns that hold the path, person, group or split under another name, or under none.

Each is used or refused. A column that has veilcam's own name settles its role.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from veilcam.core.errors import InputError, warn
from veilcam.data.tables._cells import COLUMNS, INDEX, is_unnamed
from veilcam.data.tables._column_roles import (
    IGNORED_PREFIXES,
    how_to_ignore,
    may_hold,
    only_column,
    squashed,
)
from veilcam.data.tables._side_names import side_named
from veilcam.data.tables._spelling import means_nobody, plain, spelling_key
from veilcam.data.tables._tokens import YES_OR_NO

Columns = dict[str, list[Any]]

_SIDE_FLAG = re.compile(
    "(?:is|in|for)?(?:(train)|test|val(?!id)|holdout)(?:ing)?(?:set|img|image)?"
)
_VAGUE_IDS = ("id", "name", "uid", "who")
_CONTENT = ("scene", "question", "answer", "people", "abnormal")


def with_own_names(source: Path, columns: Columns, use_split: bool = True) -> Columns:
    """Return the columns, with a copy under veilcam's name of each that stands in for one.

    Args:
        source: The table, for messages.
        columns: Each column's cells, with None where empty.
        use_split: False removes whatever may hold a split.
    """
    columns = dict(columns)
    if paths := _stand_ins(columns, "path"):
        columns["path"] = columns[max(paths, key=lambda name: len(set(columns[name])))]
    _find_subject(source, columns)
    _find_group(source, columns)
    if not use_split:
        for name in ["split", *_split_columns(columns)]:
            columns.pop(name, None)
    elif not _is_filled(columns, "split") and (names := _split_columns(columns)):
        name = _only(source, columns, names, "split")
        columns["split"] = _sides(source, name, columns.pop(name))
    _settle_unnamed(source, columns)
    return columns


def _is_filled(columns: Columns, name: str) -> bool:
    return any(cell is not None for cell in columns.get(name, ()))


def _others(columns: Columns) -> list[str]:
    own = (*COLUMNS, *_CONTENT)
    names = (name for name in columns if name not in own and not name.startswith(IGNORED_PREFIXES))
    return [name for name in names if _is_filled(columns, name)]


def _stand_ins(columns: Columns, role: str) -> list[str]:
    if _is_filled(columns, role):
        return []
    return [name for name in _others(columns) if may_hold(role, name)]


def _only(source: Path, columns: Columns, names: list[str], role: str) -> str:
    """The first of `names`, if all part the rows alike, as a person's id and name do."""
    combinations = set(zip(*(columns[name] for name in names), strict=True))
    alike = all(len(set(columns[name])) == len(combinations) for name in names)
    return names[0] if alike else only_column(source, names, role)


def _spans(values: Iterable[str | None], others: Iterable[object]) -> bool:
    """Whether rows with one value have several of `others`."""
    seen = defaultdict(set)
    for value, other in zip(values, others, strict=False):
        if value is not None and other is not None:
            seen[value].add(other)
    return any(len(found) > 1 for found in seen.values())


def _files(columns: Columns, count: int) -> list[object]:
    return [path or row for row, path in enumerate(columns.get("path") or [None] * count)]


def _joins_files(columns: Columns, name: str) -> bool:
    cells = columns[name]
    return len(set(cells)) > 1 and _spans(cells, _files(columns, len(cells)))


def _find_subject(source: Path, columns: Columns) -> None:
    if _is_filled(columns, "subject"):
        return
    if names := _stand_ins(columns, "subject"):
        name = _only(source, columns, names, "subject")
        is_flag = all(spelling_key(cell) in YES_OR_NO for cell in set(columns[name]) if cell)
        if not is_flag or squashed(name).endswith("id"):
            columns["subject"] = columns[name]
            return
    names = names or [n for n in _others(columns) if n in _VAGUE_IDS and _joins_files(columns, n)]
    if names:
        raise InputError(
            f"{source}: the column {names[0]!r} may name the people. If it does, rename it to "
            f"subject. {how_to_ignore(names[0])}"
        )


def _find_group(source: Path, columns: Columns) -> None:
    names = _stand_ins(columns, "group")
    if certain := [name for name in names if squashed(name).startswith("group")]:
        names = certain
    # A column that parts the rows as their files do adds nothing to the default.
    elif not (names := [name for name in names if _joins_files(columns, name)]):
        return
    name = _only(source, columns, names, "group")
    cells = columns[name]
    subjects = columns.get("subject", ())
    people = [spelling_key(cell) if cell and not means_nobody(cell) else None for cell in subjects]
    # Take 1 of two people may be one event or two.
    if _spans(columns.get("path", ()), cells) or (
        _spans(cells, people) and squashed(name) != "groupid"
    ):
        raise InputError(
            f"{source}: the column {name!r} may say which rows were recorded together. If equal "
            "values mean that, rename it to group. If it counts each person's takes, add a group "
            f"column that joins the two, such as ann-1. {how_to_ignore(name)}"
        )
    warn(
        f"The column `{name}` is read as `group`: rows that share a value are never split apart. "
        f"{how_to_ignore(name)}",
        about=source,
    )
    columns["group"] = cells


def _split_columns(columns: Columns) -> list[str]:
    def names_sides(name: str) -> bool:
        sides = [side_named(cell) for cell in set(columns[name]) if cell]
        return "train" in sides and len(set(sides)) > 1 and 2 * sides.count(None) < len(sides)

    return [name for name in _others(columns) if may_hold("split", name) or names_sides(name)]


def _sides(source: Path, name: str, cells: list[str | None]) -> list[str | None]:
    values = set(filter(None, cells))
    if any(map(side_named, values)):
        return cells
    flag = _SIDE_FLAG.fullmatch(squashed(name))
    if flag and None not in cells and {spelling_key(value) for value in values} <= YES_OR_NO.keys():
        trains = {value: YES_OR_NO[spelling_key(value)] == bool(flag[1]) for value in values}
        return ["train" if cell and trains[cell] else "test" for cell in cells]
    raise InputError(
        f"{source}: the column {name!r} may hold the split, but does not say train, val or test. "
        f"If it is the split, rename it to split and write those. {how_to_ignore(name)}"
    )


def _settle_unnamed(source: Path, columns: Columns) -> None:
    """Keep a data frame's index as a key, pass over stray remarks, and refuse the rest."""
    leading = True
    for name in list(columns):
        if not is_unnamed(name):
            leading = False
            continue
        cells = columns.pop(name)
        filled = [cell for cell in cells if cell is not None]
        if not filled:
            continue
        # Each pass through pandas adds an index, so several may come before the named columns.
        if leading and (_counts_rows(cells) or len(set(filled)) == len(cells)):
            columns.setdefault(INDEX, cells)
        elif 2 * len(filled) < len(cells) and not any(map(_is_code, filled)):
            warn(f"A column with no name is left out; it fills {len(filled)} rows.", about=source)
        else:
            raise InputError(
                f"{source}: a column has no name, but holds values such as {filled[0][:40]!r}. "
                "Name it in the header (note, if it is only that), or remove it."
            )


def _counts_rows(cells: list[str | None]) -> bool:
    """Data frames that were joined end to end each count their rows from 0."""
    count = -1
    for cell in cells:
        count = 0 if cell == "0" and count != 0 else count + 1
        if cell != str(count):
            return False
    return True


def _is_code(cell: str) -> bool:
    return bool(side_named(cell) or re.fullmatch(r"[\d.,:]+", plain(cell)))
