"""The inputs that features were computed from, row for row with the labels."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from veilcam.core.errors import InputError, warn
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track
from veilcam.data._stills import read_stills
from veilcam.data.features._column import Column
from veilcam.data.features._files import read_features
from veilcam.data.features._keys import label_keys, match
from veilcam.data.features._load import as_surface
from veilcam.data.features._python import as_array
from veilcam.data.tables._spelling import spelling_key
from veilcam.data.tables._table import Dataset, Row, read_table
from veilcam.media import IMAGE_SUFFIXES, resize, visible_entries

_LONGEST_SIDE = 48  # pixels; decoders rebuild no more
_MIN_SIDE = 8
_SHOW_PROGRESS_FROM_FILES = 500
_FIX = "Give the labels a `path` column that names each row's image."
_UNSURE_ORDER = (
    "The input images are taken in natural order (2 before 10), which differs from their "
    f"alphabetical order, so they may not match the rows. {_FIX}"
)
_OTHER_PATHS = (
    "The labels' `path` names none of the input images, so they are joined by position and may "
    f"not match the rows. {_FIX}"
)
_FEATURES_REORDERED = (
    "The features and the labels are in different orders, and the inputs have no key, so they may "
    "not match the rows. Save all three in one order."
)


class LoadedInputs(NamedTuple):
    values: np.ndarray
    doubts: list[str]  # why its rows may not be those of the labels


def load_inputs(given: Any, dataset: Dataset, *, features_reordered: bool = False) -> LoadedInputs:
    """Read the inputs, in the order of the labels.

    Each row takes the image whose path ends most like its own. A table can also be joined by an
    id. Otherwise a folder is taken in natural order, and a table or an array by position.

    Args:
        given: A .npy file, a table with a `path` column, a folder of images, an array or a tensor.
        dataset: The labels.
        features_reordered: Whether a key put the features in another order than their file's.
    """
    source = Path(given) if isinstance(given, str | Path) else None
    if source and not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path.")
    doubts: list[str]
    if source is None or (source.suffix.lower() in (".npy", ".npz") and source.is_file()):
        values, keyed, doubts = _array(given, source, dataset), False, []
    else:
        rows, keyed, doubts = image_rows(source, dataset)
        values = _images(rows)
    doubts += [_FEATURES_REORDERED] * (features_reordered and not keyed)
    for doubt in doubts:
        warn(doubt, about=source or "inputs")
    return LoadedInputs(values, doubts)


def _array(given: Any, source: Path | None, dataset: Dataset) -> np.ndarray:
    name = source or "inputs"
    arrays = (
        [column.values for columns in read_features(source).values() for column in columns]
        if source
        else [as_array(given)]
    )
    if len(arrays) != 1 or not arrays[0].ndim or not arrays[0].size:
        raise InputError(
            f"{name}: is not one array of inputs. Give one, with a row for each label."
        )
    _check_count(name, len(arrays[0]), "rows", dataset)
    try:
        return as_surface(arrays[0])
    except InputError as error:
        raise InputError(f"{name}: {error}") from error


def _check_count(source: object, count: int, what: str, dataset: Dataset) -> None:
    if count != len(dataset.rows):
        raise InputError(
            f"{source}: has {count:,} {what}, but {dataset.source} has {len(dataset.rows):,} rows. "
            "Give one input for each row."
        )


def image_rows(source: Path, dataset: Dataset) -> tuple[Sequence[Row], bool, list[str]]:
    """Return the row to read for each label, whether a key chose them, and any doubts.

    Args:
        source: A folder of images, or a table with a `path` column.
        dataset: The labels.
    """
    if source.suffix.lower() in IMAGE_SUFFIXES and source.is_file():
        raise InputError(f"{source}: is one image. Name the folder that holds them all.")
    table = None if source.is_dir() else read_table(source, require=("path",))
    files = [] if table else list(_image_files(source, set()))
    rows = table.rows if table else [Row(1, file, str(file)) for file in files]
    if not rows:
        raise InputError(f"{source}: holds no images. Name a folder of them, a table or a .npy.")
    named = all(row.path for row in dataset.rows)
    if named and (joined := _by_path(rows, dataset, source)):
        return joined, True, []
    _check_count(source, len(rows), "rows" if table else "images", dataset)
    doubts = [_OTHER_PATHS] * named
    if table is None:
        alphabetical = files == sorted(files) == sorted(files, key=str)
        return rows, False, doubts or [_UNSURE_ORDER] * (not alphabetical)
    # Without a column of its own, a row's group is its path.
    own = {
        name: cells for name, cells in label_keys(table).items() if name not in ("path", "group")
    }
    columns = [Column(name, np.array(cells)) for name, cells in own.items()]
    try:
        found = match(columns, label_keys(dataset), dataset)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    keyed = bool(found.ids)
    return [rows[index] for index in found.order], keyed, doubts * (not keyed) + found.doubts


def _image_files(folder: Path, visited: set[Path]) -> Iterator[Path]:
    if (place := folder.resolve()) in visited:  # a link may lead back up
        return
    for entry in visible_entries(folder.absolute()):
        if entry.is_dir():
            yield from _image_files(entry, {*visited, place})
        elif entry.suffix.lower() in IMAGE_SUFFIXES:
            yield entry


def _by_path(rows: Sequence[Row], dataset: Dataset, source: Path) -> list[Row] | None:
    """For each label, the row whose path ends most like its own. None if no name is shared."""
    by_end: dict[tuple[object, ...], dict[Path | None, Row]] = defaultdict(dict)
    for row in rows:
        for end in _ends(row):
            by_end[end].setdefault(row.path, row)
    found = [
        next((list(by_end[end].values()) for end in _ends(row) if end in by_end), [])
        for row in dataset.rows
    ]
    if not any(found):
        return None
    owners: dict[Path | None, Path | None] = {}
    for label, alike in zip(dataset.rows, found, strict=True):
        if len(alike) != 1 or owners.setdefault(alike[0].path, label.path) != label.path:
            raise InputError(
                f"{source}: has no image that is clearly {label.path}, which {dataset.source} "
                f"names in row {label.line}. Add it, or spell the paths alike."
            )
    return [alike[0] for alike in found]


def _ends(row: Row) -> Iterator[tuple[object, ...]]:
    """The ends of a row's path from the longest on, each with and then without its suffix."""
    assert row.path is not None
    *folders, name = map(spelling_key, row.path.parts)
    for first in range(len(folders) + 1):
        for last in ((name,), (re.sub(r"\.\w+$", "", name), "")):
            yield (row.start or 0.0, *folders[first:], *last)


def _images(rows: Sequence[Row]) -> np.ndarray:
    """Every image in colour, at the size to which the first is shrunk."""

    def resized() -> Iterator[np.ndarray]:
        description = "Reading the inputs" * (len(rows) >= _SHOW_PROGRESS_FROM_FILES)
        size: list[int] = []
        for image in track(read_stills(rows, _LONGEST_SIDE), description, len(rows)):
            size = size or [max(_MIN_SIDE, side) for side in image.shape[:2]]
            yield resize(image, *size)[None]

    return to_memmap(resized())
