"""Figures with their intervals: a row for each name, and a panel for each measure."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from veilcam.formats import Estimate
from veilcam.report.plots._images import BLUE, MUTED, RED, RULE, styled_figure

_PANELS_ACROSS, _NAME_WIDTH = 3, 34
_NO_ADVICE = "Under the limit does not mean that a surface may leave the device."


@dataclass(frozen=True)
class IntervalPanel:
    """One measure. Each mapping is by the name of a row, and may lack any.

    Attributes:
        label: Of its axis.
        is_fraction: Whether the axis is in per cent.
        figures: What was measured.
        baselines: What guessing gives.
        limits: The limits on leakage.
        published: A paper's figures.
    """

    label: str
    is_fraction: bool = True
    figures: dict[str, Estimate] = field(default_factory=dict)
    baselines: dict[str, float] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)
    published: dict[str, float] = field(default_factory=dict)


def interval_figure(names: Sequence[str], panels: Sequence[IntervalPanel]) -> Figure:
    """Return a forest plot with a legend, whose marks differ in shape as well as in colour.

    Args:
        names: Of the rows, from the top.
        panels: At least one.
    """
    labels = ["\n".join(map(_wrapped, name.splitlines())) for name in names]
    lines = max(label.count("\n") + 1 for label in labels)
    across = min(len(panels), _PANELS_ACROSS)
    down = -(-len(panels) // across)
    height_in = 0.6 + down * (0.8 + len(names) * (0.14 + 0.15 * lines))
    with styled_figure(max(2.2 + 1.7 * across, 5.0), height_in) as figure:
        figure.set_layout_engine("constrained")
        grid = list(figure.subplots(down, across, sharey=True, squeeze=False).flat)
        for axes in grid[len(panels) :]:
            axes.remove()
        legend: dict[str, Artist] = {}
        for axes, panel in zip(grid, panels, strict=False):
            _draw(axes, names, panel)
            axes.set_yticks(range(len(names)), labels)
            axes.set_ylim(len(names) - 0.5, -0.5)
            handles, words = axes.get_legend_handles_labels()
            legend |= dict(zip(words, handles, strict=True))
        note = _NO_ADVICE if any(panel.limits for panel in panels) else None
        figure.legend(
            legend.values(), legend, title=note, loc="outside lower center", ncols=3, frameon=False
        )
        return figure


def _draw(axes: Axes, names: Sequence[str], panel: IntervalPanel) -> None:
    rows = {name: row for row, name in enumerate(names)}
    for name, figure in panel.figures.items():
        low, high = figure.interval
        reach = [[max(figure.value - low, 0)], [max(high - figure.value, 0)]]
        words = "measured, with its 95% interval"
        axes.errorbar(figure.value, rows[name], xerr=reach, fmt="o", color=BLUE, label=words)
    for words, marks, marker, colour in (
        ("guessing", panel.baselines, "x", MUTED),
        ("limit", panel.limits, "|", RED),
        ("the paper, on its own data", panel.published, "D", MUTED),
    ):
        if marks:
            places = [rows[name] for name in marks]
            size = 11 if marker == "|" else 5
            style = {"color": colour, "markersize": size, "fillstyle": "none", "zorder": 3}
            axes.plot(list(marks.values()), places, marker, label=words, **style)  # type: ignore[arg-type]
    axes.set_xlabel(textwrap.fill(panel.label, 26))
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color=RULE, linewidth=0.5)
    if panel.is_fraction:
        axes.xaxis.set_major_formatter(PercentFormatter(1))


def _wrapped(line: str) -> str:
    return textwrap.fill(line, _NAME_WIDTH)
