"""Counts and lengths of a data set's rows, by class, person, camera, attribute and side."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import median

from natsort import natsorted

from veilcam.core.errors import warn
from veilcam.data._sides import (
    holds_out_cameras,
    on_both_sides,
    warn_of_shared_people,
    warn_of_shared_takes,
)
from veilcam.data.tables._side_names import SPLITS
from veilcam.data.tables._table import Dataset, Row
from veilcam.formats import DataOverview, Lengths, Part

_SIDES = tuple(dict.fromkeys(SPLITS.values()))


def overview(dataset: Dataset) -> DataOverview:
    rows = dataset.rows

    def parts(value_of: Callable[[Row], str | None]) -> dict[str, Part]:
        members = defaultdict(list)
        for row in rows:
            if value := value_of(row):
                members[value].append(row)
        return {value: _part(dataset, members[value]) for value in natsorted(members)}

    def attribute(column: str) -> dict[str, Part]:
        return parts(lambda row: row.attrs.get(column))

    whole, sides = _part(dataset, rows), parts(lambda row: row.split)
    columns = dict.fromkeys(column for row in rows for column in row.attrs)
    found = DataOverview(
        name=dataset.name,
        layout=dataset.layout,
        **whole.model_dump(exclude={"rows_by_side"}),
        classes=parts(lambda row: row.label),
        subjects=parts(lambda row: row.subject),
        cameras=parts(lambda row: row.camera),
        attributes={column: attribute(column) for column in columns},
        split=dataset.split,
        splits=list(dataset.splits),
        sides={side: sides[side] for side in _SIDES if side in sides},
        shared_people=natsorted(on_both_sides(rows, lambda row: row.subject)),
        shared_groups=len(on_both_sides(rows, lambda row: row.group)),
        warnings=[],
    )
    _warn_of_split(dataset, found)
    return found


def _warn_of_split(dataset: Dataset, found: DataOverview) -> None:
    if not found.sides:
        return
    refused = "A study will refuse it."
    if unassigned := found.rows - sum(side.rows for side in found.sides.values()):
        warn(f"The split leaves {unassigned:,} rows on no side. {refused}", about=dataset.source)
    if "test" not in found.sides or len(found.sides) == 1:
        warn(f"The split lacks a training or a test side. {refused}", about=dataset.source)
    if found.shared_groups and holds_out_cameras(dataset.rows):
        warn_of_shared_takes()
    elif found.shared_groups:
        warn(f"The split puts rows of one group on both sides. {refused}", about=dataset.source)
    if found.shared_people:
        warn_of_shared_people(dataset)


def _part(dataset: Dataset, rows: Sequence[Row]) -> Part:
    lengths = [length for row in rows if (length := _length(dataset, row))]
    sides = Counter(row.split for row in rows)
    return Part(
        rows=len(rows),
        people=len({row.subject for row in rows if row.subject}),
        groups=len({row.group for row in rows}),
        rows_by_side={side: sides[side] for side in _SIDES if sides[side]},
        seconds=_summary(seconds for seconds, _ in lengths),
        frames=_summary(frames for _, frames in lengths),
    )


def _length(dataset: Dataset, row: Row) -> tuple[float, int] | None:
    """Seconds and frames. A part's frames follow from the recording's mean rate."""
    info = dataset.media.get(row.path) if row.path else None
    if info is None or info.still:
        return None
    ends = [end for end in (row.end, info.duration) if end is not None]
    if not ends:
        return None
    seconds = min(ends) - max(row.start or 0, info.start)
    if info.frames and (row.start, row.end) == (None, None):
        return seconds, info.frames
    return seconds, round(seconds * info.fps)


def _summary(lengths: Iterable[float]) -> Lengths | None:
    values = sorted(lengths)
    if not values:
        return None
    return Lengths(
        shortest=round(values[0], 6),
        median=round(median(values), 6),
        longest=round(values[-1], 6),
        total=round(sum(values), 6),
    )
