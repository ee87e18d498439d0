"""Numbers with a decimal point or a decimal comma, never guessed at."""

import math
import re
from collections.abc import Iterable

_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+\N{MINUS SIGN}]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[-+\N{MINUS SIGN}]?[1-9]\d{0,2}[.,]\d{3}")
_CLOCK = re.compile(r"\d{1,6}(:[0-5]?\d){1,2}([.,]\d+)?")


class NumberReader:
    """Reads a table's numbers. The others in the table settle what `1,234` or `1.234` means."""

    def __init__(self, cells: Iterable[str], usual_marks: str) -> None:
        self.marks = "".join(sorted(proven_marks(cells))) or usual_marks

    def read(self, cell: str) -> float:
        """Raises ValueError with the cause and the fix."""
        number = float(plain_number(cell)) if is_number(cell) else math.nan
        if not math.isfinite(number):
            raise ValueError("is not a number; write it like 12.5, with no unit or separators")
        if _MAY_BE_THOUSANDS.fullmatch(cell) and cell[-4] not in self.marks:
            raise ValueError(f"is ambiguous; write {cell[:-4]}{cell[-3:]} or {cell}0")
        return number

    def read_seconds(self, cell: str) -> float:
        """Also reads mm:ss and hh:mm:ss.

        >>> NumberReader([], ".").read_seconds("1:02:03,5")
        3723.5
        """
        if ":" not in cell:
            return self.read(cell)
        if not _CLOCK.fullmatch(cell):
            raise ValueError("is not a time; write seconds, mm:ss or hh:mm:ss")
        parts = reversed(plain_number(cell).split(":"))
        return sum(float(part) * 60**place for place, part in enumerate(parts))


def proven_marks(cells: Iterable[str]) -> set[str]:
    """The marks that are decimal marks beyond doubt in some cell."""
    return {
        mark
        for cell in set(cells)
        if _NUMBER.fullmatch(cell) and not _MAY_BE_THOUSANDS.fullmatch(cell)
        for mark in ".,"
        if mark in cell
    }


def usual_mark(delimiter: str) -> str:
    # Spreadsheets switch to semicolons where the comma is the decimal mark.
    return "," if delimiter == ";" else "."


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def plain_number(cell: str) -> str:
    """Return a number as Python spells it."""
    return cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
