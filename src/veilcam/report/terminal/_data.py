"""A data set's summary as tables on stdout, whole at 80 columns."""

from collections.abc import Mapping
from itertools import islice

from rich.console import Console

from veilcam.formats import DataOverview, Lengths, Part
from veilcam.report._wording import counted
from veilcam.report.terminal._results import _table, _text

_MOST_CLASSES = 120
_MOST_VALUES = 20


def print_overview(found: DataOverview) -> None:
    console = Console()
    console.print(_text(f"{found.name} ({found.layout})", "bold"))
    console.print(_text(headline(found)))
    if found.seconds and found.frames:
        lengths = f"{_span(found.seconds, 1)} s, or {_span(found.frames, 0)} frames"
        console.print(_text(f"A row lasts {lengths}; {found.seconds.total:,.0f} s in all."))
    _print_parts(console, found, "class", found.classes, _MOST_CLASSES, lengths=True)
    _print_parts(console, found, "camera", found.cameras)
    for column, values in found.attributes.items():
        _print_parts(console, found, column, values)
    _print_split(console, found)


def headline(found: DataOverview) -> str:
    counts = [
        counted(found.rows, "row"),
        counted(found.groups, "group"),
        counted(found.people, "person", "people") if found.people else "people not named",
    ]
    if found.classes:
        counts.append(counted(len(found.classes), "class", "classes"))
    if found.cameras:
        counts.append(counted(len(found.cameras), "camera"))
    return ", ".join(counts)


def _print_parts(
    console: Console,
    found: DataOverview,
    title: str,
    parts: Mapping[str, Part],
    most: int = _MOST_VALUES,
    lengths: bool = False,
) -> None:
    if not parts:
        return
    shown = dict(islice(parts.items(), most))
    columns = {"rows": [f"{part.rows:,}" for part in shown.values()]}
    if found.people:
        columns["people"] = [f"{part.people:,}" for part in shown.values()]
    if parts is found.sides:
        columns["groups"] = [f"{part.groups:,}" for part in shown.values()]
    else:
        for side in found.sides:
            columns[side] = [f"{part.rows_by_side.get(side, 0):,}" for part in shown.values()]
    if lengths and found.frames:
        columns["frames"] = [_span(part.frames, 0) for part in shown.values()]
    table = _table()
    table.add_column(_text(title), overflow="fold")
    for header in columns:
        table.add_column(header, justify="right", no_wrap=True)
    for cells in zip(shown, *columns.values(), strict=True):
        table.add_row(*map(_text, cells))
    console.print("", table)
    if len(parts) > most:
        console.print(_text(f"And {len(parts) - most:,} more, which --json lists."))


def _print_split(console: Console, found: DataOverview) -> None:
    _print_parts(console, found, "side", found.sides)
    console.print()
    if found.sides:
        people = f"{len(found.shared_people):,} of {counted(found.people, 'person', 'people')} and "
        groups = f"{found.shared_groups:,} of {counted(found.groups, 'group')}"
        name = f"Split {found.split}. " if found.split else ""
        shared = f"{people * bool(found.people)}{groups}"
        console.print(_text(f"{name}In both training and test: {shared}."))
    else:
        console.print(
            _text(f"No split: a study holds out {'people' if found.people else 'groups'}.")
        )
    if others := [name for name in found.splits if name != found.split]:
        console.print(_text(f"Others for --split: {', '.join(others)}."))


def _span(lengths: Lengths | None, digits: int) -> str:
    """The median, then the shortest to the longest."""
    if lengths is None:
        return ""
    median, low, high = (
        f"{value:,.{digits}f}" for value in (lengths.median, lengths.shortest, lengths.longest)
    )
    return median if low == high else f"{median} ({low}-{high})"
