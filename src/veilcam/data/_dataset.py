"""DATA as the user names it to rows whose media is known to open."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from veilcam.core.errors import InputError, warn
from veilcam.core.progress import track
from veilcam.data.layouts import _mmaction, _mpiigaze, _openeds
from veilcam.data.layouts._class_folders import read_class_folders
from veilcam.data.layouts._classes import is_class_tree, recordings_by_class
from veilcam.data.layouts._kth import SEQUENCES_NAME, read_kth
from veilcam.data.layouts._listing import NO_SPLIT, Entry, Listing, choose_split, refuse_faults
from veilcam.data.layouts._ntu import read_ntu, refuse_list_of_clips
from veilcam.data.tables._table import Dataset, Row, finish, parse_table
from veilcam.data.tables._times import check_repeats, span_problems, with_times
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
    dataset, problems = parse_table(source, ("path", *require), use_split=split is None)
    media, faults = _probe_all(dataset.rows)
    dataset, bad_times = with_times(replace(dataset, media=media))
    problems += bad_times
    problems += [(row.line, faults[row.path]) for row in dataset.rows if row.path in faults]
    dataset = finish(dataset, [*problems, *span_problems(dataset.rows, media)])
    check_repeats(dataset)
    return dataset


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
            _SIDE_FOLDER.fullmatch(folder.name) for folder, found in recordings.items() if found
        )
        if (split or NO_SPLIT).lower() != NO_SPLIT or sides_only or not is_class_tree(recordings):
            return _load_listing(source, _mmaction.read_lists(source, lists, split), require)
        warn(
            "is read as a folder per class, and its lists are not used.",
            about=source,
            details="To go by them, use the table that "
            f"`veilcam data DATA --split {next(iter(lists))} --table FILE.csv` writes.",
        )
    choose_split(source, split, ())
    return _load_classes(source, require)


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
            start, end = (info.start + frame / info.fps for frame in (frames.start, frames.stop))
            rows[index] = replace(row, start=start, end=end)
            if info.frames is not None and frames.start >= info.frames:
                cause = f"{row.path.name} ends at frame {info.frames}, before {frames.start + 1}"
                listing.faults.append((line, f"{cause}; copy it again, or correct the line"))
    refuse_faults(source, listing.faults)
    if not rows:
        raise InputError(f"{source}: lists none of the recordings here. Unpack the data again.")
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
        return Dataset(source, source.resolve().name, tuple(rows), layout=name)
    return None


def _load_classes(source: Path, require: Sequence[str]) -> Dataset:
    rows = read_class_folders(source)
    if not rows:
        tables = [entry.name for entry in visible_entries(source) if entry.stem.lower() == "labels"]
        fix = f"Save {tables[0]} as {_TABLE_NAME}, in CSV UTF-8" if tables else ""
        raise InputError(
            f"{source}: has neither {_TABLE_NAME} nor folders of recordings. "
            f"{fix or f'Add a {_TABLE_NAME} with the columns path and label'}, "
            "or make a folder per class."
        )
    if "label" in require and rows[0].label is None:
        raise InputError(
            f"{source}: its folders name the sides of a split, and none names a class. Arrange the "
            f"recordings as in train/fall/clip.mp4, or list them in a {_TABLE_NAME}."
        )
    missing = [name for name in require if name not in ("path", "label", "group")]
    if missing:
        raise InputError(
            f"{source}: a folder per class gives no {' or '.join(missing)}. "
            f"Add a {_TABLE_NAME} with the columns {', '.join(['path', *missing])}."
        )
    listing = Listing("folder per class", NO_SPLIT, (), list(map(Entry, rows)))
    return _load_listing(source, listing, require=())


def _probe_all(rows: Sequence[Row]) -> tuple[dict[Path, MediaInfo], dict[Path, str]]:
    """What each file holds, and why the others cannot be read."""
    paths = list(dict.fromkeys(row.path for row in rows if row.path))
    description = "Checking files" if len(paths) >= _SHOW_PROGRESS_FROM_FILES else ""
    media, faults = {}, {}
    for path in track(paths, description, len(paths)):
        try:
            media[path] = probe(path)
        except InputError as error:
            faults[path] = str(error)
    return media, faults
