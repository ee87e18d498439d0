"""A chart of named curves above its own legend, at the width of one column."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from veilcam.formats import Estimate
from veilcam.report._wording import percent
from veilcam.report.plots._layout import (
    COLUMN_IN,
    Entry,
    add_axes,
    captioned_figure,
    text_height,
    wrapped,
)
from veilcam.report.plots._marks import line_style

_MAX_MARKS = 12
_MAX_TICKS = 8
_AXES_HEIGHT_IN = 2.0

Curve = Sequence[tuple[float, float]]


@contextmanager
def curve_figure(
    title: str, curves: Sequence[tuple[str, Curve]], key: Sequence[Entry], note: str
) -> Iterator[tuple[Figure, Axes]]:
    """Yield a figure of rates, with its curves drawn, for the caller to frame.

    Args:
        title: Printed above the axes.
        curves: Each with its label in the legend.
        key: The legend of whatever else the caller draws.
        note: Sentences to print below the legend.
    """
    title = wrapped(title, COLUMN_IN - 0.2)
    top = text_height(title) + 0.18
    entries = [Entry(name, line_style(index)) for index, (name, _) in enumerate(curves)]
    with captioned_figure(COLUMN_IN, top + _AXES_HEIGHT_IN + 0.55, [entries, key], note) as figure:
        figure.suptitle(title, y=1 - 0.08 / figure.get_figheight(), fontsize="medium")
        axes = add_axes(figure, 0.72, top, COLUMN_IN - 0.94, _AXES_HEIGHT_IN)
        for index, (_, curve) in enumerate(curves):
            # Along the diagonal, and staggered so that equal curves still show their marks.
            every = (0.03 * (index % 6), 0.18) if len(curve) > _MAX_MARKS else None
            axes.plot(*zip(*curve, strict=True), **line_style(index), markevery=every)
        yield figure, axes
        axes.yaxis.set_major_formatter(lambda value, _: percent(value))


def frame_releases(axes: Axes, curves: Sequence[Curve]) -> None:
    tested = sorted({x for curve in curves for x, _ in curve})
    ticks = tested[:: 1 + (len(tested) - 1) // _MAX_TICKS]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{count:g}" for count in ticks])
    axes.minorticks_off()


def draw_release_intervals(axes: Axes, index: int, figures: Mapping[str, Estimate]) -> None:
    """Draw a bar in the colour of one curve for each figure that is named like "5 releases"."""
    for name, found in figures.items():
        if (count := name.partition(" ")[0]).isdecimal():
            beside = int(count) * (1 + 0.012 * index)  # so that bars do not hide each other
            axes.plot(
                [beside] * 2, found.interval, color=line_style(index)["color"], lw=0.8, alpha=0.6
            )
