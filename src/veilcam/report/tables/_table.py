"""A table of data, which is written unrounded as CSV and rounded as LaTeX."""

import csv
import io
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from veilcam.core.files import write_text
from veilcam.data import as_text
from veilcam.formats import Estimate
from veilcam.report.tables._latex import TextColumn, fitted_floats

Value = str | float | bool | None
Row = Mapping[str, Value | Estimate]


@dataclass(frozen=True)
class Column:
    """One column of a `DataTable`.

    Attributes:
        key: Its name in each row and in CSV.
        heading: Its name in LaTeX.
        kind: A "share" is a fraction and a "change" a signed difference of two; LaTeX gives both
            in per cent.
        interval: Whether its cells are `Estimate`s. CSV then adds `KEY_low` and `KEY_high`.
        decimals: Of a "number" in LaTeX.
        names_row: Whether it tells the rows apart, and so is repeated in each part of a wide table.
        printed: False for details that only CSV holds.
        wording: Turns a stored key into the words that LaTeX shows.
    """

    key: str
    heading: str
    kind: Literal["text", "count", "share", "change", "number"] = "text"
    interval: bool = False
    decimals: int = 2
    names_row: bool = False
    printed: bool = True
    wording: Callable[[str], str] = str

    def flat(self, cell: Value | Estimate) -> dict[str, Value]:
        """Return a cell as plain values, by the names of their columns in CSV."""
        value, ends = (cell.value, cell.interval) if isinstance(cell, Estimate) else (cell, None)
        if not self.interval:
            return {self.key: value}
        low, high = ends or (None, None)
        return {self.key: value, f"{self.key}_low": low, f"{self.key}_high": high}

    def text(self, cell: Value | Estimate) -> str:
        """Return a cell rounded for reading, such as "95.0 (66.0 to 99.0)"."""
        if isinstance(cell, Estimate):
            dash = self.kind != "change" and cell.interval[0] >= 0  # else it would read as a minus
            ends = ("\N{EN DASH}" if dash else " to ").join(map(self._number, cell.interval))
            return self._number(cell.value) + f" ({ends})" * self.interval
        if isinstance(cell, bool):
            return "yes" if cell else "no"
        if isinstance(cell, str):
            return self.wording(cell)
        return "" if cell is None else self._number(cell)

    def _number(self, value: float) -> str:
        if self.kind == "number":
            text = f"{value:z.{self.decimals}f}"
        elif self.kind == "change":
            text = f"{100 * value:+z.1f}"
        elif self.kind == "share":  # among many people, chance is well under one per cent
            text = f"{100 * value:z.{2 if 0 < value < 0.01 else 1}f}"
        else:
            text = f"{value:,.10g}"
        return text.replace("-", "\N{MINUS SIGN}")


@dataclass(frozen=True)
class DataTable:
    """A table of results.

    Attributes:
        name: The stem of its files.
        caption: Its title as a sentence, then whatever a reader needs to read it alone.
        columns: In order.
        rows: Each maps columns' keys to cells. An absent key is an empty cell.
        layout: The same figures arranged for print, where one row for each would be hard to read.
    """

    name: str
    caption: str
    columns: Sequence[Column] = field(repr=False)
    rows: Sequence[Row] = field(repr=False)
    layout: "DataTable | None" = field(default=None, repr=False)

    @property
    def title(self) -> str:
        """The first sentence of the caption."""
        return self.caption.split(". ")[0].removesuffix(".")

    def records(self) -> list[dict[str, Value]]:
        """Return the rows as plain, unrounded values, as `pandas.DataFrame` takes them."""
        return [self._record(row) for row in self.rows]

    def to_csv(self, path: str | Path | None = None) -> str:
        """Return the table as CSV, with shares as unrounded fractions.

        Args:
            path: A file to write it to as well.
        """
        text = csv_text([list(self._record({})), *(row.values() for row in self.records())])
        if path is not None:
            # Without a byte order mark, Excel reads UTF-8 as the system's code page.
            write_text(Path(path), text if text.isascii() else f"\N{BYTE ORDER MARK}{text}")
        return text

    def to_latex(self, path: str | Path | None = None) -> str:
        r"""Return the table as LaTeX floats, for a document with `\usepackage{booktabs}`.

        Columns without any figure are left out.

        Args:
            path: A file to write it to as well.
        """
        table = self.layout or self
        columns = [
            TextColumn(column.heading, cells, column.kind != "text", column.names_row)
            for column in table.columns
            if column.printed
            and (
                any(cells := [column.text(row.get(column.key)) for row in table.rows]) or not cells
            )
        ]
        text = fitted_floats(self.caption, columns)
        if path is not None:
            write_text(Path(path), text)
        return text

    def _record(self, row: Row) -> dict[str, Value]:
        cells = (column.flat(row.get(column.key)) for column in self.columns)
        return {key: value for cell in cells for key, value in cell.items()}


def csv_text(lines: Iterable[Iterable[Value]]) -> str:
    """Return lines of values as CSV in which a spreadsheet finds no formula."""
    text = io.StringIO()
    guarded = ([cell if cell is None else as_text(cell) for cell in line] for line in lines)
    csv.writer(text, lineterminator="\n").writerows(guarded)
    return text.getvalue()
