"""MPIIGaze: `Data/Normalized/pXX/dayYY.mat`, each with both eyes of a day's samples.

A row is one eye of one sample, and its group is the person and day. Yaw is atan2(-x, -z), positive
towards the image's left, and pitch is asin(-y), positive up.
"""

import math
import re
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from veilcam.core.errors import InputError, warn
from veilcam.core.progress import track
from veilcam.data.layouts._gaze_vectors import to_degrees
from veilcam.data.layouts._listing import refuse_faults
from veilcam.data.tables._table import Row
from veilcam.media import visible_entries

_PERSON = re.compile(r"p\d\d")
_ROOTS = ("MPIIGaze/Data/Normalized", "Data/Normalized", "Normalized", ".")
_SHOW_PROGRESS_FROM_DAYS = 50


class Eye(NamedTuple):
    images: np.ndarray  # uint8 (samples, height, width)
    yaw: np.ndarray
    pitch: np.ndarray


def find_days(folder: Path) -> list[Path]:
    for root in (folder.resolve() / name for name in _ROOTS):
        entries = visible_entries(root) if root.is_dir() else []
        people = [entry for entry in entries if _PERSON.fullmatch(entry.name) and entry.is_dir()]
        if days := [day for p in people for day in visible_entries(p) if day.suffix == ".mat"]:
            return days
    return []


def read_rows(folder: Path, days: list[Path]) -> list[Row]:
    rows: list[Row] = []
    faults, lost = [], 0
    many = len(days) >= _SHOW_PROGRESS_FROM_DAYS
    for day in track(days, "Reading MPIIGaze", len(days)) if many else days:
        try:
            eyes = read_day(day)
        except InputError as error:
            faults.append((None, str(error)))
            continue
        person, name = day.parent.name, f"{day.parent.name}/{day.stem}"
        for index in range(len(eyes["left"].images)):
            for side, eye in eyes.items():
                if math.isnan(eye.yaw[index]):
                    lost += 1
                    continue
                rows.append(
                    Row(
                        len(rows) + 1,
                        day,
                        group=name,
                        subject=person,
                        yaw=float(eye.yaw[index]),
                        pitch=float(eye.pitch[index]),
                        time=float(index),
                        recording=name,
                        extra={"eye": side},
                        sample=(side, index),
                    )
                )
    refuse_faults(folder, faults)
    if lost:
        warn(f"{lost} eye images have no gaze direction and are left out.", about=folder)
    return rows


def read_day(path: Path) -> dict[str, Eye]:
    """Both eyes, the right one mirrored to look like a left one."""
    from scipy.io.matlab import MatReadError, loadmat

    damage = (MatReadError, OSError, ValueError, TypeError, IndexError, NotImplementedError)
    try:
        with path.open("rb") as stream:
            data = loadmat(stream, variable_names=["data"], simplify_cells=True)["data"]
        left, right = _eye(data["left"]), _eye(data["right"])
        if len(left.images) != len(right.images):
            raise ValueError("the eyes differ in their number of samples")
    except (*damage, KeyError, zlib.error) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: not a day of MPIIGaze ({cause}). Unpack it again.") from error
    return {"left": left, "right": Eye(right.images[..., ::-1], -right.yaw, right.pitch)}


def _eye(fields: dict[str, np.ndarray]) -> Eye:
    images, gaze = np.asarray(fields["image"]), np.asarray(fields["gaze"], float).reshape(-1, 3)
    if images.size == gaze.size == 0:
        return Eye(np.empty((0, 0, 0), np.uint8), *to_degrees(gaze))
    if images.ndim == 2:  # a day with one sample has lost its first axis
        images = images[None]
    if images.ndim != 3 or len(images) != len(gaze):
        raise ValueError(f"images of shape {images.shape} for {len(gaze)} gaze vectors")
    if not (images.min() >= 0 and images.max() <= 255):
        raise ValueError("its pixels are not in 0..255")
    return Eye(images.astype(np.uint8, copy=False), *to_degrees(gaze))
