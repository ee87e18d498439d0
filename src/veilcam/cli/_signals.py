"""End on SIGTERM and SIGHUP as on Ctrl+C, so that drafts and cached frames are removed."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """A signal that is ignored, as under `nohup`, or that the caller handles, is left so."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in _ENDING:
                if signal.getsignal(number) == signal.SIG_DFL:
                    restore.callback(signal.signal, number, signal.signal(number, _exit))
        yield


def _exit(number: int, _frame: object) -> None:
    # A closing terminal sends its signal twice, and the second must not cut the clean-up short.
    error = sys.exception()
    while error and not isinstance(error, SystemExit | KeyboardInterrupt):
        error = error.__context__
    if error is None:
        raise SystemExit(128 + number)
