"""DATA as the user names it to rows whose media is known to open."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from veilcam._errors import InputError, printable, warn
from veilcam._progress import track
from veilcam.data import _mpiigaze, _openeds
from veilcam.data._table import Dataset, Row, finish, parse_table, warn_of_odd_rows
from veilcam.data._table_cells import Problem
from veilcam.media import MEDIA_SUFFIXES, MediaInfo, probe, visible_entries

_TABLE_NAME = "labels.csv"
_SHOW_PROGRESS_FROM_FILES = 500
_MODEL_FILES = {"model.json", "weights.safetensors"}
_OUTPUT_NAMES = {"results.json", "models", "work"}
_LAYOUTS = (
    ("MPIIGaze", _mpiigaze.find_days, _mpiigaze.read_rows),
    ("OpenEDS 2020", _openeds.find_sequences, _openeds.read_rows),
)
_LAYOUT_COLUMNS = ("path", "subject", "group", "yaw", "pitch", "time", "recording")


def load_dataset(source: Path, *, require: Sequence[str] = ("label",)) -> Dataset:
    """Load a folder with `labels.csv`, such a table, a public layout or a folder per class.

    Each column in `require` must be there and, except for `subject`, filled in every row.
    """
    source = Path(source)
    if source.is_dir():
        entries = visible_entries(source)
        table = next((entry for entry in entries if entry.name.lower() == _TABLE_NAME), None)
        if table is None:
            folders = [entry for entry in entries if entry.is_dir()]
            return _load_layout(source, require) or _load_classes(source, folders, require)
        source = table
    elif not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path.")
    elif source.suffix.lower() in MEDIA_SUFFIXES:
        raise InputError(
            f"{source}: one recording is not a data set. "
            f"Name a table, a folder with {_TABLE_NAME} or a folder per class."
        )
    dataset, problems = parse_table(source, ("path", *require))
    return finish(dataset, [*problems, *_media_problems(dataset.rows)])


def _load_layout(source: Path, require: Sequence[str]) -> Dataset | None:
    for name, find, read in _LAYOUTS:
        if not (parts := find(source)):
            continue
        missing = [column for column in require if column not in _LAYOUT_COLUMNS]
        if missing:
            raise InputError(
                f"{source}: {name} gives gaze, and no {' or '.join(missing)}. Choose the gaze task."
            )
        rows = read(source, parts)
        if not rows:
            raise InputError(f"{source}: this copy of {name} holds no samples. Unpack it again.")
        if "subject" in require and not any(row.subject for row in rows):
            raise InputError(f"{source}: names no people. {_openeds.HOW_TO_ADD_SUBJECTS}")
        warn_of_odd_rows(source, rows)
        return Dataset(source, source.resolve().name, tuple(rows))
    return None


def _load_classes(source: Path, classes: list[Path], require: Sequence[str]) -> Dataset:
    recordings = {folder: _recordings(folder) for folder in classes if not _is_output(folder)}
    if not any(recordings.values()):
        raise InputError(
            f"{source}: has neither {_TABLE_NAME} nor folders of recordings. "
            f"Add a {_TABLE_NAME} with the columns path and label, or make a folder per class."
        )
    missing = [name for name in require if name not in ("path", "label", "group")]
    if missing:
        raise InputError(
            f"{source}: a folder per class gives no {' or '.join(missing)}. "
            f"Add a {_TABLE_NAME} with the columns {', '.join(['path', *missing])}."
        )
    rows: list[Row] = []
    for folder, paths in recordings.items():
        if not paths:
            warn(f"{folder}: holds no recordings, so it is not a class.")
        label = unicodedata.normalize("NFC", printable(folder.name))
        for path in paths:
            rows.append(Row(len(rows) + 1, path, group=os.path.realpath(path), label=label))
    listing = "".join(f"\n  {cause}" for _, cause in _media_problems(rows))
    if listing:
        raise InputError(f"{source}: recordings to replace or remove:{listing}")
    warn_of_odd_rows(source, rows)
    return Dataset(source, source.resolve().name, tuple(rows))


def _recordings(folder: Path) -> list[Path]:
    return [
        entry
        for entry in visible_entries(folder.resolve())
        if entry.suffix.lower() in MEDIA_SUFFIXES or (entry.is_dir() and not _is_output(entry))
    ]


def _is_output(folder: Path) -> bool:
    """Whether a folder holds a study, a model or an audit, at any depth, and no recordings."""
    names = {folder.name}
    for _, folders, files in os.walk(folder, followlinks=True):
        if _MODEL_FILES.issubset(files):  # whose pictures are its optic's
            names.add("models")
        elif any(Path(name).suffix.lower() in MEDIA_SUFFIXES for name in files):
            return False
        names.update(folders, files)
    return not names.isdisjoint(_OUTPUT_NAMES)


def _media_problems(rows: Sequence[Row]) -> Iterator[Problem]:
    probed = _probe_all(list(dict.fromkeys(row.path for row in rows if row.path)))
    for row in rows:
        if row.path is None:
            continue
        info = probed[row.path]
        if isinstance(info, str):
            yield row.line, info
        elif row.start and info.still:
            yield row.line, f"start is {row.start:g}, but {row.path.name} is a still; empty it"
        elif row.start and info.duration is not None and row.start >= info.duration:
            length = f"{row.path.name} lasts {info.duration:g} s"
            yield row.line, f"start is {row.start:g}, but {length}; give seconds, not frames"


def _probe_all(paths: list[Path]) -> dict[Path, MediaInfo | str]:
    """For each file, what it holds or why it cannot be read."""
    queue: Iterable[Path] = paths
    if len(paths) >= _SHOW_PROGRESS_FROM_FILES:
        queue = track(paths, "Checking files", len(paths))
    probed: dict[Path, MediaInfo | str] = {}
    for path in queue:
        try:
            probed[path] = probe(path)
        except InputError as error:
            probed[path] = str(error)
    return probed
