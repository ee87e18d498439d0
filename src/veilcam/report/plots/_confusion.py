"""A confusion matrix: a table while its counts fit, a heat map beyond that."""

from dataclasses import dataclass

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from veilcam.formats import Utility
from veilcam.report.plots._images import BLUE, styled_figure, svg_uri

_MAX_TABLE_CLASSES = 16
_MAX_MISTAKES = 5


@dataclass(frozen=True)
class Mistake:
    true: str
    predicted: str
    count: int


@dataclass(frozen=True)
class Confusion:
    fractions: list[list[float]]  # of each true class
    heat_map: str  # empty where the table is shown
    mistakes: list[Mistake]  # commonest first


def confusion_of(utility: Utility) -> Confusion:
    classes = len(utility.labels)
    counts = np.array(utility.confusion, dtype=int).reshape(classes, classes)
    fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    heat_map = _heat_map(fractions) if classes > _MAX_TABLE_CLASSES else ""
    return Confusion(fractions.tolist(), heat_map, _mistakes(counts, utility.labels))


def _mistakes(counts: np.ndarray, labels: list[str]) -> list[Mistake]:
    mistakes = [
        Mistake(labels[true], labels[predicted], int(counts[true, predicted]))
        for true, predicted in np.argwhere(counts)
        if true != predicted
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.count)[:_MAX_MISTAKES]


def _heat_map(fractions: np.ndarray) -> str:
    edge = len(fractions) + 0.5
    with styled_figure(4.0, 3.9) as figure:
        axes = figure.add_axes((0.13, 0.12, 0.83, 0.86))
        axes.imshow(
            fractions,
            cmap=LinearSegmentedColormap.from_list("fractions", ["#f6f7f9", BLUE]),
            vmin=0,
            vmax=1,
            interpolation="none",
            extent=(0.5, edge, edge, 0.5),
        )
        axes.set(xlabel="predicted class", ylabel="true class")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
        return svg_uri(figure)
