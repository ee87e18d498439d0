"""The DET curve of linkability, and naming against the number of releases."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from veilcam.formats import Risk, Risks
from veilcam.report._wording import percent
from veilcam.report.plots._analyses import Line, draw_curves, frame_releases, lines_of
from veilcam.report.plots._images import MUTED, draw_limit, styled_figure, svg_uri

_LOWEST_RATE = 0.001  # the lowest false match rate that is reported


@dataclass(frozen=True)
class RiskChart:
    title: str
    key: str
    lines: list[Line]
    image: str


def risk_charts(risks: Risks) -> list[RiskChart]:
    """Return a chart for each of the two risks that was tested and has a curve."""
    kinds = (
        ("Repeated release", "Dashed: the limit. Dotted: guessing.", _draw_releases),
        ("Linkability: DET curve", "Dotted: guessing. Down and left links better.", _draw_det),
    )
    charts = []
    tested = risks.get("repeated"), risks.get("linkability")
    for risk, (title, key, draw) in zip(tested, kinds, strict=True):
        if risk and (lines := lines_of(risk.curves)):
            with styled_figure(3.6, 2.6) as figure:
                axes = figure.add_axes((0.19, 0.17, 0.75, 0.79))
                draw(axes, risk, lines)
                axes.yaxis.set_major_formatter(lambda value, _: percent(value))
                charts.append(RiskChart(title, key, lines, svg_uri(figure)))
    return charts


def _draw_releases(axes: Axes, risk: Risk, lines: list[Line]) -> None:
    draw_curves(axes, risk.curves, lines)
    frame_releases(axes, risk.curves)
    draw_limit(axes.axhline, risk)
    highest = max(risk.limit, *(y for curve in risk.curves.values() for _, y in curve))
    axes.set(ylim=(0, min(1.03, 1.25 * highest)), xlabel="releases", ylabel="people named")
    axes.locator_params("y", nbins=5, steps=[1, 2, 5, 10])


def _draw_det(axes: Axes, risk: Risk, lines: list[Line]) -> None:
    # A logarithmic axis has no zero, so lower rates lie along its edge.
    clipped = {
        name: [(max(x, _LOWEST_RATE), max(y, _LOWEST_RATE)) for x, y in curve]
        for name, curve in risk.curves.items()
    }
    draw_curves(axes, clipped, lines)
    low_rates = np.geomspace(_LOWEST_RATE, 0.5, 30)
    rates = np.concatenate([low_rates, 1 - low_rates[::-1]])
    axes.plot(rates, 1 - rates, color=MUTED, linewidth=0.8, linestyle=(0, (1, 2)))
    ends = 0.8 * _LOWEST_RATE, 1.25
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel="false match rate (FMR)", ylabel="false non-match rate (FNMR)")
    axes.xaxis.set_major_formatter(lambda value, _: percent(value))
    axes.minorticks_off()
