"""What `veilcam tune` changed, as a table of before and after."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Table

from veilcam.formats import TunedEvent, Tuning

_HEADLINES = {
    "nothing": "No change was better, so the model is written unchanged.",
    "thresholds": "The thresholds are changed, and the weights are not.",
    "weights": "The weights are changed. Of your footage, only the held-out row is new to them.",
}


def print_tuning(tuning: Tuning) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(_HEADLINES[tuning.changed], soft_wrap=True)
    table = Table("event", f"on {60 * tuning.hours:,.1f} min of yours", "before", "after", box=None)
    for name, event in tuning.events.items():
        for number, row in enumerate(_rows(event)):
            table.add_row("" if number else name, *row)
    console.print(table)
    for note in tuning.notes:
        console.print(note, soft_wrap=True)


def _rows(event: TunedEvent) -> Iterator[tuple[str, str, str]]:
    titles = {
        "threshold": "threshold",
        "caught": event.events and f"caught, of {event.events}",
        "false_alarms": "false alarms",
        "held_out_errors": "held out: misses and false alarms",
        "marked": event.before.marked and "marked as false, still raised",
        "reference_caught": event.reference_events
        and f"rendered: caught, of {event.reference_events}",
        "reference_false_alarms": "rendered: false alarms",
    }
    for field, title in titles.items():
        before, after = getattr(event.before, field), getattr(event.after, field)
        if title and before is not None:
            yield str(title), f"{before:g}", f"{after:g}"
