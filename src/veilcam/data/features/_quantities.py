"""Quantities as people write them: `90+`, `45 kg`, `30-39`, `1,200`, or a date."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from veilcam.data.tables._numbers import proven_marks

_QUANTITY = re.compile(
    r"(?:[<>≤≥~=$€£\s]|over|under|about|aged?)*"
    r"(?P<number>[-+]?(?:\d[\d.,']*|[.,]\d+)(?:e[-+]?\d+)?)"
    r"(?:\s*(?:-|\N{EN DASH}|to)\s*\d[\d.,]*)?\D*",
    re.IGNORECASE,
)
_THOUSANDS = re.compile(r"(?<=\d)[.,'](?=\d{3}(?!\d))")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(?![\d.])|\d\d?:\d\d|.*\b{_MONTH}\b.*\d", re.IGNORECASE
)
_DAY_FIRST = re.compile(r"(?:1[3-9]|[23]\d)[-/.]")
_EPOCH = datetime(1970, 1, 1)
_LONGEST_DATE = 50


def quantities(cells: Iterable[str]) -> dict[str, float]:
    """Return a number that puts each cell in order, for the cells that state a quantity.

    Args:
        cells: The values of one column. A range counts as its start, and a date as seconds.

    >>> quantities(["90+", "<18", "30-39", "1,200", "refused"]) == {
    ...     "90+": 90, "<18": 18, "30-39": 30, "1,200": 1200}
    True
    """
    distinct = set(cells)
    dates = {cell: count / 1e6 for cell, count in microseconds(distinct).items()}
    written = {cell: match["number"] for cell in distinct if (match := _QUANTITY.fullmatch(cell))}
    if len(dates) >= len(written):
        return dates
    decimal_marks = proven_marks(written.values())
    numbers = {}
    for cell, number in written.items():
        if not number.startswith("0"):
            number = _THOUSANDS.sub(lambda mark: mark[0] * (mark[0] in decimal_marks), number)
        with suppress(ValueError):
            numbers[cell] = float(number.replace(",", "."))
    return numbers


def microseconds(cells: Iterable[str]) -> dict[str, int]:
    """Return the time since 1970 of each cell that is a date or a time of day.

    Args:
        cells: The values of one column. The day comes first if it must in any of them.
    """
    from dateutil.parser import parse

    dated = {cell for cell in cells if len(cell) <= _LONGEST_DATE and _DATE.match(cell)}
    day_first = any(map(_DAY_FIRST.match, dated))
    counts = {}
    for cell in dated:
        with suppress(ValueError, OverflowError):
            try:
                moment = datetime.fromisoformat(cell)
            except ValueError:
                moment = parse(cell, default=_EPOCH, dayfirst=day_first, ignoretz=True)
            if moment.tzinfo:
                moment = moment.astimezone(UTC).replace(tzinfo=None)
            counts[cell] = (moment - _EPOCH) // datetime.resolution
    return counts
