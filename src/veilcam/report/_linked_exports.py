"""The tables and figures of an output that has lost its manifest."""

import re
from contextlib import suppress
from pathlib import Path

from veilcam.report._exports import EXPORT_FOLDERS

_LINK = re.compile(rf'href="((?:{"|".join(EXPORT_FOLDERS)})/[^"/]+)"')


def linked_exports(page: Path) -> list[str]:
    """Return the files in `EXPORT_FOLDERS` that a page links to; none if there is no such page."""
    with suppress(OSError):
        return _LINK.findall(page.read_text("utf-8", "replace"))
    return []
