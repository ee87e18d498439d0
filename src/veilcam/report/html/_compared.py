"""The page of `veilcam compare`."""

from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure

from veilcam.core.files import write_text
from veilcam.report._exports import write_figure, write_table
from veilcam.report.html._page import _render
from veilcam.report.plots._images import svg_uri
from veilcam.report.tables._table import DataTable


def write_comparison_page(tables: Sequence[DataTable], figure: Figure | None, path: Path) -> None:
    """Write tables and a figure as one offline page, and as files that it links to.

    Args:
        tables: Each gets a section.
        figure: It follows the first table.
        path: The page, in the draft of an `Output` whose names include `EXPORT_FOLDERS`.
    """
    sections = [(table, write_table(table, path.parent)) for table in tables]
    chart = figure and write_figure(figure, "comparison", "Studies side by side", path.parent)
    image = figure and svg_uri(figure)
    write_text(path, _render("compare.html", sections=sections, chart=chart, image=image))
