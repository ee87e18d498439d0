"""A paper's table, as measured on the user's data. Shares are in 0..1."""

from typing import Literal

from pydantic import BaseModel

from veilcam.formats._results import DataSummary
from veilcam.formats._run_record import RunRecord
from veilcam.formats._stored import Stored


class Figure(BaseModel):
    value: float | None = None  # None where it was not measured
    interval: tuple[float, float] | None = None  # 95%
    paper: float | None = None  # the authors' figure, on their data


class TableRow(BaseModel):
    name: str
    figures: dict[str, Figure]  # by column


class Table(Stored):
    number: str  # in Roman numerals, or "gaze"
    source: str | None = None  # which paper's table it is, if not one of Liu et al.
    title: str
    corner: str  # what the rows are
    # Each column's kind of figure: a share, a difference of shares, or any other number.
    columns: dict[str, Literal["share", "change", "number"]]
    rows: list[TableRow]
    notes: list[str]
    warnings: list[str]
    data: DataSummary
    options: dict[str, object]  # the options that were given
    version: str  # the version of veilcam
    device: str  # where the networks ran, such as "cpu"
    run: RunRecord | None = None  # None in tables from before runs were recorded
