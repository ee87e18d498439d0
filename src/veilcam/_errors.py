"""The one exception and the one warning that users are meant to see."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_listeners: ContextVar[tuple[list[str], ...]] = ContextVar("listeners", default=())


class InputError(ValueError):
    """Bad input. The message names the file, the cause and the fix."""


class InputWarning(UserWarning):
    """Input that can be used, but not quite as the user may expect."""


def printable(text: str) -> str:
    r"""Text that can be stored and shown, even if it holds a file name that is not UTF-8.

    >>> print(printable("caf\udce9"))
    caf\xe9
    """
    return re.sub(r"[\ud800-\udfff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", text)


def warn(message: str) -> None:
    message = printable(message)
    for said in _listeners.get():
        if message not in said:
            said.append(message)
    warnings.warn(message, InputWarning, stacklevel=3)


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Collect what `warn` says inside the block, each message once, to be stored with results."""
    said: list[str] = []
    token = _listeners.set((*_listeners.get(), said))
    try:
        yield said
    finally:
        _listeners.reset(token)
