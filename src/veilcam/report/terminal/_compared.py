"""The tables of `veilcam compare` in the terminal."""

from collections.abc import Iterable

from veilcam.report.tables._table import DataTable
from veilcam.report.terminal._printer import Printer, table


def print_comparison(tables: Iterable[DataTable]) -> None:
    """Print each table, and its caption below it."""
    printer = Printer()
    for found in tables:
        shown = found.layout or found
        rows = [
            [column.text(row.get(column.key)) for column in shown.columns] for row in shown.rows
        ]
        printer.heading(found.name.capitalize())
        printer.print(table([column.heading for column in shown.columns], rows), "")
        printer.paragraph(*found.caption.splitlines())
