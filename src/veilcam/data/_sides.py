"""What the two sides of a supplied split share. `train` and `val` rows both train."""

from collections.abc import Callable, Sequence

from veilcam.core.errors import warn
from veilcam.data.layouts._listing import NO_SPLIT
from veilcam.data.tables._table import Dataset, Row


def on_both_sides(rows: Sequence[Row], value_of: Callable[[Row], str | None]) -> set[str]:
    trained = {value_of(row) for row in rows if row.split in ("train", "val")}
    tested = {value_of(row) for row in rows if row.split == "test"}
    return set(filter(None, trained & tested))


def how_to_drop_split(dataset: Dataset) -> str:
    if dataset.split is None and not dataset.source.is_dir():
        return "remove the `split` column"
    return f"use the table that `veilcam data DATA --split {NO_SPLIT} --table FILE.csv` writes"


def warn_of_shared_people(dataset: Dataset) -> None:
    which = f"The split {dataset.split}" if dataset.split else "The data's split"
    warn(
        f"{which} has the same people on both sides, so the accuracy is not that on "
        f"unseen people. To hold people out, {how_to_drop_split(dataset)}."
    )


def holds_out_cameras(rows: Sequence[Row]) -> bool:
    """Whether the split is cross-view, the one reason to put a group on both sides."""
    return all(row.camera for row in rows) and not on_both_sides(rows, lambda row: row.camera)


def warn_of_shared_takes() -> None:
    warn(
        "The split is by camera, and tests on takes that other cameras showed in training. "
        "The accuracy is that from a new viewpoint, not on new events."
    )
