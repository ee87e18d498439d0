"""Features as the user gives them to checked arrays, row for row with the labels."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from veilcam.core.errors import InputError, printable, warn
from veilcam.core.memmap import chunks
from veilcam.data.features._column import Column, Surfaces, is_answer
from veilcam.data.features._encode import Encoded, encode
from veilcam.data.features._files import read_features
from veilcam.data.features._keys import Cells, feature_keys, is_plain_index, label_keys, match
from veilcam.data.features._python import index_of, surfaces_of
from veilcam.data.tables._table import Dataset

_COUNTER_FROM_ROWS = 10
_ENROL_ON, _SIMILAR = "enrol_on", "similar"
_ROLES = {_ENROL_ON: "the features to enrol on", _SIMILAR: "the features of similar inputs"}


@dataclass(frozen=True)
class LoadedSurface:
    values: np.ndarray
    tokens: np.ndarray | None  # see `Encoded`
    doubts: list[str]  # why its rows may not be those of the labels
    # The features to enrol on and these, encoded together so that a token means the same in both.
    other_key: tuple[np.ndarray, np.ndarray] | None
    similar: tuple[np.ndarray, np.ndarray] | None  # those of similar inputs and these, likewise
    reordered: bool  # whether a key changed the order of its rows


def load_features(
    features: Any,
    dataset: Dataset,
    *,
    labels: Any = None,
    enrol_on: Any = None,
    similar: Any = None,
    in_order: bool = False,
) -> dict[str, LoadedSurface]:
    """Read each surface, and put its rows in the order of the labels.

    Rows are joined by a path, an id, a pandas index or another column that both sides have, and by
    position only if there is none. In a .npz file or a mapping, an array with such a name is the
    key of the arrays beside it. An order that is in doubt denies the surface a pass.

    Args:
        features: A file; an array, tensor, list or data frame; or a mapping of names to those.
        dataset: The labels.
        labels: What the labels were made from. A data frame's index is a key.
        enrol_on: The same rows under another optical key, in any form that `features` takes.
        similar: The features of an input that is similar to each row's, in any such form too.
        in_order: Whether `features` are a model's outputs for the labels' rows. Then none of them
            is a key, even one that is named `id` or `subject`.
    """
    keys = label_keys(dataset, index_of(labels))
    source = _source(features, "features")
    aligned, ids, doubts, reordered = _aligned(
        features, source, dataset, None if in_order else keys
    )
    surfaces = _without_labels(aligned, ids, source)
    given = {_ENROL_ON: enrol_on, _SIMILAR: similar}
    if enrol_on is not None or similar is not None:
        keys = feature_keys([column for table in aligned.values() for column in table]) | keys
    others = {
        role: _same_columns(other, role, surfaces, dataset, keys)
        for role, other in given.items()
        if other is not None
    }
    loaded = {}
    for name, columns in surfaces.items():
        with _naming(source):
            values, tokens = _checked(encode(columns), name, source)
            pairs = {role: _encoded_together(others[role][name], role, columns) for role in others}
        loaded[printable(name)] = LoadedSurface(
            values, tokens, doubts[name], pairs.get(_ENROL_ON), pairs.get(_SIMILAR), reordered
        )
    return loaded


def as_surface(values: np.ndarray) -> np.ndarray:
    """Return an array of any type as `load_features` would: as real numbers, or as words.

    Args:
        values: Rows first.
    """
    return encode([Column("", values, "array")]).values


def _source(given: Any, otherwise: str) -> str:
    return str(given) if isinstance(given, str | Path) else otherwise


@contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from error


def _aligned(
    given: Any, source: str, dataset: Dataset, keys: Mapping[str, Cells] | None
) -> tuple[Surfaces, set[tuple[str, str]], dict[str, list[str]], bool]:
    """The surfaces in the labels' order, each id's (surface, column), doubts, and if rows moved."""
    count = len(dataset.rows)
    surfaces = (
        read_features(Path(given), count) if isinstance(given, str | Path) else surfaces_of(given)
    )
    with _naming(source):
        for name, columns in surfaces.items():
            for column in columns:
                _check_rows(name, column.values, dataset)
        # An array of ids, as in a .npz, is the key of all the arrays beside it.
        shared = [table[0] for table in surfaces.values() if table and table[0].kind == "array"]
        ids, doubts, reordered = set(), {}, False
        for name, columns in surfaces.items():
            own = [column for column in columns if column.kind != "array"]
            found = match([] if keys is None else [*own, *shared], keys or {}, dataset)
            ids |= {(name, column.name) for column in found.ids}
            doubts[name] = found.doubts
            if (found.order != np.arange(count)).any():
                reordered = True
                surfaces[name] = [replace(c, values=c.values[found.order]) for c in columns]
    for doubt in dict.fromkeys(doubt for listed in doubts.values() for doubt in listed):
        warn(doubt, about=source)
    return surfaces, ids, doubts, reordered


def _check_rows(name: str, values: np.ndarray, dataset: Dataset) -> None:
    rows = len(dataset.rows)
    if values.shape[:1] != (rows,):
        fix = "Put the rows on its first axis." if rows in values.shape else "Give one for each."
        shape = f" (its shape is {values.shape})" * (values.ndim != 1)
        raise InputError(
            f"{name!r} has {len(values) if values.ndim else 0} rows{shape}, "
            f"but {dataset.source} has {rows}. {fix}"
        )


def _without_labels(surfaces: Surfaces, ids: set[tuple[str, str]], source: str) -> Surfaces:
    kept: Surfaces = {}
    for name, columns in surfaces.items():
        left_out = []
        for column in columns:
            is_label = column.kind != "array" and is_answer(column.name)
            if is_plain_index(column):
                continue
            if is_label or (name, column.name) in ids:
                left_out.append(repr(column.name))
            else:
                kept.setdefault(name, []).append(column)
        if left_out:
            warn(
                "columns that only label or name the rows are not audited, as they would give the "
                "answer away. Rename one to have it audited.",
                about=source,
                details=f"Left out: {', '.join(left_out)}.",
            )
        if name in kept:
            _warn_of_oddities(kept[name], source)
        elif not any(column.kind == "array" for column in columns):
            raise InputError(
                f"{source}: has no columns of features. Name the features, not the labels."
            )
    if not kept:
        raise InputError(f"{source}: there are no arrays to audit. Give at least one.")
    return kept


def _warn_of_oddities(columns: Sequence[Column], source: str) -> None:
    first, count = columns[0], len(columns[0].values)
    if first.kind == "index":
        warn(
            "its index is neither row numbers nor a key of the labels, so it is audited too. "
            "Remove it unless the system discloses it.",
            about=source,
        )
    elif (
        len(columns) > 1
        and count >= _COUNTER_FROM_ROWS
        and first.values.dtype.kind in "iuf"
        and any(np.array_equal(first.values, start + np.arange(count)) for start in (0, 1))
    ):
        warn(
            "its first column counts the rows, which gives sorted labels away. "
            "Remove it unless the system discloses it.",
            about=source,
        )


def _checked(encoded: Encoded, name: str, source: str) -> Encoded:
    values = encoded.values
    if not values.size:
        raise InputError(f"{name!r} holds no numbers or text. Export it again.")
    which = f"The surface is {name!r}."
    if values.dtype.kind == "f":
        gaps = sum(int((~np.isfinite(chunk)).sum()) for chunk in chunks(values))
        if gaps == values.size:
            raise InputError(f"{name!r} holds nothing but NaN or infinity. Export it again.")
        if gaps:
            message = f"{gaps} values are NaN or infinite. Where they fall is audited too."
            warn(message, about=source, details=which)
    if all((chunk == values[:1]).all() for chunk in chunks(values)):
        warn(
            "a surface is the same in every row, so it cannot leak. "
            "Check that it was exported right.",
            about=source,
            details=which,
        )
    return encoded


def _same_columns(
    given: Any, role: str, surfaces: Surfaces, dataset: Dataset, keys: Mapping[str, Cells]
) -> Surfaces:
    """Other features of the same rows, with the surfaces and columns of `surfaces`."""
    source = _source(given, role)
    aligned, ids, *_ = _aligned(given, source, dataset, keys)
    wanted = {column.name for columns in surfaces.values() for column in columns}
    others = _without_labels(aligned, {pair for pair in ids if pair[1] not in wanted}, source)
    if len(others) == len(surfaces) == 1:
        others = dict(zip(surfaces, others.values(), strict=True))
    if others.keys() != surfaces.keys():
        raise InputError(
            f"{source}: {_ROLES[role]} are {list(others)}. They must be {list(surfaces)}."
        )
    for name, columns in surfaces.items():
        by_name = {column.name: column for column in others[name]}
        if sorted(by_name) == sorted(column.name for column in columns):
            others[name] = [by_name[column.name] for column in columns]
    return others


def _encoded_together(
    others: Sequence[Column], role: str, columns: Sequence[Column]
) -> tuple[np.ndarray, np.ndarray]:
    def form(values: np.ndarray) -> tuple[tuple[int, ...], str]:
        return (
            len(values),
            np.size(values[0]),
        ), "text" if values.dtype.kind in "USO" else "numbers"

    forms = [[form(column.values) for column in side] for side in (others, columns)]
    if forms[0] == forms[1] and any(kind == "text" for _, kind in forms[0]):
        both = [
            replace(
                own, values=np.concatenate([other.values.reshape(own.values.shape), own.values])
            )
            for other, own in zip(others, columns, strict=True)
        ]
        enrolled, tested = np.split(encode(both).values, 2)
    else:
        enrolled, tested = encode(others).values, encode(columns).values
    if enrolled.shape != tested.shape or form(enrolled) != form(tested):
        raise InputError(
            f"{_ROLES[role]} are {form(enrolled)[1]} of shape {enrolled.shape}. "
            f"They must be {form(tested)[1]} of shape {tested.shape}."
        )
    return enrolled, tested
