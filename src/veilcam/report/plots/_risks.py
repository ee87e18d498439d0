"""The DET curve of linkability, and naming against the number of releases."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.figure import Figure

from veilcam.formats import AuditResults, Results, Risk, RiskName
from veilcam.report._surfaces import audited_surfaces, provenance
from veilcam.report._wording import percent, span
from veilcam.report.plots._curves import Curve, curve_figure, draw_release_intervals, frame_releases
from veilcam.report.plots._images import GUESSING_LINE, draw_limit
from veilcam.report.plots._layout import Chart, Entry
from veilcam.report.plots._marks import limit_entries

_LOWEST_RATE = 0.001  # the lowest false match rate that is reported
_KINDS: dict[RiskName, tuple[str, str]] = {
    "repeated": ("repeated", "Repeated release"),
    "linkability": ("det", "Linkability (DET curves)"),
}


def risk_figures(results: Results | AuditResults) -> Iterator[Chart]:
    """Yield each risk's curves by surface, for a study under the setting that its answer is about.

    A study of several settings also gets the curves of its first surface by setting.
    """
    surfaces, about, note = audited_surfaces(results), "", ""
    if isinstance(results, Results):
        about = results.answer.about or results.settings[0].name
        note = provenance(results, next((s for s in results.settings if s.name == about), None))
    by_surface = {found.name: found.risks for found in surfaces if found.setting == about}
    by_setting = {
        found.setting: found.risks for found in surfaces if found.name == surfaces[0].name
    }
    views = []
    if len(by_surface) > 1 or len(by_setting) == 1:
        views.append(("", f" under {about}" if about else "", by_surface, note))
    if len(by_setting) > 1:
        views.append(
            ("-by-setting", f" at the {surfaces[0].name}", by_setting, provenance(results))
        )
    for suffix, where, series, note in views:
        for kind, (stem, title) in _KINDS.items():
            risks = {
                name: risks[kind]
                for name, risks in series.items()
                if kind in risks and any(risks[kind].curves.values())
            }
            if risks:
                draw = _releases if kind == "repeated" else _det
                figure = draw(title + where, risks, note)
                figures = "; ".join(f"{name} {percent(risk.value)}" for name, risk in risks.items())
                yield Chart(stem + suffix, title + where, figure, f"{title}{where}: {figures}")


def _curve(risk: Risk) -> Curve:
    """A risk has one curve: that of its strongest attack."""
    return next(filter(None, risk.curves.values()))


def _releases(title: str, risks: Mapping[str, Risk], note: str) -> Figure:
    curves = [(name, _curve(risk)) for name, risk in risks.items()]
    key, note = limit_entries([*risks.values()]), f"Bars are 95% intervals. {note}"
    with curve_figure(title, curves, key, note) as (figure, axes):
        for index, risk in enumerate(risks.values()):
            draw_release_intervals(axes, index, risk.figures)
        for risk in {(risk.baseline, risk.limit): risk for risk in risks.values()}.values():
            draw_limit(axes.axhline, risk)
        frame_releases(axes, [curve for _, curve in curves])
        axes.set_ylim(0, min(1.04, 1.2 * axes.dataLim.ymax))
        axes.set(xlabel="releases seen", ylabel="people named")
        axes.locator_params("y", nbins=5, steps=[1, 2, 5, 10])
    return figure


def _det(title: str, risks: Mapping[str, Risk], note: str) -> Figure:
    # A logarithmic axis has no zero, so lower rates lie along its edge.
    curves = [
        (
            f"{name}: AUC {percent(risk.value)} ({span(risk.interval)})",
            [(max(x, _LOWEST_RATE), max(y, _LOWEST_RATE)) for x, y in _curve(risk)],
        )
        for name, risk in risks.items()
    ]
    note = f"Down and left links better. Brackets hold 95% intervals. {note}"
    with curve_figure(title, curves, [Entry("guessing", GUESSING_LINE)], note) as (figure, axes):
        low_rates = np.geomspace(_LOWEST_RATE, 0.5, 30)
        rates = np.concatenate([low_rates, 1 - low_rates[::-1]])
        axes.plot(rates, 1 - rates, **GUESSING_LINE)
        ends, ticks = (0.8 * _LOWEST_RATE, 1.25), np.geomspace(_LOWEST_RATE, 1, 4)
        axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xticks=ticks, yticks=ticks)
        axes.set(xlabel="false match rate (FMR)", ylabel="false non-match rate (FNMR)")
        axes.xaxis.set_major_formatter(lambda value, _: percent(value))
        axes.minorticks_off()
    return figure
