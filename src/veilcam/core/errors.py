"""The one exception and the one warning that users are meant to see."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

_listeners: ContextVar[tuple[list["Notice"], ...]] = ContextVar("listeners", default=())


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the fix."""


class InputWarning(UserWarning):
    """Input that can be used, but not quite as the user may expect."""


class Notice(NamedTuple):
    """A warning, with the part that may be shared kept apart from the rest. See `warn`."""

    message: str
    about: str = ""
    details: str = ""

    def __str__(self) -> str:
        start = f"{self.about}: " if self.about else ""
        return f"{start}{self.message} {self.details}".rstrip()

    def issue(self) -> None:
        for notices in _listeners.get():
            if self not in notices:
                notices.append(self)
        warnings.warn(str(self), InputWarning, stacklevel=4)


def printable(text: str) -> str:
    r"""Text that can be stored and shown, even if it holds a file name that is not UTF-8.

    >>> print(printable("caf\udce9"))
    caf\xe9
    """
    return re.sub(r"[\ud800-\udfff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", text)


def warn(message: str, *, about: object = "", details: str = "") -> None:
    """Warn on the terminal with "about: message details", and keep `message` for the results.

    Args:
        message: What is odd, and the fix. Results are shared, so it holds no path, file name,
            person's id or attribute value.
        about: The file or folder concerned.
        details: Whole sentences that name the people, values or files concerned.
    """
    Notice(printable(message), printable(str(about)), printable(details)).issue()


@contextmanager
def noting_warnings() -> Iterator[list[Notice]]:
    """Collect the warnings issued inside the block, each once."""
    notices: list[Notice] = []
    token = _listeners.set((*_listeners.get(), notices))
    try:
        yield notices
    finally:
        _listeners.reset(token)


def shareable(notices: Iterable[Notice]) -> list[str]:
    """Return one line for each warning, with a number in place of each file's name.

    >>> shareable([Notice("is damaged.", "/data/ann.avi"), Notice("Few people.", "", "See 'ann'.")])
    ['File 1: is damaged.', 'Few people.']
    """
    numbers: dict[str, int] = {}
    return [
        f"File {numbers.setdefault(notice.about, len(numbers) + 1)}: {notice.message}"
        if notice.about
        else notice.message
        for notice in notices
    ]
