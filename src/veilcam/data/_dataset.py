"""DATA as the user names it to rows whose media is known to open."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from veilcam._errors import InputError, printable, warn
from veilcam._progress import track
from veilcam.data import _mmaction, _mpiigaze, _openeds
from veilcam.data._classes import is_class_tree, recordings_by_class
from veilcam.data._kth import SEQUENCES_NAME, read_kth
from veilcam.data._listing import NO_SPLIT, Listing, choose_split, refuse_faults
from veilcam.data._ntu import read_ntu, refuse_list_of_clips
from veilcam.data._table import Dataset, Row, finish, parse_table, warn_of_odd_rows
from veilcam.data._table_cells import Problem
from veilcam.media import MEDIA_SUFFIXES, MediaInfo, probe, visible_entries

_SIDE_FOLDER = re.compile(r"videos|(videos_)?(train|val|test)", re.IGNORECASE)  # and so no class
_TABLE_NAME = "labels.csv"
_SHOW_PROGRESS_FROM_FILES = 500
_GAZE_LAYOUTS = (
    ("MPIIGaze", _mpiigaze.find_days, _mpiigaze.read_rows),
    ("OpenEDS 2020", _openeds.find_sequences, _openeds.read_rows),
)
_GAZE_COLUMNS = ("path", "subject", "group", "yaw", "pitch", "time", "recording")


def load_dataset(
    source: Path, *, require: Sequence[str] = ("label",), split: str | None = None
) -> Dataset:
    """Load a folder with `labels.csv`, such a table, a public layout or a folder per class.

    Each column in `require` must be there and, except for `subject`, filled in every row.
    `split` names one of a public layout's splits in place of its default; "none" drops any split.
    """
    source = Path(source)
    if not source.exists():
        raise InputError(f"{source}: no such file or folder. Check the path.")
    dataset = (_load_folder if source.is_dir() else _load_file)(source, require, split)
    if split and split.lower() == NO_SPLIT:
        return replace(dataset, rows=tuple(replace(row, split=None) for row in dataset.rows))
    return dataset


def _load_file(source: Path, require: Sequence[str], split: str | None) -> Dataset:
    if source.suffix.lower() in MEDIA_SUFFIXES:
        raise InputError(
            f"{source}: one recording is not a data set. "
            f"Name a table, a folder with {_TABLE_NAME} or a folder per class."
        )
    if source.name.lower() == SEQUENCES_NAME:
        if listing := read_kth(source.parent, split):
            return _load_listing(source, listing, require)
        raise InputError(f"{source}: no video of KTH is beside it. Unpack them into its folder.")
    if _mmaction.is_annotation_file(source):
        return _load_listing(source, _mmaction.read_list(source, split), require)
    refuse_list_of_clips(source)
    choose_split(source, split, ())
    dataset, problems = parse_table(source, ("path", *require))
    media, faults = _probe_all(dataset.rows)
    problems += _media_problems(dataset.rows, media, faults)
    return finish(replace(dataset, media=media), problems)


def _load_folder(source: Path, require: Sequence[str], split: str | None) -> Dataset:
    entries = visible_entries(source)
    if table := next((entry for entry in entries if entry.name.lower() == _TABLE_NAME), None):
        return _load_file(table, require, split)
    if dataset := _load_gaze(source, require):
        choose_split(source, split, ())
        return dataset
    if listing := read_kth(source, split) or read_ntu(source, split):
        return _load_listing(source, listing, require)
    recordings = recordings_by_class(entry for entry in entries if entry.is_dir())
    if lists := _mmaction.find_lists(source):
        # Lists may lie in any folder per class, so there they count only when asked for.
        sides_only = all(
            _SIDE_FOLDER.fullmatch(Path(one).name) for one, found in recordings.items() if found
        )
        if (split or NO_SPLIT).lower() != NO_SPLIT or sides_only or not is_class_tree(recordings):
            return _load_listing(source, _mmaction.read_lists(source, lists, split), require)
        warn(
            f"{source}: is read as a folder per class. To go by its lists, use the table that "
            f"`veilcam data DATA --split {next(iter(lists))} --table FILE.csv` writes."
        )
    choose_split(source, split, ())
    return _load_classes(source, recordings, require)


def _load_listing(source: Path, listing: Listing, require: Sequence[str]) -> Dataset:
    rows = [entry.row for entry in listing.entries]
    missing = [name for name in require if rows and getattr(rows[0], name, None) is None]
    if missing:
        raise InputError(
            f"{source}: {listing.layout} gives no {' or '.join(missing)}. Choose the action task, "
            "or add columns to the table that `veilcam data DATA --table FILE.csv` writes."
        )
    media, faults = _probe_all(rows)
    for index, (row, line, frames) in enumerate(listing.entries):
        assert row.path is not None
        if row.path in faults:
            listing.faults.append((line, faults[row.path]))
        elif frames:
            info = media[row.path]
            rows[index] = replace(row, start=frames.start / info.fps, end=frames.stop / info.fps)
            if info.frames is not None and frames.start >= info.frames:
                cause = f"{row.path.name} ends at frame {info.frames}, before {frames.start + 1}"
                listing.faults.append((line, f"{cause}; copy it again, or correct the line"))
    refuse_faults(source, listing.faults)
    if not rows:
        raise InputError(f"{source}: lists none of the recordings here. Unpack the data again.")
    warn_of_odd_rows(source, rows)
    return Dataset(
        source,
        (source if source.is_dir() else source.parent).resolve().name,
        tuple(rows),
        layout=listing.layout,
        split=None if listing.split == NO_SPLIT else listing.split,
        splits=tuple(listing.splits),
        media=media,
    )


def _load_gaze(source: Path, require: Sequence[str]) -> Dataset | None:
    for name, find, read in _GAZE_LAYOUTS:
        if not (parts := find(source)):
            continue
        missing = [column for column in require if column not in _GAZE_COLUMNS]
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
        return Dataset(source, source.resolve().name, tuple(rows), layout=name)
    return None


def _load_classes(
    source: Path, recordings: dict[Path, list[Path]], require: Sequence[str]
) -> Dataset:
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
    media, faults = _probe_all(rows)
    listing = "".join(f"\n  {cause}" for _, cause in _media_problems(rows, media, faults))
    if listing:
        raise InputError(f"{source}: recordings to replace or remove:{listing}")
    warn_of_odd_rows(source, rows)
    return Dataset(
        source, source.resolve().name, tuple(rows), layout="folder per class", media=media
    )


def _media_problems(
    rows: Sequence[Row], media: Mapping[Path, MediaInfo], faults: Mapping[Path, str]
) -> Iterator[Problem]:
    for row in rows:
        if row.path is None:
            continue
        info = media.get(row.path)
        if info is None:
            yield row.line, faults[row.path]
        elif row.start and info.still:
            yield row.line, f"start is {row.start:g}, but {row.path.name} is a still; empty it"
        elif row.start and info.duration is not None and row.start >= info.duration:
            length = f"{row.path.name} lasts {info.duration:g} s"
            yield row.line, f"start is {row.start:g}, but {length}; give seconds, not frames"


def _probe_all(rows: Sequence[Row]) -> tuple[dict[Path, MediaInfo], dict[Path, str]]:
    """What each file holds, and why the others cannot be read."""
    paths = list(dict.fromkeys(row.path for row in rows if row.path))
    queue: Iterable[Path] = paths
    if len(paths) >= _SHOW_PROGRESS_FROM_FILES:
        queue = track(paths, "Checking files", len(paths))
    media, faults = {}, {}
    for path in queue:
        try:
            media[path] = probe(path)
        except InputError as error:
            faults[path] = str(error)
    return media, faults
