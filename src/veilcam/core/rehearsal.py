"""A rehearsal: the real code on a few rows, with training cut short, to time this machine."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

import psutil


@dataclass
class Rehearsal:
    """What the training loops inside `rehearsing` have found."""

    training_s: float = 0.0  # that they would have taken in full
    spent_s: float = 0.0  # that they did take
    memory: int = 0  # the most that this process was seen to hold, in bytes

    def note_memory(self) -> None:
        self.memory = max(self.memory, psutil.Process().memory_info().rss)


class Stopwatch:
    """Counts the lesser of processor time and wall time.

    Other programs on the machine add to only the second, and further threads to only the first.
    """

    def __init__(self) -> None:
        self._started = time.process_time(), time.perf_counter()

    @property
    def seconds(self) -> float:
        return min(time.process_time() - self._started[0], time.perf_counter() - self._started[1])


_current: ContextVar[Rehearsal | None] = ContextVar("rehearsal", default=None)
_may_download = ContextVar("may download backbones", default=True)


def current_rehearsal() -> Rehearsal | None:
    return _current.get()


@contextmanager
def rehearsing() -> Iterator[Rehearsal]:
    """Inside the block, training stops after a few steps, and its weights are of no use."""
    token = _current.set(rehearsal := Rehearsal())
    try:
        yield rehearsal
    finally:
        _current.reset(token)


@contextmanager
def without_backbones() -> Iterator[None]:
    """Inside the block, no backbone's weights are downloaded."""
    token = _may_download.set(False)
    try:
        yield
    finally:
        _may_download.reset(token)


def may_download_backbones() -> bool:
    return _may_download.get()
