"""The take that a recording's name gives away, where nothing else groups the recordings."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from veilcam.core.errors import printable
from veilcam.data.layouts._clip_names import NAMINGS
from veilcam.data.tables._table import Row

# UCF101 cuts each source video, gNN, into several clips.
_UCF = re.compile(r"(v_\w+_g\d\d)_c\d\d")
_CAMERA = re.compile(r"(?<![a-z])(cam|camera|view)[-_ ]?\d+", re.IGNORECASE)


def grouped_by_take(rows: Sequence[Row]) -> list[Row]:
    """Return the rows, with one group for the files that show one take."""
    takes = {row.group: _take(row) for row in rows}
    files = Counter(takes.values())
    return [
        replace(row, group=take) if (take := takes[row.group]) and files[take] > 1 else row
        for row in rows
    ]


def _take(row: Row) -> str | None:
    assert row.path is not None
    stem = row.path.stem
    for naming in NAMINGS:
        if naming.pattern.fullmatch(stem):
            return naming.take_of(stem)
    if match := _UCF.fullmatch(stem):
        return match[1]
    rest, cameras = _CAMERA.subn("", stem)
    rest = rest.strip("-_ ")
    # Without a number of its own, the name may be all that one camera filmed.
    return printable(f"{row.label}/{rest}") if cameras and re.search(r"\d", rest) else None
