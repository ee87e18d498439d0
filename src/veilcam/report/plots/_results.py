"""Every figure of a study or an audit, beginning with the one that sums it up."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from veilcam.core.errors import InputError
from veilcam.formats import AuditResults, Results
from veilcam.report._surfaces import audited_surfaces, provenance
from veilcam.report._task import goal_of
from veilcam.report.plots._analyses import analysis_figures
from veilcam.report.plots._by_row import leakage_figure, utility_figure
from veilcam.report.plots._confusion import confusion_figures
from veilcam.report.plots._frontier import Frontier
from veilcam.report.plots._layout import Chart
from veilcam.report.plots._risks import risk_figures


def frontier_figure(
    results: Results | AuditResults, surfaces: str | Sequence[str] | None = None
) -> Figure:
    """Return utility against identity leakage, with a panel for each surface and one legend.

    Results that lack one of the two give the other by setting: an audit or a study of the task
    `identity` gives leakage, and a study in which identity was not measured gives utility.

    Args:
        results: What a study or an audit found.
        surfaces: The name of one surface, or several in order. By default, all that were audited.

    Raises:
        InputError: A surface was not audited, or the results hold nothing to plot.
    """
    chart = _summary(results, [surfaces] if isinstance(surfaces, str) else surfaces)
    if chart is None:
        raise InputError(
            "These results hold neither a task's figure nor any leakage, so there is nothing to "
            "plot. Give a `subject` column, with several people who each appear in two groups."
        )
    return chart.figure


def charts_of(results: Results | AuditResults) -> Iterator[tuple[str, Chart]]:
    """Yield each figure with its section of the report."""
    if summary := _summary(results, None):
        yield "leakage" if summary.name == "leakage" else "frontier", summary
    yield from (("risks", chart) for chart in risk_figures(results))
    yield from (("analyses", chart) for chart in analysis_figures(results))
    if isinstance(results, Results):
        yield from (("confusion", chart) for chart in confusion_figures(results))


def _summary(results: Results | AuditResults, wanted: Sequence[str] | None) -> Chart | None:
    if isinstance(results, Results) and (goal := goal_of(results)):
        frontier = Frontier(results, goal)
        if names := _chosen(wanted, list(frontier.points)):
            title = f"The frontier: {goal.metric.name} against identity leakage"
            return Chart("frontier", title, frontier.figure(names), title)
        title = f"The {goal.metric.name} of each setting"
        return Chart("utility", title, utility_figure(results, goal), title)
    audited = [surface for surface in audited_surfaces(results) if surface.leaks]
    names = _chosen(wanted, list(dict.fromkeys(surface.name for surface in audited)))
    shown = [surface for name in names for surface in audited if surface.name == name]
    title = "Leakage against its limit"
    return (
        Chart("leakage", title, leakage_figure(shown, provenance(results)), title)
        if shown
        else None
    )


def _chosen(wanted: Sequence[str] | None, measured: list[str]) -> Sequence[str]:
    for name in wanted or ():
        if name not in measured:
            fix = f"Choose from: {', '.join(measured)}." if measured else "Leave `surfaces` out."
            raise InputError(
                f"These results hold no leakage to plot for the surface {name!r}. {fix}"
            )
    return wanted or measured
