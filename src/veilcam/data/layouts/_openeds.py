"""OpenEDS 2020: folders of numbered frames, each with a text file of `frame,x,y,z` rows.

A row is one frame with a label, and its group is the sequence. Yaw is atan2(x, z) and pitch is
asin(y), in the headset's axes. Only the first frame of each sequence is checked in advance.
"""

import math
from collections import Counter
from pathlib import Path

import numpy as np

from veilcam.core.errors import InputError, warn
from veilcam.core.progress import track
from veilcam.data.layouts._gaze_vectors import to_degrees
from veilcam.data.layouts._listing import refuse_faults
from veilcam.data.tables._cells import read_cells, read_text
from veilcam.data.tables._names import unified
from veilcam.data.tables._side_names import SPLITS
from veilcam.data.tables._table import Row, refuse
from veilcam.media import probe, visible_entries

_SUBJECTS_NAME = "subjects.csv"
_SHOW_PROGRESS_FROM_SEQUENCES = 200
HOW_TO_ADD_SUBJECTS = f"Add a {_SUBJECTS_NAME} to this folder, with the columns sequence,subject."


def find_sequences(folder: Path) -> list[Path]:
    """The folders of frames, in `folder` or in its train, validation and test parts."""
    root = folder.resolve()
    found = []
    for part in (root, *(e for e in visible_entries(root) if e.name.lower() in SPLITS)):
        home = part / "sequences" if (part / "sequences").is_dir() else part
        if home.is_dir():
            found += [
                e for e in visible_entries(home) if e.is_dir() and e.name.lower() not in SPLITS
            ]
    return found if any(map(_starts_with_gaze, found)) else []


def read_rows(folder: Path, sequences: list[Path]) -> list[Row]:
    subjects = _read_subjects(folder)
    uses = Counter(sequence.name for sequence in sequences)
    has_parts = len(set(map(_part, sequences))) > 1
    many = len(sequences) >= _SHOW_PROGRESS_FROM_SEQUENCES
    rows: list[Row] = []
    faults, unnamed, lost = [], [], 0
    for sequence in track(sequences, "Reading OpenEDS", len(sequences)) if many else sequences:
        frames = _frames(sequence)
        try:
            gaze = _read_gaze(labels) if (labels := _labels(sequence)) else {}
            # Decoding all of half a million frames just to check them would take an hour.
            for path in list(frames.values())[:1]:
                probe(path)
        except InputError as error:
            faults.append((None, str(error)))
            continue
        part = _part(sequence)
        name = sequence.name if uses[sequence.name] == 1 else f"{part}/{sequence.name}"
        subject = subjects.get(_key(f"{part}/{sequence.name}")) or subjects.get(_key(name))
        if subject is None and frames.keys() & gaze.keys():
            unnamed.append(name)
        lost += len(frames.keys() - gaze.keys())
        for number in sorted(frames.keys() & gaze.keys()):
            rows.append(
                Row(
                    len(rows) + 1,
                    frames[number],
                    group=name,
                    subject=subject,
                    yaw=gaze[number][0],
                    pitch=gaze[number][1],
                    time=float(number),
                    recording=name,
                    split=SPLITS.get(part.lower()) if has_parts else None,
                )
            )
    refuse_faults(folder, faults)
    if lost:
        warn(f"{lost} frames have no gaze direction and are left out.", about=folder)
    if not subjects:
        warn(f"names no people, so leakage is not measured. {HOW_TO_ADD_SUBJECTS}", about=folder)
    elif unnamed:
        warn(
            f"gives no subject for {len(unnamed)} sequences. Add rows for them.",
            about=folder / _SUBJECTS_NAME,
            details=f"They are sequences such as {unnamed[0]}.",
        )
    return rows


def _part(sequence: Path) -> str:
    return (sequence.parents[1] if sequence.parent.name == "sequences" else sequence.parent).name


def _labels(sequence: Path) -> Path | None:
    folders = (sequence.parent.parent / "labels", sequence.parent, sequence)
    return next((f for home in folders if (f := home / f"{sequence.name}.txt").is_file()), None)


def _frames(sequence: Path) -> dict[int, Path]:
    files = visible_entries(sequence)
    return {int(f.stem): f for f in files if f.suffix.lower() == ".png" and f.stem.isdecimal()}


def _starts_with_gaze(sequence: Path) -> bool:
    """A folder per class may have notes beside it too."""
    labels = _labels(sequence)
    if labels is None or not _frames(sequence):
        return False
    try:
        return read_text(labels).strip().partition("\n")[0].count(",") == 3
    except InputError:
        return False


def _read_gaze(path: Path) -> dict[int, tuple[float, float]]:
    vectors = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        cells = line.replace(",", " ").split()
        if not cells or (number == 1 and cells[-1].lower().endswith("z")):
            continue
        try:
            frame, x, y, z = cells
            vectors[int(frame.removesuffix(".png"))] = float(x), float(y), float(z)
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: {line[:60]!r} is not frame,x,y,z. Unpack the file again."
            ) from error
    yaws, pitches = to_degrees(np.array(list(vectors.values())).reshape(-1, 3))
    angles = zip(vectors, yaws.tolist(), pitches.tolist(), strict=True)
    return {frame: (yaw, pitch) for frame, yaw, pitch in angles if not math.isnan(yaw)}


def _key(sequence: str) -> str:
    # Spreadsheets save 0012 as 12.
    return "/".join(name.lstrip("0") for name in sequence.lower().replace("\\", "/").split("/"))


def _read_subjects(folder: Path) -> dict[str, str]:
    path = next((e for e in visible_entries(folder) if e.name.lower() == _SUBJECTS_NAME), None)
    if path is None:
        return {}
    cells = read_cells(path)
    if not {"sequence", "subject"} <= set(cells.columns):
        raise InputError(f"{path}: needs the columns sequence and subject. Add or rename them.")
    subjects: dict[str, str] = {}
    lines = [line for line, _ in cells.rows]
    people, doubts = unified(path, "subject", lines, [row.get("subject") for _, row in cells.rows])
    cells.problems.extend(doubts)
    for (line, values), subject in zip(cells.rows, people, strict=True):
        sequence = values.get("sequence")
        if sequence is None:
            cells.problems.append((line, "sequence is empty; fill it in"))
        elif subject and subjects.setdefault(_key(sequence), subject) != subject:
            cells.problems.append((line, f"sequence {sequence} has two subjects; keep one"))
    refuse(path, cells.problems)
    return subjects
