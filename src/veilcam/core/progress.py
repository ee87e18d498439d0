"""Progress on stderr: a bar with time left on a terminal, occasional lines in a log."""

import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from rich import progress
from rich.console import Console

Item = TypeVar("Item")

_LOG_EVERY_S = 15.0
console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def track(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    """Yield `items` while showing how far along they are, unless `description` is empty."""
    if not description:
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
    started = reported = time.monotonic()
    done = 0
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if total and done < total and now - reported > _LOG_EVERY_S:
            reported = now
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            console.print(f"{description}: {done}/{total}, {left} left")
    console.print(f"{description}: {done} done in {time.monotonic() - started:.0f} s")
