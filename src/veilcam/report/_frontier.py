"""Utility against identity leakage, one panel per surface.

Points carry the settings' numbers and the page holds the key, so long specs never crowd a chart.
"""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from veilcam.formats import Leak, Results, Utility
from veilcam.report._grid import surfaces_of
from veilcam.report._images import BLUE, GREEN, INK, draw_limit, styled_figure, svg_uri
from veilcam.report._metric import Goal, Metric, goal_of, study_metric
from veilcam.report._wording import IDENTITY, percent

_OFF_FRONTIER = "#8b94a1"
_LEFT, _TOP = -0.02, 1.03
_LABEL_ROOM_PT = 13.0
# Diagonals come first because the interval bars take up the horizontal and the vertical.
_LABEL_OFFSETS_PT = np.array(
    [
        radius * np.array([np.cos(angle), np.sin(angle)])
        for radius in (17, 31, 45, 59)
        for angle in np.radians([45, 135, -45, -135, 15, 165, -15, -165, 75, 105, -75, -105])
    ]
)


@dataclass(frozen=True)
class Panel:
    surface: str
    image: str
    description: str


@dataclass(frozen=True)
class _Point:
    number: int
    leak: Leak
    utility: Utility
    on_frontier: bool

    @property
    def position(self) -> tuple[float, float]:
        return self.leak.value, self.utility.value


def frontier_panels(results: Results) -> list[Panel]:
    """No panels where identity was not measured."""
    metric, goal = study_metric(results), goal_of(results)
    panels = []
    for surface in surfaces_of(results):
        points = [
            _Point(
                number, leak, setting.utility, setting.optic in results.frontier.get(surface, [])
            )
            for number, setting in enumerate(results.settings, 1)
            if (leak := setting.leakage.get(surface, {}).get(IDENTITY))
        ]
        if points:
            description = "; ".join(
                f"setting {point.number}: {metric.name} {metric.number(point.utility.value)}, "
                f"identity {percent(point.leak.value)}"
                for point in points
            )
            panels.append(Panel(surface, _chart(points, metric, goal), description))
    return panels


def _chart(points: list[_Point], metric: Metric, goal: Goal) -> str:
    with styled_figure(3.6, 3.0) as figure:
        lowest = min(goal.threshold, *(point.utility.interval[0] for point in points))
        bottom = max(lowest - 0.12 * goal.top, _LEFT * goal.top)
        axes = figure.add_axes((0.19, 0.15, 0.77, 0.79))
        axes.set(xlim=(_LEFT, _TOP), ylim=(bottom, _TOP * goal.top))
        axes.set(xlabel="identity leakage", ylabel=metric.name)
        axes.set_xticks(np.linspace(0, 1, 5))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda value, _: metric.tick(value))
        _draw_thresholds(axes, points[0].leak, metric, goal.threshold)
        for point in sorted(points, key=lambda point: point.on_frontier):
            _draw_point(axes, point)
        _draw_numbers(axes, points)
        return svg_uri(figure)


def _draw_thresholds(axes: Axes, leak: Leak, metric: Metric, threshold: float) -> None:
    bottom, top = axes.get_ylim()
    best = bottom if metric.less_is_better else top
    safe = Rectangle((_LEFT, threshold), leak.limit - _LEFT, best - threshold)
    safe.set(facecolor=GREEN, alpha=0.11, linewidth=0)
    axes.add_patch(safe)
    draw_limit(axes.axvline, leak)
    axes.axhline(threshold, color=GREEN, linewidth=0.8, linestyle=(0, (7, 2, 1, 2)))


def _draw_point(axes: Axes, point: _Point) -> None:
    colour = BLUE if point.on_frontier else _OFF_FRONTIER
    leakage, utility = point.position
    axes.plot(point.leak.interval, [utility] * 2, color=colour, linewidth=1.2, alpha=0.55)
    axes.plot([leakage] * 2, point.utility.interval, color=colour, linewidth=1.2, alpha=0.55)
    fill = colour if point.on_frontier else "white"
    axes.plot(leakage, utility, "o", color=colour, markerfacecolor=fill, markersize=5.5, zorder=3)


def _draw_numbers(axes: Axes, points: list[_Point]) -> None:
    """Put each number at the nearest free spot; settings often land on top of each other."""
    centres = axes.transData.transform([point.position for point in points])  # 1 pixel = 1 pt
    taken = list(centres)
    page = axes.bbox.translated(6, 6)
    for point, centre in zip(points, centres, strict=True):
        spots = centre + _LABEL_OFFSETS_PT
        reach = np.linalg.norm(_LABEL_OFFSETS_PT, axis=1).round()
        outside = np.array([not page.contains(*spot) for spot in spots])
        crowded = _distance_to_nearest(spots, np.array(taken)) < _LABEL_ROOM_PT
        nearer_another = _distance_to_nearest(spots, centres) < reach - 0.5
        offset = _LABEL_OFFSETS_PT[np.lexsort((nearer_another, reach, crowded, outside))[0]]
        taken.append(centre + offset)
        leader = {"arrowstyle": "-", "color": INK, "linewidth": 0.5, "shrinkA": 0, "shrinkB": 3}
        axes.annotate(
            str(point.number),
            point.position,
            xytext=tuple(offset),
            textcoords="offset points",
            ha="center",
            va="center",
            color=INK,
            fontweight="bold",
            bbox={"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0, "alpha": 0.8},
            arrowprops=leader,
        )


def _distance_to_nearest(spots: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.linalg.norm(spots[:, None] - others, axis=-1).min(axis=1)
