"""Utility against identity leakage, one panel per surface.

Points carry short names where those fit, else the settings' numbers; the page holds the key.
"""

from dataclasses import dataclass

import numpy as np
import textalloc
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from veilcam.formats import (
    Estimate,
    Goal,
    Leak,
    Results,
    Utility,
    compared_identity,
    identity_figure,
)
from veilcam.report._sweeps import Sweep, short_names
from veilcam.report._task import surfaces_of, utilities_of, utility_scale
from veilcam.report._wording import IDENTITY, percent
from veilcam.report.plots._images import BLUE, GREEN, INK, draw_limit, styled_figure, svg_uri

_OFF_FRONTIER = "#8b94a1"
_LEFT, _TOP = -0.02, 1.03
_MAX_POINTS_WHEN_SMALL = 6
_MAX_NAMED_POINTS = 14
_MARKER_RADIUS_PT = 3.5


@dataclass(frozen=True)
class Panel:
    surface: str
    image: str
    description: str
    large: bool
    on_person: bool  # identity is `person_only`


@dataclass(frozen=True)
class _Point:
    number: int
    leak: Leak
    identity: Estimate  # the figure that the settings are compared on
    utility: Utility
    on_frontier: bool

    @property
    def position(self) -> tuple[float, float]:
        return self.identity.value, self.utility.value


def frontier_panels(results: Results, goal: Goal, sweeps: list[Sweep]) -> list[Panel]:
    """No panels where identity was not measured."""
    metric, utilities = goal.metric, utilities_of(results)
    large = len(results.settings) > _MAX_POINTS_WHEN_SMALL
    named = large and len(results.settings) <= _MAX_NAMED_POINTS
    names = short_names([setting.name for setting in results.settings], sweeps) if named else None
    panels = []
    for surface in surfaces_of(results):
        best = results.frontier.get(surface, [])
        points = [
            _Point(
                number,
                leak,
                compared_identity(setting, results.settings, surface),
                utilities[number],
                setting.name in best,
            )
            for number, setting in enumerate(results.settings, 1)
            if (leak := setting.leakage.get(surface, {}).get(IDENTITY))
        ]
        if points:
            description = "; ".join(
                f"setting {point.number}: {metric.name} {metric.number(point.utility.value)}, "
                f"identity {percent(point.identity.value)}"
                for point in points
            )
            on_person = identity_figure(results.settings, surface) == "person_only"
            scale = utility_scale(results, goal)
            chart = _chart(points, goal, scale, sweeps, names, large, on_person)
            panels.append(Panel(surface, chart, description, large, on_person))
    return panels


def _chart(
    points: list[_Point],
    goal: Goal,
    scale: tuple[float, float],
    sweeps: list[Sweep],
    names: list[str] | None,
    large: bool,
    on_person: bool,
) -> str:
    metric, (low, high) = goal.metric, scale
    width, height = (5.2, 4.3) if large else (3.6, 3.0)
    with styled_figure(width, height) as figure:
        lowest = min(goal.threshold, *(point.utility.interval[0] for point in points))
        bottom = max(lowest - 0.12 * (high - low), low + _LEFT * (high - low))
        axes = figure.add_axes((0.68 / width, 0.45 / height, 1 - 0.82 / width, 1 - 0.63 / height))
        right = _TOP + 0.2 * large  # room for labels, since many settings leak nearly all
        axes.set(xlim=(_LEFT, right), ylim=(bottom, low + _TOP * (high - low)))
        axes.set(xlabel="identity leakage" + ", person alone" * on_person, ylabel=metric.name)
        axes.set_xticks(np.linspace(0, 1, 5))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda value, _: metric.tick(value))
        _draw_thresholds(axes, points[0].leak, goal)
        positions = {point.number: point.position for point in points}
        for sweep in sweeps:
            line = np.reshape([positions[n] for n in sweep.values if n in positions], (-1, 2))
            axes.plot(*line.T, color=sweep.colour, linewidth=1.8, zorder=2.6)
        for point in sorted(points, key=lambda point: point.on_frontier):
            _draw_point(axes, point, bar_alpha=0.3 if large else 0.55)
        labels = [names[number - 1] if names else str(number) for number in positions]
        draw_labels(axes, list(positions.values()), labels)
        return svg_uri(figure)


def _draw_thresholds(axes: Axes, leak: Leak, goal: Goal) -> None:
    threshold, (bottom, top) = goal.threshold, axes.get_ylim()
    best = bottom if goal.metric.less_is_better else top
    safe = Rectangle((_LEFT, threshold), leak.limit - _LEFT, best - threshold)
    safe.set(facecolor=GREEN, alpha=0.11, linewidth=0)
    axes.add_patch(safe)
    draw_limit(axes.axvline, leak)
    axes.axhline(threshold, color=GREEN, linewidth=0.8, linestyle=(0, (7, 2, 1, 2)))


def _draw_point(axes: Axes, point: _Point, bar_alpha: float) -> None:
    colour = BLUE if point.on_frontier else _OFF_FRONTIER
    leakage, utility = point.position
    axes.plot(point.identity.interval, [utility] * 2, color=colour, linewidth=1.2, alpha=bar_alpha)
    axes.plot([leakage] * 2, point.utility.interval, color=colour, linewidth=1.2, alpha=bar_alpha)
    fill = colour if point.on_frontier else "white"
    axes.plot(leakage, utility, "o", color=colour, markerfacecolor=fill, markersize=5.5, zorder=3)


def draw_labels(axes: Axes, positions: list[tuple[float, float]], labels: list[str]) -> None:
    """Put labels beside the points, clear of each other."""
    x, y = np.transpose(positions)
    textalloc.allocate(
        axes,
        x,
        y,
        labels,
        x_scatter=x,
        y_scatter=y,
        scatter_sizes=[_MARKER_RADIUS_PT] * len(x),  # type: ignore[list-item]
        min_distance=0.035,  # these two: as fractions of the chart's width
        max_distance=0.45,
        nbr_candidates=600,
        avoid_crossing_label_lines=True,
        linecolor=INK,
        linewidth=0.45,
        plot_kwargs={"zorder": 2.5},  # over the intervals, under the markers
        textcolor=INK,
        textsize=9,
        fontweight="bold",
        va="center",
        bbox={"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.8},
    )
