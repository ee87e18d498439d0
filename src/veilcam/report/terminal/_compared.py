"""The tables of `veilcam compare` in the terminal."""

from collections.abc import Iterable

from veilcam.report.tables._table import DataTable
from veilcam.report.terminal._printer import Printer, table

_LONGEST_UNFOLDED_NAME, _UNLIMITED_WIDTH = 20, 10_000


def print_comparison(tables: Iterable[DataTable]) -> None:
    """Print each table, and its caption below it."""
    printer = Printer()
    # In a file or a pipe, a row stays on one line, so that it can be searched.
    of_tables = printer if printer.is_terminal else Printer(width=_UNLIMITED_WIDTH)
    for found in tables:
        shown = found.layout or found
        rows = [
            [column.text(row.get(column.key)) for column in shown.columns] for row in shown.rows
        ]
        printer.heading(found.name.capitalize())
        headings = [column.heading for column in shown.columns]
        short_names = [
            column.heading
            for place, column in enumerate(shown.columns)
            if column.names_row and all(len(row[place]) <= _LONGEST_UNFOLDED_NAME for row in rows)
        ]
        of_tables.print(table(headings, rows, no_wrap=short_names), "")
        printer.paragraph(*found.caption.splitlines())
