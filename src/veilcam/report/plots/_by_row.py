"""One estimate a row, with its interval: for results that have only one of a frontier's axes."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from veilcam.formats import Goal, Results
from veilcam.report._surfaces import AuditedSurface, provenance
from veilcam.report._task import utilities_of, utility_scale
from veilcam.report._wording import IDENTITY, target_name
from veilcam.report.plots._images import GUESSING_LINE, LIMIT_LINE, RULE
from veilcam.report.plots._layout import (
    Entry,
    add_axes,
    captioned_figure,
    text_height,
    text_width,
    wrapped,
)
from veilcam.report.plots._marks import (
    GOAL_LINE,
    Style,
    draw_point,
    limit_entries,
    point_style,
    standing_entries,
)

_WIDTH_IN, _WIDEST_NAME_IN, _LOWEST_ROW_IN = 4.4, 1.9, 0.34
_INTERVALS = "Bars are 95% intervals."


def leakage_figure(surfaces: Sequence[AuditedSurface], note: str) -> Figure:
    """Return the leakage of each surface and target, marked by the surface's standing."""
    rows = [(surface, *finding) for surface in surfaces for finding in surface.leaks.items()]
    of_identity = all(target == IDENTITY for _, target, _ in rows)
    one_surface = len({surface.name for surface in surfaces}) == 1 and bool(surfaces[0].setting)
    names = [
        ", ".join(filter(None, [surface.setting, surface.name * (not one_surface)]))
        + f": {target_name(target)}" * (not of_identity)
        for surface, target, _ in rows
    ]
    leaks = [leak for *_, leak in rows]
    whole = point_style(0)
    alone: Style = {**point_style(1), "marker": "x", "markersize": 5}
    key = limit_entries(leaks)
    key += [Entry("the person alone", alone)] * any(leak.person_only for leak in leaks)
    note = f"{_INTERVALS} A point's shading is the advice on its whole surface. {note}"
    with captioned_figure(_WIDTH_IN, _height(names), [standing_entries(), key], note) as figure:
        axes = _add_rows(figure, names)
        for place, (surface, _, leak) in enumerate(rows):
            for value, line in ((leak.baseline, GUESSING_LINE), (leak.limit, LIMIT_LINE)):
                axes.plot([value] * 2, [place - 0.5, place + 0.5], **line)
            axes.plot(leak.interval, [place] * 2, color=whole["color"], linewidth=1.2)
            draw_point(axes, leak.value, place, whole, surface.standing)
            if person := leak.person_only:
                axes.plot(person.interval, [place + 0.28] * 2, color=alone["color"], linewidth=0.9)
                axes.plot(person.value, place + 0.28, **alone)
        highest = max(
            max(e.interval[1], leak.limit)
            for leak in leaks
            for e in (leak, leak.person_only or leak)
        )
        right = min(1, 1.3 * highest)
        what = "identity leakage" if of_identity else "leakage"
        axes.set(xlim=(-0.04 * right, 1.04 * right))
        axes.set_xlabel(f"{what}{f' at the {surfaces[0].name}' * one_surface}\n(balanced accuracy)")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def utility_figure(results: Results, goal: Goal) -> Figure:
    """Return how well the task is done under each setting."""
    utilities, metric = utilities_of(results), goal.metric
    style: Style = {**point_style(0), "marker": "|", "markeredgewidth": 2}  # a fill would be advice
    names = [results.settings[number - 1].name for number in utilities]
    key = [Entry(metric.baseline, GUESSING_LINE), Entry(goal.label, GOAL_LINE)]
    note = f"{_INTERVALS} Identity leakage was not measured. {provenance(results)}"
    with captioned_figure(_WIDTH_IN, _height(names), [key], note) as figure:
        axes = _add_rows(figure, names)
        for place, utility in enumerate(utilities.values()):
            axes.plot([utility.baseline] * 2, [place - 0.5, place + 0.5], **GUESSING_LINE)
            axes.plot(utility.interval, [place] * 2, color=style["color"], linewidth=1.2)
            axes.plot(utility.value, place, **style)
        axes.axvline(goal.threshold, **GOAL_LINE)
        low, high = utility_scale(results, goal)
        axes.set(xlim=(low, high + 0.04 * (high - low)), xlabel=metric.name)
        axes.xaxis.set_major_formatter(lambda value, _: metric.tick(value))
    return figure


def _labels(names: Sequence[str]) -> list[str]:
    return [wrapped(name, _WIDEST_NAME_IN) for name in names]


def _height(names: Sequence[str]) -> float:
    row = max(_LOWEST_ROW_IN, *(text_height(label) + 0.08 for label in _labels(names)))
    return row * len(names) + 0.8


def _add_rows(figure: Figure, names: Sequence[str]) -> Axes:
    labels = _labels(names)
    left = 0.25 + max(map(text_width, labels))
    axes = add_axes(figure, left, 0.1, _WIDTH_IN - left - 0.2, _height(names) - 0.8)
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="y", color=RULE, linewidth=0.5)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    return axes
