"""Labels beside the points of a chart, clear of each other. Lengths are in points."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from veilcam.report.plots._images import INK

_FONT_SIZE = 9
_HALF_HEIGHT, _HALF_MARKER = 6.0, 3.5
_ANGLES = np.radians(np.arange(7.5, 360, 15))
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_GAPS = np.arange(9, 130, 8)
_OVERLAP = 1e4  # costs are counted as so much length of leader
_CROSSING = 45
_FAR_FOR_A_NAME = 75


def draw_labels(
    axes: Axes, positions: list[tuple[float, float]], numbers: list[str], names: list[str] | None
) -> None:
    """Names where all of them fit near their points, else numbers."""
    centres = axes.transData.transform(positions)  # 1 pixel = 1 pt
    for labels in filter(None, [names, numbers]):
        halves = np.array([(_width(label) / 2 + 2, _HALF_HEIGHT) for label in labels])
        spots, costs = _place(centres, halves, axes.bbox.padded(4).get_points())
        if costs.max() < _FAR_FOR_A_NAME + _CROSSING:
            break
    for label, position, offset, half in zip(
        labels, positions, spots - centres, halves, strict=True
    ):
        nearest_edge = np.clip(0, offset - half, offset + half)
        edge = axes.transData.inverted().transform(
            axes.transData.transform(position) + nearest_edge
        )
        axes.plot(*zip(position, edge, strict=True), color=INK, linewidth=0.45, zorder=2.5)
        axes.annotate(
            label,
            position,
            xytext=tuple(offset),
            textcoords="offset points",
            ha="center",
            va="center",
            color=INK,
            fontsize=_FONT_SIZE,
            fontweight="bold",
            bbox={"boxstyle": "round,pad=0.1", "facecolor": "white", "linewidth": 0, "alpha": 0.8},
        )


def _width(label: str) -> float:
    font = FontProperties(size=_FONT_SIZE, weight="bold")
    return text_to_path.get_text_width_height_descent(label, font, ismath=False)[0]


def _place(
    centres: np.ndarray, halves: np.ndarray, page: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each label in turn takes its cheapest spot, and once more when all the others are known."""
    count = len(centres)
    spots, costs = np.full((count, 2), -1e4), np.zeros(count)
    leaders = np.full((count, 12, 2), -1e4)
    markers = np.full((count, 2), _HALF_MARKER)
    gaps = np.repeat(_GAPS, len(_DIRECTIONS))
    directions = np.tile(_DIRECTIONS, (len(_GAPS), 1))
    along = np.linspace(0.15, 1, leaders.shape[1])[:, None]
    for index in [*range(count)] * 2:
        centre, half, rest = centres[index], halves[index], np.arange(count) != index
        ends = centre + gaps[:, None] * directions
        tried = ends + half * np.clip(2 * directions, -1, 1)
        lines = centre + along * (np.clip(centre, tried - half, tried + half) - centre)[:, None]
        outside = ((tried - half < page[0]) | (tried + half > page[1])).any(1)
        covers = _within(tried, spots[rest], halves[rest] + half)
        covers |= _within(tried, centres, markers + half)
        crosses = _within(lines, spots[rest], halves[rest]).any(1)
        crosses |= _within(tried, leaders[rest].reshape(-1, 2), half)
        grazes = _within(lines[:, 3:], centres[rest], markers[rest]).sum(1)
        misleads = _within(tried, centres[rest], markers[rest] + half + 6)
        # The interval bars take up the horizontal and the vertical.
        slant = 6 * (1 - 2 * np.abs(directions.prod(1)))
        cost = gaps + slant + 5 * grazes + 20 * misleads + _CROSSING * crosses
        cost += _OVERLAP * (outside | covers)
        best = cost.argmin()
        spots[index], leaders[index], costs[index] = tried[best], lines[best], cost[best]
    return spots, costs


def _within(points: np.ndarray, boxes: np.ndarray, halves: np.ndarray) -> np.ndarray:
    """Whether each point lies in any of the boxes, given by their centres and half sizes."""
    return (np.abs(points[..., None, :] - boxes) < halves).all(-1).any(-1)
