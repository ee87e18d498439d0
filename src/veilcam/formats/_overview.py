"""The summary of a data set that `veilcam data` stores."""

from pydantic import BaseModel

from veilcam.formats._stored import Stored

OVERVIEW_FILE, OVERVIEW_PLOT = "summary.json", "summary.png"


class Lengths(BaseModel):
    shortest: float
    median: float
    longest: float
    total: float


class Part(BaseModel):
    """The rows that share a class, person, camera, attribute or side."""

    rows: int
    people: int
    groups: int
    rows_by_side: dict[str, int]  # by side of the split: "train", "val" and "test"
    seconds: Lengths | None  # of the rows that have a length; stills have none
    frames: Lengths | None  # the same lengths, in frames


class DataOverview(Stored):
    name: str
    layout: str  # how the data set is arranged, such as "label table"
    rows: int
    people: int  # 0 without a `subject` column
    groups: int
    seconds: Lengths | None  # the rows' lengths; None if no row has one, as with stills
    frames: Lengths | None  # the same lengths, in frames
    classes: dict[str, Part]  # by label
    subjects: dict[str, Part]  # by person
    cameras: dict[str, Part]
    attributes: dict[str, dict[str, Part]]  # by `attr_` column, then by its value
    split: str | None  # the named split that gave the sides
    splits: list[str]  # the names that could be chosen
    sides: dict[str, Part]  # by side of the split: "train", "val" and "test"
    shared_people: list[str]  # those who are in test, and also in train or val
    shared_groups: int  # how many groups are in test, and also in train or val
    warnings: list[str]
