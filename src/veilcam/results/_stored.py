"""What every kind of results object shares: equality, a summary and tables."""

from pathlib import Path
from typing import NamedTuple, Self

import pandas as pd
from markupsafe import escape

from veilcam.core.errors import InputError
from veilcam.formats import Stored
from veilcam.report import DataTable

_MOST_LINES = 4  # of the table in a `repr`


class Summary(NamedTuple):
    """A sentence on what was run and found, and the main figures as text."""

    title: str
    headings: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, title: str, table: DataTable) -> Self:
        """Return a summary with the cells of `table` as they are printed."""
        columns, rows = (table.layout or table).columns, (table.layout or table).rows
        cells = [[column.text(row.get(column.key)) for column in columns] for row in rows]
        return cls(title, [column.heading for column in columns], cells)


class StoredResults(Stored):
    """It comes first among a class's bases, followed by the schema of its file."""

    def tables(self) -> dict[str, DataTable]:
        """Return every table that has rows, by name. The main one comes first."""
        raise NotImplementedError

    def _summary(self) -> Summary:
        raise NotImplementedError

    def to_csv(self, path: str | Path | None = None, *, table: str | None = None) -> str:
        """Return one of `tables` as CSV.

        Args:
            path: A file to write it to as well.
            table: Its name, such as "leakage". By default it is the main table.
        """
        return self._table(table).to_csv(path)

    def to_latex(self, path: str | Path | None = None, *, table: str | None = None) -> str:
        """Return one of `tables` as LaTeX, which needs the package booktabs.

        Args:
            path: A file to write it to as well.
            table: Its name, such as "leakage". By default it is the main table.
        """
        return self._table(table).to_latex(path)

    def _table(self, name: str | None) -> DataTable:
        tables = self.tables()
        if found := tables.get(next(iter(tables), "") if name is None else name):
            return found
        names = ", ".join(tables) or "none, since nothing was measured"
        raise InputError(f"These results have no table {name or ''!r}. They have: {names}.")

    def __repr__(self) -> str:
        title, headings, rows = self._summary()
        lines = [title]
        for name, *cells in rows[:_MOST_LINES]:
            figures = (
                f"{key} {cell}" for key, cell in zip(headings[1:], cells, strict=True) if cell
            )
            lines.append(f"  {name}: {'; '.join(figures)}")
        if left_out := len(rows[_MOST_LINES:]):
            lines.append(f"  and {left_out} more; see to_frame()")
        return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)

    def __str__(self) -> str:
        return repr(self)

    def _repr_html_(self) -> str:
        title, headings, rows = self._summary()
        with pd.option_context("display.max_colwidth", None):
            table = pd.DataFrame(rows, columns=headings).to_html(index=False, border=0)
        # These classes keep a notebook from reading a name with dollar signs as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{escape(title)}</p>{table}</div>'

    def __eq__(self, other: object) -> bool:
        """Compare the stored fields alone, so that results equal themselves read from a file."""
        return isinstance(other, Stored) and vars(self) == vars(other)

    __hash__ = None  # type: ignore[assignment]
