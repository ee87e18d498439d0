"""A measured table as CSV, Markdown and LaTeX."""

import csv
import io
import re
from collections.abc import Callable

from veilcam.data import as_text
from veilcam.formats import Figure, Table
from veilcam.report._warnings import files_key, grouped_warnings

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "–": "--",  # noqa: RUF001
    "−": "$-$",  # noqa: RUF001
} | {mark: f"\\{mark}" for mark in "&%$#_{}"}


def as_csv(table: Table) -> str:
    """A line for each figure, unrounded."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([table.corner, "column", "value", "low", "high", "paper"])
    for row in table.rows:
        for column, figure in row.figures.items():
            ends = figure.interval or (None, None)
            writer.writerow([as_text(row.name), as_text(column), figure.value, *ends, figure.paper])
    return text.getvalue()


def as_markdown(table: Table) -> str:
    def plain(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&])", r"\\\1", " ".join(text.split()))

    head, *body = _cells(table, plain)
    lines = [f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *body)]
    remarks = [f"- {plain(text)}" for text in _remarks(table)]
    return "\n".join([f"**{plain(_caption(table))}**", "", *lines, "", *remarks, ""])


def as_latex(table: Table) -> str:
    """It needs the package booktabs."""

    def plain(text: str) -> str:
        return "".join(_LATEX.get(mark, mark) for mark in " ".join(text.split()))

    head, *body = (" & ".join(cells) + r" \\" for cells in _cells(table, plain))
    lines = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{plain(' '.join([_caption(table), *_remarks(table)]))}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(_cells(table, str)[0]) - 1)}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join([*lines, ""])


EXPORTS: dict[str, Callable[[Table], str]] = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}


def _caption(table: Table) -> str:
    rendered = " (rendered)" * table.data.rendered
    return f"Table {table.number} of Liu et al. on {table.data.name}{rendered}: {table.title}."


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
