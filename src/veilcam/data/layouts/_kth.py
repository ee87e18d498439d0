"""KTH: videos like `person01_boxing_d1_uncomp.avi`, cut into sequences by `00sequences.txt`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from veilcam.data.layouts._classes import recordings_by_class
from veilcam.data.layouts._listing import NO_SPLIT, Entry, Line, Listing, choose_split, read_lines
from veilcam.data.tables._side_names import SPLITS, Split
from veilcam.data.tables._table import Row
from veilcam.media import MEDIA_SUFFIXES, visible_entries, warn_left_out

SEQUENCES_NAME = "00sequences.txt"
_NAME = r"(person\d\d_[a-z]+_d\d)"
_VIDEO = re.compile(rf"{_NAME}(_uncomp)?(\.[a-z0-9]+)?")
_SEQUENCES = re.compile(rf"{_NAME}\s+(?:\*missing\*|frames\s+(\d+-\d+(?:\s*,\s*\d+-\d+)*),?)")
_SIDE = re.compile(r"(training|validation|test):\s*person(\d[\d,\s]*)")
_EXAMPLE = "person01_boxing_d1 frames 1-95, 96-185"


def read_kth(source: Path, split: str | None) -> Listing | None:
    entries = visible_entries(source.resolve())
    sequences = next((entry for entry in entries if entry.name.lower() == SEQUENCES_NAME), None)
    if sequences is None:
        return None
    recordings = [entry for entry in entries if entry.suffix.lower() in MEDIA_SUFFIXES]
    folders = [entry for entry in entries if entry.is_dir()]
    recordings += filter(_video_name, folders)
    classes = recordings_by_class(folder for folder in folders if not _video_name(folder))
    recordings += [path for paths in classes.values() for path in paths]
    if not any(map(_video_name, recordings)):
        return None

    lines = [line._replace(text=line.text.lower()) for line in read_lines(sequences)]
    offered = ["official"] if any(_SIDE.fullmatch(line.text) for line in lines) else []
    listing = Listing("KTH", choose_split(source, split, offered), offered)
    sides = {} if listing.split == NO_SPLIT else _read_sides(lines, listing)
    listed = _read_sequences(lines, listing)
    videos: dict[str, Path] = {}
    for path in recordings:
        if (name := _video_name(path)) and videos.setdefault(name, path) != path:
            listing.faults.append((None, f"{path} and {videos[name]} are one video; remove one"))
    for name, (line, spans) in listed.items():
        if name in videos:
            _add_rows(listing, videos[name], name, line, spans, sides)
    if not listing.faults:
        unlisted = [path.name for path in recordings if _video_name(path) not in listed]
        warn_left_out(source, unlisted, "for having no sequences in KTH's list")
        absent = [name for name in listed if name not in videos]
        warn_left_out(sequences, absent, "for having no video here")
    return listing


def _video_name(path: Path) -> str | None:
    match = _VIDEO.fullmatch(path.name.lower())
    return match[1] if match else None


def _read_sides(lines: Sequence[Line], listing: Listing) -> dict[str, Split]:
    sides: dict[str, Split] = {}
    for line in lines:
        if match := _SIDE.fullmatch(line.text):
            side = SPLITS[match[1]]
            for person in (f"person{int(number):02}" for number in re.findall(r"\d+", match[2])):
                if sides.setdefault(person, side) != side:
                    listing.faults.append((line, f"{person} is on two sides; keep one"))
    return sides


def _read_sequences(lines: Sequence[Line], listing: Listing) -> dict[str, tuple[Line, list[range]]]:
    listed: dict[str, tuple[Line, list[range]]] = {}
    for line in lines:
        if not re.search(r"person\d+_", line.text):
            continue  # the introduction
        match = _SEQUENCES.fullmatch(line.text)
        if match is None:
            listing.faults.append((line, f"cannot be read; write it like {_EXAMPLE!r}"))
            continue
        # Frames count from 1, and the last is included. The real list has overlaps.
        pairs = re.findall(r"(\d+)-(\d+)", match[2] or "")
        spans = [range(int(first) - 1, int(last)) for first, last in pairs]
        if any(not span or span.start < 0 for span in spans):
            listing.faults.append((line, "has impossible frames; write first-last, from 1"))
        elif match[1] in listed:
            earlier = listed[match[1]][0].number
            listing.faults.append((line, f"{match[1]} is on line {earlier} too; keep one"))
        elif spans:
            listed[match[1]] = line, spans
    return listed


def _add_rows(
    listing: Listing,
    video: Path,
    name: str,
    line: Line,
    spans: Sequence[range],
    sides: dict[str, Split],
) -> None:
    person, action, scenario = name.split("_")
    if sides and person not in sides:
        cause = f"{person} is on no side; add them to Training, Validation or Test"
        listing.faults.append((line, cause))
    for span in spans:
        row = Row(
            listing.next_number,
            video,
            group=os.path.realpath(video),
            label=action,
            subject=person,
            split=sides.get(person),
            extra={"scenario": scenario},
        )
        listing.entries.append(Entry(row, line, span))
