"""Labels beside points."""

import numpy as np
from matplotlib.axes import Axes

from veilcam.report.plots._images import INK

_MARKER_RADIUS_PT = 3.5


def draw_labels(axes: Axes, positions: list[tuple[float, float]], labels: list[str]) -> None:
    """Put labels beside the points, clear of each other."""
    import textalloc  # only studies of many settings need it

    x, y = np.transpose(positions)
    textalloc.allocate(
        axes,
        x,
        y,
        labels,
        x_scatter=x,
        y_scatter=y,
        scatter_sizes=[_MARKER_RADIUS_PT * axes.figure.dpi / 72] * len(x),  # type: ignore[list-item]
        min_distance=0.035,  # these two: as fractions of the chart's width
        max_distance=0.45,
        nbr_candidates=600,
        avoid_crossing_label_lines=True,
        linecolor=INK,
        linewidth=0.45,
        plot_kwargs={"zorder": 2.5},  # over the intervals, under the markers
        textcolor=INK,
        textsize=9,
        va="center",
        bbox={"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.8},
    )
