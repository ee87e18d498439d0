"""The settings files that users write."""

import re
import tomllib
from pathlib import Path
from typing import Any

from veilcam.core.errors import InputError
from veilcam.core.files import reading

# What web pages, word processors and Windows bring in, and TOML does not allow.
_USUAL_CAUSES = {
    r"[\xa0\u202f\u200b]": "Retype its spaces: one is a no-break or zero-width space.",
    r"[\u201c\u201d\u2018\u2019]": "Replace its curly quotes with straight ones.",
    r"\\": "Write a path with forward slashes, or in single quotes.",
    r"^```": "Remove the line: it is a Markdown fence.",
}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with reading(path):
            text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeError as error:
        raise InputError(f"{path}: is not TOML in UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not TOML ({error}). {_fix(text, error)}") from error


def _fix(text: str, error: tomllib.TOMLDecodeError) -> str:
    # The line itself is never quoted, as it may hold a password.
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    fixes = (fix for cause, fix in _USUAL_CAUSES.items() if re.search(cause, line))
    return next(fixes, "Correct it.")
