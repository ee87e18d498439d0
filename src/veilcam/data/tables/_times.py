"""The times of a table's rows, under whatever name, checked against their recordings."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from veilcam.core.errors import InputError, warn
from veilcam.data.tables._cells import INDEX, Problem
from veilcam.data.tables._column_roles import (
    IGNORED_PREFIXES,
    how_to_ignore,
    may_hold,
    only_column,
    squashed,
)
from veilcam.data.tables._numbers import NumberReader
from veilcam.data.tables._table import Dataset, Row, span_fault
from veilcam.media import MediaInfo

# Annotations are often rounded up, so `end` may lie a little past the recording's.
_OVERSHOOT_S, _OVERSHOOT_FRACTION = 1.0, 0.25
_TIME_LIKE = re.compile(r"(?!\d{4}-\d\d-\d\d)[\[(]?\d[\d\s.,:;\u2013-]*(s|ms|sec|min)?[\])]?")
_MILLISECONDS = re.compile(r".*(ms|msec|millis|milliseconds)")
_IN_SECONDS = "the one in seconds"
_MAY_HOLD = {
    "start": re.compile(
        r".*(start|begin|onset).*|(time|t|frame)?(from|in|min|offset)(time|frame|s|sec|ms)?"
        r"|firstframe|frames?(0|1|first|range)|t[01]|(time)?(range|span|interval|segment)s?"
        r"|frame(id|idx|index|no|nr|num|number)?|(time|timestamp)(s|sec|seconds|ms)?|timecode"
    ),
    "end": re.compile(
        r"(end|stop|finish).*|.*(frame|time)(end|stop)|.*(end|stop)(frame|time).*|lastframe|t[12]"
        r"|(time|t|frame)?(to|out|max|until|offset)(time|frame|s|sec|ms)?|frame(2|last)"
    ),
}
_LENGTH = re.compile(r".*(duration|length).*|len|(n|num|total)?frames|framecount")


def may_hold_times(name: str) -> bool:
    """Whether a column's name suggests a row's place in its recording."""
    return any(_suggests(role, name) for role in _MAY_HOLD)


def _suggests(role: str, name: str) -> bool:
    if name.startswith(IGNORED_PREFIXES) or "date" in name:
        return False
    words = re.split(r"[\W_]+", name)
    return may_hold(role, name) or role in words or bool(_MAY_HOLD[role].fullmatch(squashed(name)))


def with_times(dataset: Dataset) -> tuple[Dataset, list[Problem]]:
    """Fill `start` and `end` from columns such as `time_start`, and refuse columns in doubt.

    Args:
        dataset: A table's rows, with their media.
    """
    timed = [row for row in dataset.rows if _is_timed(row, dataset.media)]
    cells: dict[str, list[str]] = {}
    for row in timed:
        for name, cell in row.extra.items():
            cells.setdefault(name, []).append(cell)
    lacking = [role for role in _MAY_HOLD if all(getattr(row, role) is None for row in timed)]
    chosen = {}
    for role in lacking:
        if names := [name for name in cells if may_hold(role, name)]:
            chosen[role] = only_column(dataset.source, names, role, _IN_SECONDS)
    has_start = "start" in chosen or "start" not in lacking
    needs_length = has_start and "end" in lacking and "end" not in chosen
    if needs_length and (names := [name for name in cells if may_hold("duration", name)]):
        chosen["duration"] = only_column(dataset.source, names, "duration", _IN_SECONDS)
        lacking.remove("end")
    open_roles = [role for role in lacking if role not in chosen]
    for name in cells:
        suggestive = any(_suggests(role, name) for role in open_roles) or (
            has_start and "end" in open_roles and _LENGTH.fullmatch(squashed(name))
        )
        unused = name not in chosen.values() and not name.startswith(IGNORED_PREFIXES)
        if suggestive and unused and any(map(_TIME_LIKE.fullmatch, cells[name])):
            raise _unclear_times(dataset, name, timed[0])
    problems: list[Problem] = []
    if chosen:
        texts = (cell for name in chosen.values() for cell in cells[name])
        numbers = NumberReader(texts, dataset.decimal_marks)
        rows = (
            _with_span(row, chosen, numbers, problems) if _is_timed(row, dataset.media) else row
            for row in dataset.rows
        )
        dataset = replace(dataset, rows=tuple(rows))
    return dataset, problems


def _is_timed(row: Row, media: Mapping[Path, MediaInfo]) -> bool:
    return row.path is not None and row.path in media and not media[row.path].still


def _unclear_times(dataset: Dataset, name: str, row: Row) -> InputError:
    assert row.path is not None
    if "frame" in name:
        cause = (
            "holds frame numbers, which may count from 0 or 1 and may include the last. Add the "
            "columns start and end in seconds: a frame's number from 0, divided by the frame rate "
            f"({dataset.media[row.path].fps:g} for {row.path.name})"
        )
    else:
        cause = "may hold the rows' times. If it does, give them in seconds, as start and end"
    return InputError(f"{dataset.source}: the column {name!r} {cause}. {how_to_ignore(name)}")


def _with_span(
    row: Row, columns: Mapping[str, str], numbers: NumberReader, problems: list[Problem]
) -> Row:
    seconds = {}
    for role, name in columns.items():
        if cell := row.extra.get(name):
            try:
                in_ms = _MILLISECONDS.fullmatch(squashed(name))
                seconds[role] = numbers.read(cell) / 1000 if in_ms else numbers.read_seconds(cell)
            except ValueError as error:
                problems.append((row.line, f"{name} {cell!r} {error}, or rename the column"))
    start, end = seconds.get("start", row.start), seconds.get("end", row.end)
    if "duration" in seconds:
        end = (start or 0) + seconds["duration"]
    if fault := span_fault(start, end):
        problems.append((row.line, fault))
    return replace(row, start=start, end=end)


def check_repeats(dataset: Dataset) -> None:
    """Look for one whole recording with two answers, which betrays times under an unknown name."""
    whole: dict[Path | None, Row] = {}
    clashes = []
    for row in dataset.rows:
        if not _is_timed(row, dataset.media) or (row.start, row.end) != (None, None):
            continue
        first = whole.setdefault(row.path, row)
        if (first.label, first.yaw, first.pitch) == (row.label, row.yaw, row.pitch):
            continue
        clashes.append(f"{first.line} and {row.line}")
        differing = ["time"] * (first.time != row.time) + [
            name
            for name, cell in row.extra.items()
            if cell != first.extra.get(name) and _TIME_LIKE.fullmatch(cell)
            if name != INDEX and not name.startswith(IGNORED_PREFIXES)
        ]
        if differing:
            raise InputError(
                f"{dataset.source}: lines {clashes[-1]} give one whole recording two different "
                f"answers. If {' or '.join(map(repr, differing))} says which part is meant, give "
                "that in seconds, as start and end."
            )
    if clashes:
        warn(
            "Some rows give one whole recording different answers. Add start and end.",
            about=dataset.source,
            details=f"See lines {'; '.join(clashes[:10])}.",
        )


def span_problems(rows: Sequence[Row], media: Mapping[Path, MediaInfo]) -> Iterator[Problem]:
    """Yield each row whose times lie outside its recording."""
    for row in rows:
        if row.path is None or (info := media.get(row.path)) is None:
            continue
        if row.start and info.still:
            yield row.line, f"start is {row.start:g}, but {row.path.name} is a still; empty it"
        if info.still or info.duration is None:
            continue
        fault = f"but {row.path.name} lasts {info.duration:g} s; give seconds, not frames"
        latest = info.duration + max(_OVERSHOOT_S, _OVERSHOOT_FRACTION * info.duration)
        if row.start and row.start >= info.duration:
            yield row.line, f"start is {row.start:g}, {fault}"
        elif row.end and row.end <= info.start:
            first = f"the first picture of {row.path.name} comes at {info.start:g} s"
            yield row.line, f"end is {row.end:g}, but {first}; give the times that a player shows"
        elif row.end and row.end > latest:
            yield row.line, f"end is {row.end:g}, {fault}, or empty it for the recording's end"
