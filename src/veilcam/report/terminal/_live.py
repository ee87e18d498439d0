"""The scores of `veilcam score` as tables."""

from collections.abc import Mapping

from rich.console import Console
from rich.table import Table

from veilcam.formats import EventScore, LiveScores
from veilcam.report._wording import percent, span


def print_live_scores(scores: LiveScores) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    optic = "as captured" if scores.optic == "captured" else f"through simulated {scores.optic}"
    console.print(f"{scores.data}, {optic}")
    for name, event in scores.events.items():
        console.print(f"\n{name}, from {event.chosen.threshold:g}: {_summary(event)}")
        headers = ("threshold", "caught", "delay", "false alarms", "an hour", "other rows alarmed")
        table = Table(*headers, box=None)
        points = {point.threshold: point for point in (*event.points, event.chosen)}
        for threshold, point in sorted(points.items()):
            rate = point.false_alarms_per_hour
            table.add_row(
                f"{threshold:g}" + " (in use)" * (point is event.chosen),
                f"{point.caught} of {event.events}",
                "" if point.delay_s is None else f"{point.delay_s:.1f} s",
                str(point.false_alarms),
                "" if rate is None else f"{rate:.1f}",
                f"{point.rows_alarmed} of {event.other_rows}",
            )
        console.print(table)
    if scores.without_zones:
        console.print("\nWhat the zones change, at the thresholds in use")
        console.print(_zones_table(scores.events, scores.without_zones))


def _zones_table(zoned: Mapping[str, EventScore], unzoned: Mapping[str, EventScore]) -> Table:
    headers = ("caught with", "caught without", "false alarms with", "false alarms without")
    table = Table("event", *headers, box=None)
    for name, event in zoned.items():
        both = (event.chosen, unzoned[name].chosen)
        table.add_row(
            name,
            *(f"{point.caught} of {event.events}" for point in both),
            *(str(point.false_alarms) for point in both),
        )
    return table


def _summary(event: EventScore) -> str:
    parts = []
    if caught := event.caught:
        parts.append(f"{percent(caught.value)} caught ({span(caught.interval)})")
    if rate := event.false_alarms_per_hour:
        low, high = rate.interval
        parts.append(
            f"{rate.value:.1f} false alarms an hour ({low:.1f} to {high:.1f}) "
            f"in {60 * event.hours:.1f} min"
        )
    return "; ".join(parts)
