"""Match rows of features to rows of labels: by a key if both have one, else by position."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from veilcam.core.errors import InputError
from veilcam.data.features._column import Column
from veilcam.data.features._quantities import microseconds
from veilcam.data.tables._cells import INDEX, column_name
from veilcam.data.tables._column_roles import role_of, squashed
from veilcam.data.tables._paths import PathFinder
from veilcam.data.tables._spelling import spelling_key
from veilcam.data.tables._table import Dataset, Row
from veilcam.data.tables._tokens import MISSING

Cells = Sequence[str]

_FIELDS = ("path", "subject", "group", "recording", "camera", "start", "end", "time")
_ID = re.compile(r"((.*[_.-])|row|sample|item|record|frame)?(id|idx|index|key|u?uid|guid)s?|names?")
_PLACE = re.compile(r"(frame|row|sample|window|step)(no|nr|num|number)?|timestamp|t")
_OUTPUT = re.compile("class|label|token|pred|cluster|category")
_FILE_NAME = re.compile(r".{1,300}\.[a-z]\w{1,4}", re.IGNORECASE)
_BY_POSITION = "or remove the column if the rows are in the same order."
_UNUSED_KEY = (
    "A column that both the features and the labels have runs in another order in each, but its "
    "values differ, so the rows are joined by position and may not match. Make its values equal, "
    "or rename it if the rows are in the same order."
)


class Match(NamedTuple):
    order: np.ndarray  # for each row of the labels, its row of the features
    ids: list[Column]  # the key columns that do nothing but name rows
    doubts: list[str]  # why the match may be wrong


class _Key(NamedTuple):
    column: Column
    name: str  # in the labels
    ours: Cells
    theirs: Cells


def label_keys(dataset: Dataset, index: Sequence[Column] = ()) -> dict[str, Cells]:
    """Return the label columns that features may be joined by, as text.

    Args:
        dataset: The labels.
        index: The levels of their index, if they came as a data frame.
    """
    rows = dataset.rows
    keys: dict[str, Cells] = {column_name(level.name): _cells(level.values) for level in index}
    for name in dict.fromkeys(name for row in rows for name in row.extra):
        keys[name] = [row.extra.get(name, "") for row in rows]
    for name in _FIELDS:
        if any(getattr(row, name) is not None for row in rows):
            keys[name] = _cells(np.array([getattr(row, name) for row in rows], object))
    return keys


def feature_keys(columns: Sequence[Column]) -> dict[str, Cells]:
    """Return the columns that name rows, for other features to be joined by."""
    return {_name(column): _cells(column.values) for column in columns if _is_id(column)}


def match(columns: Sequence[Column], labels: Mapping[str, Cells], dataset: Dataset) -> Match:
    """Join by as many keys as it takes to tell the rows apart.

    Raises:
        InputError: If the keys disagree, with a message that lacks only the file's name.
    """
    count = len(dataset.rows)
    ours: Sequence[Hashable] = [()] * count
    theirs: Sequence[Hashable] = ours
    candidates = sorted(_candidates(columns, labels, dataset.source.parent), key=_priority)
    used: list[_Key] = []
    for key in candidates:
        if len(set(ours)) == count:
            break
        both = list(zip(ours, key.ours, strict=True)), list(zip(theirs, key.theirs, strict=True))
        if Counter(both[0]) == Counter(both[1]):
            ours, theirs = both
            used.append(key)
        elif _must_agree(key) and Counter(key.ours) != Counter(key.theirs):
            lacking = sum((Counter(key.ours) - Counter(key.theirs)).values())
            raise InputError(
                f"{lacking} values of {key.column.name!r} are not in the labels' {key.name!r}. "
                f"Spell them alike, {_BY_POSITION}"
            )
    places = defaultdict(list)
    for row in reversed(range(count)):
        places[ours[row]].append(row)
    order = np.array([places[value].pop() for value in theirs])
    if ours != theirs and not _labels_agree(theirs, dataset.rows):
        raise InputError(
            f"its rows are in another order than the labels, and {used[0].column.name!r} does not "
            "tell them apart. Add an `id` column to both, with a different value in each row."
        )
    for key in candidates:
        if key.name in ("subject", "group"):
            _refuse_contradiction(key, order)
    ids = [key.column for key in candidates if _names_rows(key, order)]
    doubts = _doubts(columns, used, count)
    unsettled = not _labels_agree(theirs, dataset.rows)
    if unsettled and any(_shows_another_order(key, order) for key in candidates):
        doubts.append(_UNUSED_KEY)
    return Match(order, ids, doubts)


def is_plain_index(column: Column) -> bool:
    """Whether a column is a data frame's row numbers, and so no feature."""
    return column.kind == "index" and bool(_ID.fullmatch(_name(column))) and _numbers_rows(column)


def _numbers_rows(column: Column) -> bool:
    """Whether a column could be row numbers, of a table that was filtered, shuffled or joined."""
    values = column.values
    if values.dtype.kind not in "iuf" or not np.array_equal(values, np.round(values)):
        return False
    small = values.min() >= 0 and values.max() < max(100 * len(values), 100_000)
    # Frames that were joined end to end repeat their numbers, but each counts up.
    counts = len(np.unique(values)) == len(values) or 2 * (np.diff(values) == 1).sum() > len(values)
    return bool(small and counts)


def _name(column: Column) -> str:
    name = column_name(column.name)
    return INDEX if re.fullmatch(r"unnamed:_0|idx", name) else name


def _is_id(column: Column) -> bool:
    name = _name(column)
    named = _ID.fullmatch(name) or role_of(name.removesuffix("s")) == "path"
    return _is_scalar(column) and bool(named or column.kind == "index")


def _is_scalar(column: Column) -> bool:
    values = column.values
    return values[0].size == 1 if values.ndim > 1 else not np.ndim(values[0])


def _cells(values: np.ndarray) -> list[str]:
    cells = values.ravel() if values.dtype.kind in "mM" else values.ravel().tolist()
    texts = (
        cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell) for cell in cells
    )
    return ["" if text.lower() in MISSING else text for text in texts]


def _comparable(cells: Cells) -> Cells:
    dates = microseconds(cells)
    return [str(dates[cell]) if cell in dates else spelling_key(cell) for cell in cells]


def _candidates(
    columns: Sequence[Column], labels: Mapping[str, Cells], folder: Path
) -> Iterator[_Key]:
    @cache
    def theirs(name: str) -> Cells:
        return _comparable(labels[name])

    by_letters = {squashed(name).removesuffix("s"): name for name in labels}
    for column in filter(_is_scalar, columns):
        own = _name(column)
        name = by_letters.get(squashed(own).removesuffix("s")) or role_of(own.removesuffix("s"))
        if not (name in labels or _is_id(column)) or _OUTPUT.search(own):
            continue
        cells = _cells(column.values)
        ours = _comparable(cells)
        if name == "path" and name in labels:
            yield _Key(column, name, *_paths(cells, labels[name], folder))
        elif name in labels and name is not None:
            key = _Key(column, name, ours, theirs(name))
            if (
                _is_id(column)
                or name in _FIELDS
                or _PLACE.fullmatch(squashed(name))
                or _unique(ours)
            ):
                yield key
        if not _is_id(column) or (name in labels and column.kind != "index"):
            continue
        if own == INDEX and _is_counter(ours):
            continue
        # The same ids may have another name in the labels.
        for other in labels:
            key = _Key(column, other, ours, theirs(other))
            if other == "path":
                key = _Key(column, other, *_paths(cells, labels[other], folder))
            alike = other != name and Counter(key.ours) == Counter(key.theirs)
            alike &= other == "path" or _unique(ours)
            # Any two columns that count rows hold the same numbers, whatever they mean.
            if alike and (not _numbers_rows(column) or _ID.fullmatch(other) or other == "path"):
                yield key


def _paths(ours: Cells, theirs: Cells, folder: Path) -> tuple[Cells, Cells]:
    """Both sides' paths, cut to the longest ends that agree, if need be without suffixes."""
    finder = PathFinder(folder)
    found = [str(finder.find(cell)[0]) if cell and "\0" not in cell else "" for cell in ours]
    if Counter(found) == Counter(theirs):
        return found, theirs
    sides = [[re.split(r"[/\\]+", cell) for cell in side] for side in (ours, theirs)]
    for suffix in ("$^", r"\.\w+$"):
        for depth in range(max(map(len, sides[0])), 0, -1):
            left, right = (
                [spelling_key(re.sub(suffix, "", "/".join(parts[-depth:]))) for parts in side]
                for side in sides
            )
            if Counter(left) == Counter(right) and len(set(right)) == len(set(theirs)):
                return left, right
    return found, theirs


def _unique(cells: Cells) -> bool:
    return len(set(cells)) == len(cells)


def _is_counter(cells: Cells) -> bool:
    return any(list(cells) == [str(row + first) for row in range(len(cells))] for first in (0, 1))


def _is_row_numbers(key: _Key) -> bool:
    ours = _name(key.column) == INDEX and _numbers_rows(key.column)
    return ours or (key.name == INDEX and all(map(str.isdecimal, key.theirs)))


def _priority(key: _Key) -> tuple[bool, ...]:
    """Paths first, then ids. Row numbers come last, since any table has them, in any order."""
    return _is_row_numbers(key), key.name != "path", not _unique(key.ours), not _is_id(key.column)


def _must_agree(key: _Key) -> bool:
    if key.name == "path":
        names_files = _FILE_NAME.fullmatch(_cells(key.column.values[:1])[0])
        return _name(key.column) == "path" or bool(names_files)
    return _is_id(key.column) and _unique(key.theirs) and not _is_row_numbers(key)


def _labels_agree(keys: Sequence[Hashable], rows: Sequence[Row]) -> bool:
    """Whether it does not matter which of the rows with one key is which."""
    labelled = {
        (key, row.subject, row.group, *sorted(row.attrs.items()))
        for key, row in zip(keys, rows, strict=True)
    }
    return len(labelled) == len(set(keys))


def _refuse_contradiction(key: _Key, order: np.ndarray) -> None:
    pairs = {
        (key.ours[row], theirs)
        for row, theirs in zip(order.tolist(), key.theirs, strict=True)
        if key.ours[row] and theirs
    }
    # Under another name, it may be the system's own guess at the person.
    is_label = _name(key.column) == key.name and key.column.kind != "array"
    if is_label and len(pairs) > max(len({pair[side] for pair in pairs}) for side in (0, 1)):
        raise InputError(
            f"its column {key.column.name!r} contradicts the labels' {key.name!r}, so the rows "
            "may be in another order. Add an `id` column to both, or rename or remove that column."
        )


def _names_rows(key: _Key, order: np.ndarray) -> bool:
    agrees = [key.ours[row] for row in order.tolist()] == list(key.theirs)
    return agrees and _is_id(key.column) and (key.name == "path" or _unique(key.ours))


def _shows_another_order(key: _Key, order: np.ndarray) -> bool:
    """Whether a key that cannot join, such as rounded times, would agree far better if sorted."""
    if _is_row_numbers(key) or 2 * len(set(key.ours)) <= len(order):
        return False
    ours, theirs = np.array(key.ours)[order], np.array(key.theirs)
    with suppress(ValueError):
        left, right = ours.astype(float), theirs.astype(float)
        return bool(10 * np.std(np.sort(left) - np.sort(right)) < np.std(left - right))
    return bool(len(set(ours) & set(theirs)) > len(order) / 2 > (ours == theirs).sum())


def _doubts(columns: Sequence[Column], used: Sequence[_Key], count: int) -> list[str]:
    """A shuffled index may mean that only one side was shuffled, or that the other was reset."""
    if used:
        first = used[0]
        doubtful = _is_row_numbers(first) and _is_counter(first.ours) != _is_counter(first.theirs)
    else:
        doubtful = any(
            (np.diff(column.values.ravel().astype(float)) < 0).sum() > count / 4
            for column in columns
            if (column.kind == "index" or _name(column) in (INDEX, "id")) and _numbers_rows(column)
        )
    doubt = (
        "Only one of the features and the labels has a shuffled index, so their rows may not "
        f"match; they are joined by {'that index' if used else 'position'}. Give both the same "
        "`id` column, or reset the index."
    )
    return [doubt] if doubtful else []
