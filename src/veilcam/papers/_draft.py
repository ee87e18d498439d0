"""A table whose figures are not measured yet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import Literal

from veilcam.formats import Estimate, Figure, TableRow

Kind = Literal["share", "change", "number"]
# A figure, or a function that gives it once the jobs have run.
Cell = Estimate | float | None | Callable[[], Estimate | float | None]


@dataclass
class TableDraft:
    """The fields of a `Table`. Calling each of `pending`, after the jobs, completes them."""

    title: str
    corner: str
    columns: dict[str, Kind]
    notes: list[str] = field(default_factory=list)
    source: str | None = None
    rows: list[TableRow] = field(default_factory=list)
    pending: list[Callable[[], None]] = field(default_factory=list)

    def add(self, name: str, cells: Sequence[Cell], paper: Sequence[float | None] = ()) -> None:
        """Plan a row. Both lists follow the columns, and the paper's fractions are in per cent."""
        self.pending.append(partial(self.fill, name, cells, paper))

    def fill(self, name: str, cells: Sequence[Cell], paper: Sequence[float | None]) -> None:
        """Append a row now."""
        figures = {}
        for (column, kind), cell, reported in zip_longest(self.columns.items(), cells, paper):
            measured = cell() if callable(cell) else cell
            fields: Mapping[str, object] = (
                {"value": measured.value, "interval": measured.interval}
                if isinstance(measured, Estimate)
                else {"value": measured}
            )
            if reported is not None and kind != "number":
                reported = round(reported / 100, 6)
            figures[column] = Figure.model_validate({**fields, "paper": reported})
        self.rows.append(TableRow(name=name, figures=figures))


def fractions(*names: str) -> dict[str, Kind]:
    """Return columns whose figures lie between 0 and 1."""
    return dict.fromkeys(names, "share")
