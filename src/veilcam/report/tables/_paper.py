"""A measured table of Liu et al. as CSV, Markdown and LaTeX."""

import re
from collections.abc import Callable

from veilcam.formats import Figure, Table
from veilcam.report._warnings import files_key, grouped_warnings
from veilcam.report.tables._escape import escape
from veilcam.report.tables._latex import table_float
from veilcam.report.tables._table import csv_text


def as_csv(table: Table) -> str:
    """A line for each figure, unrounded."""
    lines = [
        [row.name, column, figure.value, *(figure.interval or (None, None)), figure.paper]
        for row in table.rows
        for column, figure in row.figures.items()
    ]
    return csv_text([[table.corner, "column", "value", "low", "high", "paper"], *lines])


def as_markdown(table: Table) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))

    head, *body = _cells(table, plain)
    lines = [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body)]
    remarks = [f"- {plain(text)}" for text in _remarks(table)]
    return "\n".join([f"**{plain(_caption(table))}**", "", *lines, "", *remarks, ""])


def as_latex(table: Table) -> str:
    """It needs the package booktabs."""
    lines = _cells(table, escape)
    caption = " ".join([_caption(table), *_remarks(table)])
    return table_float(caption, "l" + "r" * (len(lines[0]) - 1), lines)


EXPORTS: dict[str, Callable[[Table], str]] = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}


def _caption(table: Table) -> str:
    rendered = " (rendered)" * table.data.rendered
    source = table.source or f"Table {table.number} of Liu et al."
    return f"{source} on {table.data.name}{rendered}: {table.title}."


def _remarks(table: Table) -> list[str]:
    key = "Shares are in per cent, with 95% intervals. The paper's figures are on its own data."
    warnings = [*grouped_warnings(table.warnings), files_key(table.warnings)]
    return [key, *table.notes, *filter(None, warnings)]


def _cells(table: Table, plain: Callable[[str], str]) -> list[list[str]]:
    """The heading, then each row. The paper's figure follows the measured figure."""
    lines = [[table.corner], *([row.name] for row in table.rows)]
    for column, kind in table.columns.items():
        figures = [row.figures.get(column, Figure()) for row in table.rows]
        added = [[column, *(_measured(figure, kind) for figure in figures)]]
        if any(figure.paper is not None for figure in figures):
            added.append(["paper", *(_number(figure.paper, kind, 2) for figure in figures)])
        for line, *cells in zip(lines, *added, strict=True):
            line += cells
    return [[plain(cell) for cell in line] for line in lines]


def _measured(figure: Figure, kind: str) -> str:
    if figure.interval is None:
        return _number(figure.value, kind, 1)
    between = " to " if kind == "change" else "–"  # noqa: RUF001
    ends = between.join(_number(end, kind, 0) for end in figure.interval)
    return f"{_number(figure.value, kind, 1)} ({ends})"


def _number(value: float | None, kind: str, decimals: int) -> str:
    if value is None:
        return ""
    if kind == "number":
        return f"{value:.{2 + decimals}g}"
    sign = "+" if kind == "change" and round(100 * value, decimals) else ""
    return f"{100 * value:{sign}z.{decimals}f}".replace("-", "−")  # noqa: RUF001
