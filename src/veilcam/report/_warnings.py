"""Any number of stored warnings, as few lines to read."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

MOST_WARNINGS = 8  # before the rest are folded away
_OF_FILE = re.compile(r"File (\d+): (.*)", re.DOTALL)  # as `shareable` writes it


def grouped_warnings(warnings: Iterable[str]) -> list[str]:
    """Return one line for each distinct message, those that concern no single file first.

    Args:
        warnings: As results store them.

    >>> grouped_warnings([f"File {n}: is cut short." for n in (1, 2, 3, 7)] + ["Few people."])
    ['Few people.', 'Files 1-3, 7 (4 in all), each: is cut short.']
    """
    general, files = [], dict[str, list[int]]()
    for warning in dict.fromkeys(warnings):
        if match := _OF_FILE.fullmatch(warning):
            files.setdefault(match[2], []).append(int(match[1]))
        else:
            general.append(warning)
    return general + [f"{_files(numbers)}: {message}" for message, numbers in files.items()]


def files_key(warnings: Iterable[str]) -> str:
    """Return a sentence that explains "File N", or nothing if no warning says that.

    Args:
        warnings: As results store them.
    """
    if not any(map(_OF_FILE.fullmatch, warnings)):
        return ""
    return (
        "Input files are numbered, because their names may identify people. The names are in a "
        "file of warnings in the output folder, which only its owner can read."
    )


def _files(numbers: Sequence[int]) -> str:
    if len(numbers) == 1:
        return f"File {numbers[0]}"
    spans = []
    for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        first, *others = (number for _, number in run)
        spans.append(f"{first}-{others[-1]}" if others else str(first))
    return f"Files {', '.join(spans)} ({len(numbers):,} in all), each"
