"""How series and standings are told apart, in colour and in grey."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from veilcam.formats import SEVERITY, Leak, Risk, Standing, Verdict
from veilcam.report._wording import limit_of, percent
from veilcam.report.plots._images import GUESSING_LINE, LIMIT_LINE, MUTED
from veilcam.report.plots._layout import Entry

Style = dict[str, Any]

# Okabe and Ito's palette for colour-blind readers, less the two that are too pale for thin lines.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00")
# The lengths of these two and of the colours share no factor, so that combinations do not repeat.
_MARKERS = "os^DvpXP<>h"
_DASHES = (
    *((), (5, 1.5), (1, 1.2), (5, 1.2, 1, 1.2)),
    *((2.5, 2.5), (4, 1, 1, 1, 1, 1), (9, 1.5)),
)
_MARKER_PT = 7
GOAL_LINE: Style = {"color": MUTED, "linewidth": 0.8, "linestyle": (0, (9, 2, 1, 2))}
# By `Standing.advice`: the more ink, the better the surface stands.
_FILLS: dict[Verdict, tuple[str, str]] = {
    "within-limit": ("full", "may leave the device"),
    "inconclusive": ("left", "undecided"),
    "leaks": ("none", "must not leave"),
}


def line_style(index: int) -> Style:
    """Return the keywords of one series' line."""
    return {**point_style(index), "linestyle": dashes(index), "linewidth": 1.3, "markersize": 4.5}


def dashes(index: int) -> tuple[int, tuple[float, ...]]:
    return 0, _DASHES[index % len(_DASHES)]


def point_style(index: int) -> Style:
    """Return the keywords of one series' points, filled."""
    return {
        "color": _COLOURS[index % len(_COLOURS)],
        "marker": _MARKERS[index % len(_MARKERS)],
        "markersize": _MARKER_PT,
        "markeredgewidth": 1.2,
        "linestyle": "none",
    }


def draw_point(axes: Axes, x: float, y: float, style: Style, standing: Standing) -> None:
    """Draw a point whose fill gives a surface's standing."""
    fill = _FILLS[standing.advice][0]
    face: Style = {"markerfacecolor": "white"} if fill == "none" else {"fillstyle": fill}
    # Where points meet, the worse standing covers the better, and every outline stays in view.
    layer = 3 + SEVERITY[standing.advice] / 10
    axes.plot(x, y, **style | face, markerfacecoloralt="white", zorder=layer)
    axes.plot(x, y, **style, fillstyle="none", zorder=4)


def standing_entries() -> list[Entry]:
    """Return the legend of `draw_point`'s fills."""
    plain = point_style(0) | {"color": MUTED}
    return [Entry(label, plain | {"fillstyle": fill}) for fill, label in _FILLS.values()]


def limit_entries(found: Sequence[Leak | Risk]) -> list[Entry]:
    """Return the legend of `draw_limit`'s lines, with their values where those are all alike."""
    guessing, limits = {percent(each.baseline) for each in found}, set(map(limit_of, found))
    return [
        Entry(f"{name}, {min(values)}" if len(values) == 1 else name, style)
        for name, values, style in (
            ("guessing", guessing, GUESSING_LINE),
            ("limit", limits, LIMIT_LINE),
        )
    ]
