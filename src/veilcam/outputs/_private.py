"""Files for their owner's eyes, such as what a warning may not say in shared results."""

import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

from veilcam.core.errors import Notice, shareable

PRIVATE_WARNINGS = "private-warnings.txt"
PRIVATE_PREDICTIONS = "private-predictions.json"

_HEADER = """\
veilcam private warnings, format 1
This file names files or people. Leave it out when you share the results.
"""


def open_private(path: Path) -> TextIO:
    """Open a new text file that only its owner can read."""
    opener = partial(os.open, mode=0o600)
    return open(path, "x", encoding="utf-8", errors="surrogateescape", newline="", opener=opener)


def write_private_warnings(path: Path, notices: Sequence[Notice]) -> None:
    """Write a new file that only its owner can read, if any warning has private details.

    Args:
        path: In the draft of an `Output`. Its name ends with `PRIVATE_WARNINGS`.
        notices: The very list that `shareable` got, so that files have the same numbers.
    """
    entries = [
        "\n  ".join(filter(None, [line, notice.about, notice.details]))
        for notice, line in zip(notices, shareable(notices), strict=True)
        if notice.about or notice.details
    ]
    if entries:
        with open_private(path) as file:
            file.write(_HEADER + "".join(f"\n{entry}\n" for entry in entries))
