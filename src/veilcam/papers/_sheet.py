"""A table while it is filled in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Literal

from veilcam.formats import Estimate, Figure, TableRow

Kind = Literal["share", "change", "number"]


@dataclass
class Sheet:
    title: str
    corner: str
    columns: dict[str, Kind]
    notes: list[str] = field(default_factory=list)
    rows: list[TableRow] = field(default_factory=list)

    def add(
        self,
        name: str,
        measured: Sequence[Estimate | float | None],
        paper: Sequence[float | None] = (),
    ) -> None:
        """Both in the order of the columns. The paper's shares are in per cent."""
        figures = {}
        for (column, kind), ours, theirs in zip_longest(self.columns.items(), measured, paper):
            found: Mapping[str, object] = (
                ours.model_dump() if isinstance(ours, Estimate) else {"value": ours}
            )
            if theirs is not None and kind != "number":
                theirs = round(theirs / 100, 6)
            figures[column] = Figure.model_validate({**found, "paper": theirs})
        self.rows.append(TableRow(name=name, figures=figures))


def shares(*names: str) -> dict[str, Kind]:
    return dict.fromkeys(names, "share")
