"""Further analyses of a finding, with their curves drawn.

The page holds each chart's key, so names stay text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from veilcam.formats import Analysis, Leak, Leakage
from veilcam.report._wording import findings_of
from veilcam.report.plots._images import BLUE, GREEN, INK, MUTED, draw_limit, styled_figure, svg_uri

_COLOURS = (BLUE, "#c26a00", GREEN, "#8a4fa8", INK, "#1b93a8")
# Lines differ in their marks as well as in colour: matplotlib's name, and the key's character.
_MARKS = (("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"), ("v", "▼"))
_MAX_MARKS = 12
_MAX_TICKS = 8

Curves = Mapping[str, Sequence[tuple[float, float]]]


@dataclass(frozen=True)
class Line:
    name: str
    colour: str
    marker: str
    symbol: str


@dataclass(frozen=True)
class Card:
    surface: str
    target: str
    analysis: Analysis
    lines: list[Line]
    chart: str  # empty without curves
    limit: float | None  # where the chart shows it


def cards_of(leakage: Leakage) -> list[Card]:
    return [
        _card(surface, target, leak, kind)
        for surface, target, leak in findings_of(leakage)
        for kind in leak.analyses
    ]


def _card(surface: str, target: str, leak: Leak, kind: str) -> Card:
    analysis = leak.analyses[kind]
    lines = lines_of(analysis.curves)
    chart = _chart(kind, leak, lines) if lines else ""
    limit = leak.limit if kind == "repeated" else None
    return Card(surface, target, analysis, lines, chart, limit)


def _chart(kind: str, leak: Leak, lines: list[Line]) -> str:
    analysis = leak.analyses[kind]
    with styled_figure(3.6, 2.6) as figure:
        axes = figure.add_axes((0.18, 0.17, 0.76, 0.79))
        draw_curves(axes, analysis.curves, lines)
        axes.set_ylim(-0.02, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        if analysis.axes:
            axes.set(xlabel=analysis.axes[0], ylabel=analysis.axes[1])
        if kind == "repeated":
            frame_releases(axes, analysis.curves)
            draw_limit(axes.axhline, leak)
        elif kind == "linking":
            _frame_roc(axes)
        return svg_uri(figure)


def lines_of(curves: Curves) -> list[Line]:
    names = [name for name, curve in curves.items() if curve]
    return [
        Line(name, colour, *mark)
        for name, colour, mark in zip(names, cycle(_COLOURS), cycle(_MARKS))
    ]


def draw_curves(axes: Axes, curves: Curves, lines: list[Line]) -> None:
    for line in lines:
        x, y = zip(*curves[line.name], strict=True)
        every = 0.15 if len(x) > _MAX_MARKS else None  # of the chart's diagonal
        axes.plot(x, y, color=line.colour, marker=line.marker, markevery=every, ms=4, lw=1.3)


def frame_releases(axes: Axes, curves: Curves) -> None:
    tested = sorted({x for curve in curves.values() for x, _ in curve})
    ticks = tested[:: 1 + (len(tested) - 1) // _MAX_TICKS]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{count:g}" for count in ticks])
    axes.minorticks_off()


def _frame_roc(axes: Axes) -> None:
    axes.plot([0, 1], [0, 1], color=MUTED, linewidth=0.8, linestyle=(0, (1, 2)))
    axes.set_xlim(-0.02, 1.02)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
