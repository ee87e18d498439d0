"""A figure with its legends and a note below the axes, laid out in inches without a solver."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from veilcam.report.plots._images import FONT_PT, MUTED, styled_figure

COLUMN_IN = 3.5  # of a two-column paper, and about the width of a phone
_MARGIN_IN = 0.08
_LINE_IN = 1.25 * FONT_PT / 72
_ENTRY_GAP_IN = 0.3 * FONT_PT / 72
_HANDLE_IN = 0.55  # with the gaps on either side of it


class Entry(NamedTuple):
    """One line of a legend."""

    label: str
    style: dict[str, Any]  # the keywords of a `Line2D`


@dataclass(frozen=True)
class Chart:
    """A figure of a report."""

    name: str  # the stem of its files
    title: str
    figure: Figure
    description: str  # for a reader who cannot see it


@contextmanager
def captioned_figure(
    width: float, axes_height: float, legends: Sequence[Sequence[Entry]], note: str = ""
) -> Iterator[Figure]:
    """Yield a figure that is tall enough for its legends. Place its axes with `add_axes`.

    Args:
        width: In inches.
        axes_height: The inches at the top that are left free for axes and their labels.
        legends: Each is set in as many columns as fit.
        note: Sentences to print below them.
    """
    room = width - 2 * _MARGIN_IN
    blocks = [_arranged(entries, room) for entries in legends if entries]
    note = wrapped(note, room)
    height = axes_height + sum(block.height for block in blocks) + _MARGIN_IN
    height += text_height(note) if note else 0
    with styled_figure(width, height) as figure:
        top = height - axes_height
        for block in blocks:
            legend = figure.legend(
                [Line2D([], [], **entry.style) for entry in block.entries],
                ["-"] * len(block.entries),
                loc="upper left",
                bbox_to_anchor=(_MARGIN_IN / width, top / height),
                ncols=block.columns,
                frameon=False,
                **{"borderpad": 0, "borderaxespad": 0, "labelspacing": 0.3},
                **{"handlelength": 2.6, "handletextpad": 0.5, "columnspacing": 1.2},
            )
            # Afterwards, since Matplotlib drops a label that starts with an underscore.
            for text, entry in zip(legend.get_texts(), block.entries, strict=True):
                text.set_text(entry.label)
            top -= block.height
        if note:
            figure.text(_MARGIN_IN / width, top / height, note, va="top", color=MUTED)
        yield figure


def add_axes(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    """Add axes at a place given in inches from the top left corner."""
    across, down = figure.get_size_inches()
    return figure.add_axes(
        (left / across, 1 - (top + height) / down, width / across, height / down)
    )


def set_title(axes: Axes, title: str) -> None:
    """Title the axes. A fixed height spares Matplotlib a pass over every tick at each saving."""
    axes.set_title(title, y=1)


class _Block(NamedTuple):
    entries: list[Entry]
    columns: int
    height: float


def _arranged(entries: Sequence[Entry], room: float) -> _Block:
    entries = [Entry(wrapped(label, room - _HANDLE_IN), style) for label, style in entries]
    sizes = np.array([(text_width(label), text_height(label)) for label, _ in entries])
    for count in range(min(len(entries), 5), 0, -1):
        columns = np.array_split(sizes, count)  # as Matplotlib fills them
        if sum(column[:, 0].max() + _HANDLE_IN for column in columns) <= room:
            break
    height = max(np.sum(column[:, 1] + _ENTRY_GAP_IN) for column in columns)
    return _Block(entries, count, height + _MARGIN_IN)


def wrapped(text: str, width: float) -> str:
    """Return printable text in lines of at most `width` inches, broken where a spec allows."""
    text = "".join(mark if mark.isprintable() else " " for mark in text)
    lines = [""]
    for word in re.split(r"(?<=[ :,+/])", text):
        for piece in [word] if text_width(word) <= width else word:
            if lines[-1] and text_width((lines[-1] + piece).rstrip()) > width:
                lines.append("")
            lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)


def text_width(text: str) -> float:
    """Return the inches that the longest line takes."""
    return max(sum(map(_character_width, line)) for line in text.split("\n"))


def text_height(text: str) -> float:
    return _LINE_IN * (1 + text.count("\n"))


@cache
def _character_width(mark: str) -> float:
    if mark > "\u052f":  # past Latin, Greek and Cyrillic: perhaps from a fallback font
        return 1.2 * FONT_PT / 72
    font = FontProperties(family=["DejaVu Sans"], style="normal", weight="normal", size=FONT_PT)
    # Between two letters, so that its side bearings count.
    between, alone = (
        text_to_path.get_text_width_height_descent(text, font, False)[0]
        for text in (f"l{mark}l", "ll")
    )
    return 1.05 * (between - alone) / 72  # hinting widens text on a screen
