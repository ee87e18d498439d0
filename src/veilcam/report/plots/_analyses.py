"""Further analyses of a finding, and the figures of those that have curves."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from veilcam.formats import Analysis, AuditResults, Leak, Leakage, Results
from veilcam.report._surfaces import provenance
from veilcam.report._wording import findings_of, percent, span, target_name
from veilcam.report.plots._curves import curve_figure, draw_release_intervals, frame_releases
from veilcam.report.plots._images import GUESSING_LINE, draw_limit
from veilcam.report.plots._layout import Chart, Entry
from veilcam.report.plots._marks import limit_entries


@dataclass(frozen=True)
class Card:
    surface: str
    target: str
    analysis: Analysis
    figure: str  # the name of its chart; empty without curves
    kind: str


def cards_of(leakage: Leakage, number: int = 0) -> list[Card]:
    """Return each analysis of the setting with this number, or of an audit."""
    cards = []
    # Files are named by position, since the names of surfaces and targets are the user's.
    for place, (surface, target, leak) in enumerate(findings_of(leakage), 1):
        for kind, analysis in leak.analyses.items():
            stem = re.sub(r"[^a-z]", "", kind)
            name = f"analysis-{stem}{f'-{number}' * bool(number)}-{place}"
            cards.append(
                Card(surface, target, analysis, name * any(analysis.curves.values()), kind)
            )
    return cards


def analysis_figures(results: Results | AuditResults) -> Iterator[Chart]:
    if isinstance(results, AuditResults):
        audited = [(0, "", results.leakage, "")]
    else:
        audited = [
            (number, f"{setting.name}, ", setting.leakage, provenance(results, setting))
            for number, setting in enumerate(results.settings, 1)
        ]
    for number, prefix, leakage, note in audited:
        for card in cards_of(leakage, number):
            if card.figure:
                analysis = card.analysis
                title = f"{analysis.title}: {prefix}{card.surface}, {target_name(card.target)}"
                figure = _figure(title, card, leakage[card.surface][card.target], note)
                axes = " against ".join(reversed(analysis.axes or ()))
                yield Chart(card.figure, title, figure, f"{title}. {axes}")


def _figure(title: str, card: Card, leak: Leak, note: str) -> Figure:
    analysis = card.analysis
    curves = [(name, curve) for name, curve in analysis.curves.items() if curve]
    if card.kind == "repeated":
        key, intervals = limit_entries([leak]), "Bars are 95% intervals."
    else:
        key = [Entry("guessing", GUESSING_LINE)] * (card.kind == "linking")
        figures = (
            f"{name} {percent(e.value)} ({span(e.interval)})"
            for name, e in analysis.figures.items()
        )
        intervals = f"With 95% intervals: {'; '.join(figures)}." * bool(analysis.figures)
    with curve_figure(title, curves, key, f"{intervals} {note}") as (figure, axes):
        axes.set_ylim(-0.02, 1.03)
        if analysis.axes:
            axes.set(xlabel=analysis.axes[0], ylabel=analysis.axes[1])
        if card.kind == "repeated":
            draw_release_intervals(axes, 0, analysis.figures)
            draw_limit(axes.axhline, leak)
            frame_releases(axes, [curve for _, curve in curves])
        elif card.kind == "linking":
            axes.plot([0, 1], [0, 1], **GUESSING_LINE)
            axes.set_xlim(-0.02, 1.02)
            axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure
