"""The order of frames, from the numbers in their names.

Numbers go by value, and may be negative or decimal. Dates with the year first and Unix times are
read, and a counter is followed as it rolls over. An order that is ambiguous is refused.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

# Signs, digits and a fraction, which a chain such as 10.30.05 does not have.
_NUMBER = re.compile(r"([-+]*)((?<![\d.])\d+\.\d+(?!\.?\d)|\d+)")
_CLOCK = r"[0-2]?\d(?P<mark>[-_.:])[0-5]?\d(?P=mark)[0-5]?\d|[0-2]?\dh\d\dm\d\d"
_DAY = r"(19|20)\d\d([-_.]\d\d?[-_.]\d\d?|[01]\d[0-3]\d)"
_TIMESTAMP = re.compile(  # a date, perhaps with its time, or Unix time
    rf"(?<!\d)({_DAY}(\D{{0,4}}({_CLOCK}|\d{{6,}})(?!\d))?|1\d{{9}})"
)
_TIME_OF_DAY = re.compile(r"(?<!\d)[0-2]?\d[-_.:h][0-5]\d[-_.:m][0-5]\d(?!\d)")
_CAMERA = re.compile(r"(?<![a-z])(cam|camera|ch|channel|view)[-_ ]?(\d+)", re.IGNORECASE)
_YEAR_LAST = re.compile(
    r"(?<!\d)(?:([0-3]?\d)[-_.]([0-3]?\d)[-_.]|(?!00)([0-3]\d)([0-3]\d))(20\d\d)(?!\d)"
)
_ROLL_OVER_GAP = 0.8  # of a counter's whole range


class AmbiguousOrderError(Exception):
    """Its message says what is ambiguous."""


def several_sequences(name: str, other: str) -> AmbiguousOrderError:
    return AmbiguousOrderError(f"holds several sequences of images, such as {name} and {other}")


def name_pattern(file: Path) -> str:
    """Return what the frames of one sequence share: a name without its numbers and suffix."""
    return _NUMBER.sub("#", file.stem.casefold())


def is_counted(files: Sequence[Path]) -> bool:
    """Whether a counter steps evenly through the names, as in 1_walk, 2_fall, or in a, b, c."""
    stems = [file.stem for file in files]
    if len({stem[:-1] for stem in stems}) == 1 and all(stem[-1].isalpha() for stem in stems):
        return {ord(b[-1]) - ord(a[-1]) for a, b in pairwise(stems)} == {1}
    starts = [start for stem in stems if (start := re.match(r"(\D*)(\d+)", stem))]
    if len(starts) < len(stems) or len({start[1] for start in starts}) > 1:
        return False
    steps = {int(b[2]) - int(a[2]) for a, b in pairwise(starts)}
    return len(steps) == 1 and min(steps) > 0


def in_order(files: list[Path]) -> list[Path]:
    """Sort files that have one `name_pattern`."""
    if len(files) == 1:
        return files
    _refuse_dates_with_year_last(files)
    fields = zip(*(_NUMBER.finditer(file.stem) for file in files), strict=True)
    varying = [(field, values) for field in fields if len(set(values := _values(field))) > 1]
    keys = [tuple(values[index] for _, values in varying) for index in range(len(files))]
    order = sorted(range(len(files)), key=keys.__getitem__)
    for a, b in pairwise(order):
        if keys[a] == keys[b]:
            raise AmbiguousOrderError(f"{files[a].name} and {files[b].name} have the same number")
    leading = [varying[0][0][index] for index in order]
    dated = all(_lies_in(_TIMESTAMP, number) for number in leading)
    timed = all(_lies_in(_TIME_OF_DAY, number) for number in leading)
    files, keys = [files[index] for index in order], [keys[index] for index in order]
    if len(varying) > 1:
        _refuse_several_cameras(files)
    if dated:
        return files
    if not timed:
        _refuse_several_counters(files, keys)
    return _unrolled(files, [number[2] for number in leading], timed)


def _lies_in(pattern: re.Pattern[str], number: re.Match[str]) -> bool:
    found = pattern.search(number.string)
    return found is not None and found.start() <= number.start(2) < found.end()


def _values(field: Sequence[re.Match[str]]) -> list[Decimal]:
    """The number at one place in every name."""
    digits = [number[2] for number in field]
    fractions = [text.partition(".")[2] for text in digits]
    # 1.9, 1.10, 1.11 count on after the point: a decimal of free width has no trailing zero.
    width = max(map(len, fractions))
    if any(re.fullmatch(r"[1-9]\d*0", text) for text in fractions) and not any(
        re.match(r"0\d", text) for text in fractions
    ):
        parts = (text.partition(".") for text in digits)
        digits = [f"{whole}.{fraction.zfill(width)}" for whole, _, fraction in parts]
    sizes = [Decimal(text) for text in digits]
    dashes = [number[1].count("-") for number in field]
    # A dash that every name has only separates, as in frame-1.
    fewest, first = min(dashes), field[0]
    after_word = first.string[: first.start()][-1:].isalnum()
    if fewest == max(dashes):
        unclear = fewest > after_word and len(set(sizes)) > 1 and " " not in first.string
    else:  # frame-1 beside frame2, with no zero or mirror image to show that it is negative
        unclear = after_word and not fewest and 0 not in sizes and len(set(sizes)) == len(sizes)
    if unclear:
        name = field[dashes.index(max(dashes))].string
        raise AmbiguousOrderError(f"the dash in {name} may or may not be a minus sign")
    return [-size if count > fewest else size for size, count in zip(sizes, dashes, strict=True)]


def _refuse_dates_with_year_last(files: Sequence[Path]) -> None:
    dates = [date for file in files if (date := _YEAR_LAST.search(file.stem))]
    changing = sum(len(set(part)) > 1 for part in zip(*(d.groups() for d in dates), strict=True))
    if len(dates) == len(files) and changing > 1:
        raise AmbiguousOrderError(f"the date in {files[0].name} may have its day or month first")


def _refuse_several_cameras(files: Sequence[Path]) -> None:
    cameras = {found[2]: file.name for file in files if (found := _CAMERA.search(file.stem))}
    if 1 < len(cameras) < len(files):  # a number that never repeats counts frames
        raise several_sequences(*list(cameras.values())[:2])


def _refuse_several_counters(files: Sequence[Path], keys: Sequence[tuple[Decimal, ...]]) -> None:
    """Several numbers may change, but only if they agree on one order."""
    if len(keys[0]) == 1 or all(a[1:] < b[1:] for a, b in pairwise(keys)):
        return
    firsts, lasts = [key[0] for key in keys], sorted(key[-1] for key in keys)
    if len(set(firsts)) < len(keys):
        other = next(file for file, key in zip(files, keys, strict=True) if key[0] != firsts[0])
        raise several_sequences(files[0].name, other.name)
    if _is_consecutive(lasts) and not _is_consecutive(firsts):
        raise AmbiguousOrderError(f"the numbers in names such as {files[0].name} give two orders")


def _is_consecutive(numbers: Sequence[Decimal]) -> bool:
    return all(b - a == 1 for a, b in pairwise(numbers))


def _unrolled(files: list[Path], digits: Sequence[str], is_hour: bool) -> list[Path]:
    """Follow a counter from 9999 to 0001. Refuse one that may have started again elsewhere."""
    widths = set(map(len, digits))
    if not all(map(str.isdigit, digits)) or (len(widths) > 1 and not is_hour):
        return files
    width, numbers = max(widths), [int(text) for text in digits]
    gap, place = max((b - a, index) for index, (a, b) in enumerate(pairwise(numbers), 1))
    if is_hour and width <= 2:
        period = 24
    elif width == 6 and numbers[-1] < 240_000:  # perhaps hours, minutes and seconds
        period = 240_000
    else:
        period = 10**width if width > 2 else 0
    if not period or gap <= _ROLL_OVER_GAP * period:
        return files
    if period == 10**width and numbers[-1] == period - 1 and numbers[0] <= 1:
        return files[place:] + files[:place]
    raise AmbiguousOrderError(
        f"its names jump from {files[place - 1].name} to {files[place].name}, so they may have "
        "started again from zero, as at midnight"
    )
