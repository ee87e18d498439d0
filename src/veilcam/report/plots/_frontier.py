"""Utility against identity leakage, one panel per surface."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from veilcam.formats import (
    Estimate,
    Goal,
    Leak,
    Results,
    Standing,
    compared_identity,
    identity_figure,
)
from veilcam.report._surfaces import audited_surfaces, provenance
from veilcam.report._sweeps import short_names, sweeps_of
from veilcam.report._task import goal_of, utilities_of, utility_scale
from veilcam.report._wording import IDENTITY, listed, percent
from veilcam.report.plots._images import INK, draw_limit, styled_figure, svg_uri
from veilcam.report.plots._labels import draw_labels
from veilcam.report.plots._layout import (
    COLUMN_IN,
    Entry,
    add_axes,
    captioned_figure,
    set_title,
    wrapped,
)
from veilcam.report.plots._marks import (
    GOAL_LINE,
    Style,
    dashes,
    draw_point,
    limit_entries,
    point_style,
    standing_entries,
)

_MOST_UNLABELLED, _MOST_NAMED = 6, 14  # settings; beyond the second, points carry numbers
_PARETO_LINE: Style = {"color": "#d3d7de", "linewidth": 4, "solid_capstyle": "round"}
_LEFT_IN, _TOP_IN, _RIGHT_IN, _BOTTOM_IN = 0.68, 0.3, 0.16, 0.52  # around each panel's axes


@dataclass(frozen=True)
class Panel:
    """A part of the figure as an image of its own, so that a page can flow them on a phone."""

    surface: str
    image: str
    description: str
    large: bool = False
    on_person: bool = False  # identity is `person_only`


@dataclass(frozen=True)
class _Point:
    number: int
    setting: str
    leak: Leak
    identity: Estimate  # the figure that the settings are compared on
    utility: Estimate
    standing: Standing

    @property
    def position(self) -> tuple[float, float]:
        return self.identity.value, self.utility.value


class Frontier:
    """A study's points by surface, for those surfaces on which identity was measured."""

    def __init__(self, results: Results, goal: Goal) -> None:
        self._results, self._goal = results, goal
        self._names = [setting.name for setting in results.settings]
        self._sweeps = sweeps_of(self._names)
        self._labelled = len(self._names) > _MOST_UNLABELLED
        few = len(self._names) <= _MOST_NAMED
        self._short_names = short_names(self._names, self._sweeps) if few else None
        self.points: dict[str, list[_Point]] = {}
        settings, utilities = results.settings, utilities_of(results)
        for setting, number, surface, leaks, _, standing in audited_surfaces(results):
            if IDENTITY in leaks:
                identity = compared_identity(settings[number - 1], settings, surface)
                point = _Point(
                    number, setting, leaks[IDENTITY], identity, utilities[number], standing
                )
                self.points.setdefault(surface, []).append(point)

    def figure(self, surfaces: Sequence[str]) -> Figure:
        """Return a panel for each surface, above one legend."""
        roomy = self._labelled or len(surfaces) in (1, 2, 4)
        columns = min(len(surfaces), 2 if roomy else 3)
        width, height = (COLUMN_IN, 3.0) if roomy else (2 * COLUMN_IN / 3, 2.3)
        rows = -(-len(surfaces) // columns)
        key = self._legends(surfaces), self._note(surfaces)
        with captioned_figure(columns * width, rows * height + 0.05, *key) as figure:
            for index, surface in enumerate(surfaces):
                row, column = divmod(index, columns)
                self._draw(figure, surface, column * width, row * height, width, height)
        return figure

    def panel(self, surface: str) -> Panel:
        width, height = (4.4, 3.8) if self._labelled else (COLUMN_IN, 2.9)
        with styled_figure(width, height) as figure:
            self._draw(figure, surface, 0, 0, width, height)
        metric = self._goal.metric
        description = "; ".join(
            f"setting {point.number}: {metric.name} {metric.number(point.utility.value)}, "
            f"identity {percent(point.identity.value)}, {point.standing.words}"
            for point in self.points[surface]
        )
        return Panel(
            surface, svg_uri(figure), description, self._labelled, self._on_person(surface)
        )

    def key(self) -> Panel:
        surfaces = list(self.points)
        legends = self._legends(surfaces)
        with captioned_figure(COLUMN_IN, 0.1, legends, self._note(surfaces)) as figure:
            labels = [entry.label for legend in legends for entry in legend]
        return Panel("", svg_uri(figure), f"Legend: {'; '.join(labels)}")

    def _on_person(self, surface: str) -> bool:
        return identity_figure(self._results.settings, surface) == "person_only"

    def _legends(self, surfaces: Sequence[str]) -> list[list[Entry]]:
        numbered = self._labelled and not self._short_names
        settings = [
            Entry(f"{index + 1}: " * numbered + name, point_style(index) | {"fillstyle": "none"})
            for index, name in enumerate(self._names)
        ]
        lines = limit_entries([point.leak for name in surfaces for point in self.points[name]])
        lines.append(Entry(self._goal.label, GOAL_LINE))
        if any(len(self._pareto_front(surface)) > 1 for surface in surfaces):
            lines.append(Entry("frontier: none is better on both", _PARETO_LINE))
        sweeps = [
            Entry(f"{sweep.name}, {sweep.parameter} = {listed([*sweep.values.values()])}", line)
            for sweep, line in zip(self._sweeps, self._sweep_lines(), strict=True)
        ]
        return [settings, standing_entries(), lines, sweeps]

    def _note(self, surfaces: Sequence[str]) -> str:
        people = self.points[surfaces[0]][0].leak.classes
        said = [
            f"Identity leakage is an attacker's balanced accuracy among {people:,} people.",
            "Bars are 95% intervals. A point's shading counts every cue, attribute and tested",
            "risk, so one left of the limit may still have to stay on the device.",
        ]
        return " ".join([*said, provenance(self._results)])

    def _sweep_lines(self) -> list[Style]:
        count = len(self._sweeps)
        return [{"color": INK, "linewidth": 0.9, "linestyle": dashes(n)} for n in range(count)]

    def _pareto_front(self, surface: str) -> list[tuple[float, float]]:
        best = self._results.frontier.get(surface, [])
        return sorted({point.position for point in self.points[surface] if point.setting in best})

    def _draw(
        self, figure: Figure, surface: str, left: float, top: float, width: float, height: float
    ) -> None:
        size = width - _LEFT_IN - _RIGHT_IN, height - _TOP_IN - _BOTTOM_IN
        axes, points = add_axes(figure, left + _LEFT_IN, top + _TOP_IN, *size), self.points[surface]
        self._frame(axes, surface, size[1])
        draw_limit(axes.axvline, points[0].leak)
        axes.axhline(self._goal.threshold, **GOAL_LINE)
        axes.plot(*np.reshape(self._pareto_front(surface), (-1, 2)).T, **_PARETO_LINE, zorder=1)
        positions = {point.number: point.position for point in points}
        for sweep, style in zip(self._sweeps, self._sweep_lines(), strict=True):
            line = np.reshape([positions[n] for n in sweep.values if n in positions], (-1, 2))
            axes.plot(*line.T, **style, zorder=2.4)
        for point in points:
            (x, y), style = point.position, point_style(point.number - 1)
            axes.plot(
                [*point.identity.interval, np.nan, x, x],
                [y, y, np.nan, *point.utility.interval],
                color=style["color"],
                linewidth=0.9,
                alpha=0.35 if self._labelled else 0.7,
            )
            draw_point(axes, x, y, style, point.standing)
        if self._labelled:
            names = self._short_names
            labels = [names[number - 1] if names else str(number) for number in positions]
            draw_labels(axes, list(positions.values()), labels)

    def _frame(self, axes: Axes, surface: str, height: float) -> None:
        """Give every panel the same scales."""
        goal, (low, high) = self._goal, utility_scale(self._results, self._goal)
        lowest = min(goal.threshold, *(u.interval[0] for u in utilities_of(self._results).values()))
        bottom = max(lowest - 0.1 * (high - low), low - 0.05 * (high - low))
        right = 1.2 if self._labelled else 1.06  # room for labels, since many leak nearly all
        axes.set(xlim=(-0.06, right), ylim=(bottom, high + 0.07 * (high - bottom)))
        axes.set_xlabel("identity" + (", person alone" if self._on_person(surface) else " leakage"))
        axes.set_ylabel(wrapped(goal.metric.name, height + 0.5))
        set_title(axes, surface)
        axes.set_xticks(np.linspace(0, 1, 5 if height > 2 else 3))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.yaxis.set_major_formatter(lambda value, _: goal.metric.tick(value))


def frontier_panels(results: Results) -> list[Panel]:
    """Return a panel for each surface; none without a task, or where identity was not measured."""
    goal = goal_of(results)
    frontier = Frontier(results, goal) if goal else None
    return list(map(frontier.panel, frontier.points)) if frontier else []


def frontier_key(results: Results) -> Panel | None:
    """Return the legend of `frontier_panels`, if there are any."""
    goal = goal_of(results)
    frontier = Frontier(results, goal) if goal else None
    return frontier.key() if frontier and frontier.points else None
