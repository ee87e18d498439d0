"""What a column's name says that it may hold, when it is not one of veilcam's own names."""

import re
from pathlib import Path

from veilcam.core.errors import InputError

# Prefixes that declare a column to be none of veilcam's. Replay writes `source_`.
IGNORED_PREFIXES = ("attr_", "note_", "source_")

_ID = "(id|ids|no|nr|num|number|code|name|idx|index)?"
_PART = "(clip|segment|action|event|video)?"
_UNIT = "(in)?(s|sec|secs|second|seconds|ms|msec|millis|milliseconds|mmss|hhmmss)?"
_CLOCK = "(time|timestamp|t|ts)?"
_ROLES = {
    "path": "(video|image|img|clip|frame|rel|relative|full)?(file)?path|(video|image|img|clip)name"
    "|(video|image|img|clip)?file(name)?|video|image|img|clip|fname",
    "subject": "(subject|subj|sub|person|participant|actor|performer|patient|resident|user"
    f"|identity|individual|volunteer|speaker|signer){_ID}|subjects|pid",
    "group": "(group|take|session|sequence|seq|trial|track|tracklet|episode|recording|video"
    f"|clip){_ID}|(event|scene)id|groups",
    "split": f"(data|dataset|cv|k|eval|official)?(split|set|subset|fold|partition){_ID}"
    "(?<!^dataset)|splits|traintest(split)?|(is|in|for)?(train|training|test|testing|val|holdout)"
    "(set|img|image)?|(is|in|for)(valid|validation)",
    "start": f"{_PART}{_CLOCK}(start|begin|onset){_CLOCK}{_UNIT}",
    "end": f"{_PART}{_CLOCK}(end|stop|finish){_CLOCK}{_UNIT}",
    "duration": f"{_PART}(duration|dur){_UNIT}",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}


def squashed(name: str) -> str:
    """Return a name's letters and digits, which `Start time (s)` and `startTimeS` share."""
    return re.sub(r"[\W_]+", "", name.lower())


def may_hold(role: str, name: str) -> bool:
    """Whether a column's name is a usual one for `role`, such as "subject"."""
    return not name.startswith(IGNORED_PREFIXES) and bool(_PATTERNS[role].fullmatch(squashed(name)))


def role_of(name: str) -> str | None:
    """Return "path", "subject", "group", "split", "start", "end" or "duration", or else None.

    >>> [role_of(name) for name in ("Person ID", "time_start", "is_train", "gender", "name")]
    ['subject', 'start', 'split', None, None]
    """
    return next((role for role in _ROLES if may_hold(role, name)), None)


def only_column(source: Path, names: list[str], role: str, which: str = "the right one") -> str:
    """Return the one column that may hold `role`, or ask the user to choose `which`."""
    if len(names) > 1:
        raise InputError(
            f"{source}: the columns {' and '.join(map(repr, names))} may each hold the {role}. "
            f"Rename {which} to {role}."
        )
    return names[0]


def how_to_ignore(name: str) -> str:
    return f"To leave it unused, rename it to note_{name}."
