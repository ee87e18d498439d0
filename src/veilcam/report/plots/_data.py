"""One image of a data set: rows and lengths by class, then people, cameras and attributes."""

import io
import warnings
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from veilcam.formats import DataOverview, Part
from veilcam.report._wording import data_headline
from veilcam.report.plots._images import BLUE, MUTED, styled_figure

PLOT_SOFTWARE = "veilcam data"
_SIDE_COLOURS = {"train": BLUE, "val": "#8fb4e0", "test": "#d9822b"}
_MOST_BARS, _MOST_SMALL_BARS, _MOST_SMALL_PANELS = 120, 20, 12
_SMALL_PANELS_A_ROW = 3
_LONGEST_NAME = 24
_FEWEST_PEOPLE = 5  # who must share an attribute's value for the plot to name it
_WIDTH_IN, _ROW_IN = 14, 3.0


def overview_png(overview: DataOverview) -> bytes:
    wide = [
        ("Rows by class", overview.classes),
        ("Rows by person, ranked", _ranked(overview.subjects)),
    ]
    attributes = [(name, _without_rare(parts)) for name, parts in overview.attributes.items()]
    small = [("camera", overview.cameras), *attributes, ("side", overview.sides)]
    wide, small = ([panel for panel in panels if panel[1]] for panels in (wide, small))
    small = small[:_MOST_SMALL_PANELS]
    timed = {name: part for name, part in overview.classes.items() if part.frames}
    height = len(wide) + bool(timed) + -(-len(small) // _SMALL_PANELS_A_ROW)

    with styled_figure(_WIDTH_IN, 0.6 + _ROW_IN * height) as figure, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.set_layout_engine("constrained")
        figure.suptitle(data_headline(overview), fontweight="bold")
        grid = figure.add_gridspec(max(height, 1), _SMALL_PANELS_A_ROW)
        if timed:
            _draw_lengths(figure.add_subplot(grid[1, :]), timed)
        for index, (title, parts) in enumerate(wide):
            row = index + bool(index and timed)
            _draw_rows(figure.add_subplot(grid[row, :]), title, parts, _MOST_BARS)
        for index, (name, parts) in enumerate(small):
            row, column = divmod(index, _SMALL_PANELS_A_ROW)
            axes = figure.add_subplot(grid[len(wide) + bool(timed) + row, column])
            _draw_rows(axes, f"Rows by {_short(name)}", parts, _MOST_SMALL_BARS)
        if overview.sides:
            key = [Patch(color=_SIDE_COLOURS[side], label=side) for side in overview.sides]
            figure.legend(handles=key, loc="upper right", ncols=len(key), frameon=False)
        image = io.BytesIO()
        figure.savefig(image, format="png", dpi=100, metadata={"Software": PLOT_SOFTWARE})
    return image.getvalue()


def _ranked(parts: Mapping[str, Part]) -> dict[str, Part]:
    """The plot is made to be shared, so people are known only by their number of rows."""
    ordered = sorted(parts.values(), key=lambda part: -part.rows)
    return {str(rank): part for rank, part in enumerate(ordered, 1)}


def _without_rare(parts: Mapping[str, Part]) -> dict[str, Part]:
    rare = {
        value: part
        for value, part in parts.items()
        if (part.people or part.groups) < _FEWEST_PEOPLE
    }
    named = {value: part for value, part in parts.items() if value not in rare}
    return named | {f"(rare value {rank})": part for rank, part in _ranked(rare).items()}


def _draw_rows(axes: Axes, title: str, parts: Mapping[str, Part], most: int) -> None:
    shown = _label(axes, title, parts, most)
    below = np.zeros(len(shown))
    for side, colour in (*_SIDE_COLOURS.items(), (None, MUTED)):
        counts = [part.rows_by_side.get(side, 0) if side else part.rows for part in shown]
        heights = np.array(counts) if side else counts - below
        if heights.any():
            axes.bar(range(len(shown)), heights, bottom=below, color=colour)
        below = below + heights
    axes.set_ylim(0, 1.05 * below.max())


def _draw_lengths(axes: Axes, parts: Mapping[str, Part]) -> None:
    shown = _label(axes, "Frames by class: median, shortest and longest", parts, _MOST_BARS)
    frames = [part.frames for part in shown if part.frames]
    places = range(len(frames))
    axes.vlines(places, [f.shortest for f in frames], [f.longest for f in frames], color=MUTED)
    axes.plot(places, [f.median for f in frames], "o", color=BLUE)
    axes.set_ylim(0, 1.05 * max(1, *(f.longest for f in frames)))


def _label(axes: Axes, title: str, parts: Mapping[str, Part], most: int) -> list[Part]:
    """Title and name the bars, and return those that there is room for."""
    largest = set(sorted(parts, key=lambda name: -parts[name].rows)[:most])
    names = [name for name in parts if name in largest]
    axes.set_title(title + f" (the largest {most} of {len(parts):,})" * (len(parts) > most))
    labels = list(map(_short, names))
    crowded = len(labels) * max(map(len, labels)) > 1.5 * most
    size = 7 if len(labels) > most / 2 else None
    axes.set_xticks(range(len(labels)), labels, rotation=90 * crowded, fontsize=size)
    axes.set_xlim(-0.6, len(labels) - 0.4)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return [parts[name] for name in names]


def _short(name: str) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
