"""Labels beside the points of a chart, clear of each other."""

import numpy as np
import textalloc
from matplotlib.axes import Axes

from veilcam.report.plots._images import INK

_MARKER_RADIUS_PT = 3.5


def draw_labels(axes: Axes, positions: list[tuple[float, float]], labels: list[str]) -> None:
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
