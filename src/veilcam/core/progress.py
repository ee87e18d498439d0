"""Progress on stderr: a bar with time left on a terminal, occasional lines in a log."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from rich import progress
from rich.console import Console

from veilcam.core import work
from veilcam.core.rehearsal import current_rehearsal

Item = TypeVar("Item")

_LOG_EVERY_S = 15.0
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class _Log:
    written = 0.0


def log(line: str) -> None:
    _Log.written = work.now()
    console.print(line)


def silent_for() -> float:
    """Return the seconds since the last line of progress in a log."""
    return work.now() - _Log.written


def clock_time(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def track(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    """Yield `items` while showing how far along they are, unless `description` is empty."""
    if not description or current_rehearsal():
        yield from items
        return
    if not console.is_terminal:
        yield from _logged(items, description, total)
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        redirect_stdout=False,
    ) as bar:
        yield from bar.track(items, total=total, description=description)


def _logged(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    started = reported = work.now()
    done = 0
    for done, item in enumerate(items, 1):
        yield item
        now = work.now()
        if total and done < total and now - reported > _LOG_EVERY_S:
            reported = now
            left = clock_time((now - started) * (total - done) / done)
            log(f"{description}: {done}/{total}, {left} left")
    log(f"{description}: {done} done in {work.now() - started:.0f} s")
