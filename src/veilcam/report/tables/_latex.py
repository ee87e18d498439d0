"""Tables as LaTeX floats, which need only the package booktabs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from veilcam.report.tables._escape import escape

# In points, at \footnotesize, on a page of the class `article`, which has less room than most.
_PAGE_WIDTH, _COLUMN_GAP, _CHARACTER = 345, 8, 4.5
_PAGE_LINES = 42
_WIDEST_TEXT, _NARROWEST_TEXT, _WIDEST_ROW_NAMES = 120, 55, 190
_MOST_WAITING_FLOATS = 12  # LaTeX holds back only so many


@dataclass(frozen=True)
class TextColumn:
    """A column as it is read, before escaping."""

    heading: str
    cells: Sequence[str]
    numeric: bool
    names_row: bool  # repeated in each part of a table that is too wide for the page


def table_float(
    caption: str, alignment: str, lines: Sequence[Sequence[str]], setup: Sequence[str] = ()
) -> str:
    """Return one float.

    Args:
        caption: Plain text.
        alignment: The argument of `tabular`.
        lines: The headings, then each row, all escaped.
        setup: Commands that apply to the `tabular` alone.
    """
    head, *body = (" & ".join(cells) + r" \\" for cells in lines)
    source = [
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{escape(caption)}}}",
        *setup,
        rf"\begin{{tabular}}{{{alignment}}}",
        *(r"\toprule", head, r"\midrule", *body, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join([*source, ""])


def fitted_floats(caption: str, columns: Sequence[TextColumn]) -> str:
    """Return as many floats as the table needs for each to fit a page.

    Args:
        caption: Plain text, whose first sentence is repeated over the later parts.
        columns: Those of the whole table.
    """
    setup = [r"\smallskip\footnotesize", rf"\setlength{{\tabcolsep}}{{{_COLUMN_GAP // 2}pt}}"]
    continued = f"{caption.split('. ')[0].removesuffix('.')} (continued)."
    floats: list[str] = []
    for band in _bands(columns):
        alignment = "".join("r" if column.numeric else "l" for column, _ in band)
        head = [_cell(column.heading, width, column.numeric, "b") for column, width in band]
        for rows in _pages(band, every_row=not floats):
            body = [
                [_cell(c.cells[row], width, c.numeric, "t") for c, width in band] for row in rows
            ]
            source = table_float(continued if floats else caption, alignment, [head, *body], setup)
            if floats:
                source = source.replace(r"\centering", "\\centering\n\\addtocounter{table}{-1}", 1)
            flush = (len(floats) + 1) % _MOST_WAITING_FLOATS == 0
            floats.append(source + "\\clearpage\n" * flush)
    return "\n".join(floats)


Band = list[tuple[TextColumn, float]]  # columns that share a float, each with its width


def _bands(columns: Sequence[TextColumn]) -> list[Band]:
    names = [(column, _column_width(column)) for column in columns if column.names_row]
    others = [(column, _column_width(column)) for column in columns if not column.names_row]
    room = max(_PAGE_WIDTH - _total(others), _WIDEST_ROW_NAMES)
    widest = _WIDEST_TEXT
    while _total(names) > room and widest > _NARROWEST_TEXT:
        widest -= 5
        names = [(column, min(width, widest)) for column, width in names]
    bands = [[*names]]
    for other in others:
        if len(bands[-1]) > len(names) and _total([*bands[-1], other]) > _PAGE_WIDTH:
            bands.append([*names])
        bands[-1].append(other)
    return bands


def _pages(band: Band, every_row: bool) -> Iterator[list[int]]:
    rows: list[int] = []
    lines = 0
    for row in range(len(band[0][0].cells)):
        if not every_row and not any(c.cells[row] for c, _ in band if not c.names_row):
            continue
        # Wrapped lines are not filled to their ends.
        ratios = (_width(column.cells[row]) / width for column, width in band)
        height = max(math.ceil(1.2 * ratio) if ratio > 1 else 1 for ratio in ratios)
        if lines and lines + height > _PAGE_LINES:
            yield rows
            rows, lines = [], 0
        rows.append(row)
        lines += height
    yield rows


def _total(band: Band) -> float:
    return sum(width + _COLUMN_GAP for _, width in band)


def _column_width(column: TextColumn) -> float:
    texts = [*column.cells, *column.heading.split(), "-"]
    return min(max(map(_width, texts)), _WIDEST_TEXT)


@lru_cache(maxsize=4096)
def _width(text: str) -> float:
    """Estimate the printed width, on the wide side."""
    narrow = sum(mark in " .,:;()[]fijlrt-" for mark in text)
    wide = sum(mark.isupper() or mark in "mw%&#+=<>@\N{MINUS SIGN}" for mark in text)
    code_points = sum(r"\fi" in escape(mark) for mark in text if not mark.isascii())
    return _CHARACTER * (len(text) - 0.3 * narrow + 0.7 * wide + 8 * code_points)


def _cell(text: str, width: float, numeric: bool, anchor: str) -> str:
    if _width(text) <= width:
        return escape(text)
    ragged = r"\raggedleft" if numeric else r"\raggedright"
    wrapped = escape(text, breakable=True)
    return rf"\parbox[{anchor}]{{{width:.0f}pt}}{{{ragged}\strut {wrapped}\strut}}"
