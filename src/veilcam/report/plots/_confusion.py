"""A confusion matrix. A page shows a table while its counts fit, and a heat map beyond that."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from veilcam.formats import Results, Utility
from veilcam.report._surfaces import provenance
from veilcam.report.plots._images import BLUE, INK, svg_uri
from veilcam.report.plots._layout import (
    Chart,
    add_axes,
    captioned_figure,
    text_height,
    text_width,
    wrapped,
)

_MAX_TABLE_CLASSES = 16
_MAX_MISTAKES = 5
_WIDEST_NAME_IN = 1.8
_SHADES = LinearSegmentedColormap.from_list("fractions", ["#f6f7f9", BLUE])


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
    counts, fractions = _matrices(utility)
    heat_map = svg_uri(_heat_map(utility, "", "")) if len(counts) > _MAX_TABLE_CLASSES else ""
    return Confusion(fractions.tolist(), heat_map, _mistakes(counts, utility.labels))


def confusion_figures(results: Results) -> Iterator[Chart]:
    for number, setting in enumerate(results.settings, 1):
        if setting.utility and setting.utility.confusion:
            title = f"Confusion under {setting.name}"
            figure = _heat_map(setting.utility, title, provenance(results, setting))
            yield Chart(f"confusion-{number}", title, figure, title)


def _matrices(utility: Utility) -> tuple[np.ndarray, np.ndarray]:
    classes = len(utility.labels)
    counts = np.array(utility.confusion, dtype=int).reshape(classes, classes)
    return counts, counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _mistakes(counts: np.ndarray, labels: list[str]) -> list[Mistake]:
    mistakes = [
        Mistake(labels[true], labels[predicted], int(counts[true, predicted]))
        for true, predicted in np.argwhere(counts)
        if true != predicted
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.count)[:_MAX_MISTAKES]


def _heat_map(utility: Utility, title: str, note: str) -> Figure:
    counts, fractions = _matrices(utility)
    named = len(counts) <= _MAX_TABLE_CLASSES
    names = [wrapped(label, _WIDEST_NAME_IN) for label in utility.labels] if named else []
    cell = max([0.3, *map(text_height, names)])
    side = max(1.7, cell * len(counts)) if named else 3.0
    margin = 0.48 + max(map(text_width, names), default=0.25)
    width = margin + side + 0.15
    title = wrapped(title, width - 0.2)
    top = text_height(title) * bool(title) + 0.18
    said = "Cells count rows. " if named else "Classes are numbered as in confusion.csv. "
    said += f"Shading is the share of the true class, from 0 to 100%. {note}"
    with captioned_figure(width, top + side + margin, [], said) as figure:
        figure.suptitle(title, y=1 - 0.08 / figure.get_figheight(), fontsize="medium")
        axes, edge = add_axes(figure, margin, top, side, side), len(counts) + 0.5
        extent = 0.5, edge, edge, 0.5
        axes.set(xlabel="predicted class", ylabel="true class", xlim=extent[:2], ylim=extent[2:])
        if named:
            places = np.arange(1, len(counts) + 1)
            axes.pcolormesh(places, places, fractions, cmap=_SHADES, vmin=0, vmax=1)
            axes.set_xticks(places, names, rotation=90)
            axes.set_yticks(places, names)
            for true, predicted in np.argwhere(counts):
                colour = "white" if fractions[true, predicted] > 0.65 else INK
                count = str(counts[true, predicted])
                axes.text(
                    predicted + 1, true + 1, count, color=colour, ha="center", va="center", size=8
                )
        else:
            axes.imshow(fractions, _SHADES, vmin=0, vmax=1, interpolation="none", extent=extent)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    return figure
