"""A data set's summary as tables on stdout, whole at 80 columns."""

from collections.abc import Mapping
from itertools import islice

from veilcam.formats import DataOverview, Lengths, Part
from veilcam.report._wording import counted, data_headline
from veilcam.report.terminal._printer import Printer, table

_MOST_CLASSES = 120
_MOST_VALUES = 20


def print_overview(overview: DataOverview) -> None:
    out = Printer()
    out.heading(f"{overview.name} ({overview.layout})")
    out.lines(data_headline(overview))
    if overview.seconds and overview.frames:
        lengths = f"{_span(overview.seconds, 1)} s, or {_span(overview.frames, 0)} frames"
        out.lines(f"A row lasts {lengths}; {overview.seconds.total:,.0f} s in all.")
    _print_parts(out, overview, "class", overview.classes, _MOST_CLASSES, lengths=True)
    _print_parts(out, overview, "camera", overview.cameras)
    for column, values in overview.attributes.items():
        _print_parts(out, overview, column, values)
    _print_split(out, overview)


def _print_parts(
    out: Printer,
    overview: DataOverview,
    title: str,
    parts: Mapping[str, Part],
    most: int = _MOST_VALUES,
    lengths: bool = False,
) -> None:
    if not parts:
        return
    shown = dict(islice(parts.items(), most))
    columns = {"rows": [f"{part.rows:,}" for part in shown.values()]}
    if overview.people:
        columns["people"] = [f"{part.people:,}" for part in shown.values()]
    if parts is overview.sides:
        columns["groups"] = [f"{part.groups:,}" for part in shown.values()]
    else:
        for side in overview.sides:
            columns[side] = [f"{part.rows_by_side.get(side, 0):,}" for part in shown.values()]
    if lengths and overview.frames:
        columns["frames"] = [_span(part.frames, 0) for part in shown.values()]
    rows = zip(shown, *columns.values(), strict=True)
    out.print("", table([title, *columns], rows, no_wrap=columns, right=columns))
    if len(parts) > most:
        out.lines(f"And {len(parts) - most:,} more, which --json lists.")


def _print_split(out: Printer, overview: DataOverview) -> None:
    _print_parts(out, overview, "side", overview.sides)
    out.print()
    if overview.sides:
        everyone = counted(overview.people, "person", "people")
        people = f"{len(overview.shared_people):,} of {everyone} and "
        groups = f"{overview.shared_groups:,} of {counted(overview.groups, 'group')}"
        name = f"Split {overview.split}. " if overview.split else ""
        shared = f"{people * bool(overview.people)}{groups}"
        out.lines(f"{name}In both training and test: {shared}.")
    else:
        out.lines(f"No split: a study holds out {'people' if overview.people else 'groups'}.")
    if others := [name for name in overview.splits if name != overview.split]:
        out.lines(f"Others for --split: {', '.join(others)}.")


def _span(lengths: Lengths | None, digits: int) -> str:
    """The median, then the shortest to the longest."""
    if lengths is None:
        return ""
    median, low, high = (
        f"{value:,.{digits}f}" for value in (lengths.median, lengths.shortest, lengths.longest)
    )
    return median if low == high else f"{median} ({low}-{high})"
