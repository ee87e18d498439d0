"""Counted work: what a job has to do, and how much of it is done.

Work is counted from shapes alone, which costs nothing. The seconds that each kind takes come from
a rehearsal in a dry run, and from the work done so far in a real one.
"""

import heapq
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

WorkKind = Literal["recordings", "steps", "predictions", "images", "attacks"]
Work = Mapping[WorkKind, float]

# On one core, with the default model and short clips. They serve until there is a measurement.
USUAL_SECONDS: Work = {
    "recordings": 0.2,  # one row through one optic
    "steps": 0.1,  # of training
    "predictions": 0.02,  # one row through a model
    "images": 0.1,  # one row of an image surface, turned into the views that attackers read
    "attacks": 1.0,  # counted in seconds already
}


def now() -> float:
    """The wall clock, since workers on other machines report times too."""
    return time.time()


@dataclass(frozen=True)
class CountedJob:
    """A job that says what it has to do.

    With no work, an earlier run has done it. With no title, a dry run does not list it.
    """

    title: str
    run: Callable[[], object]
    work: Work

    def __call__(self) -> object:
        return self.run()


def work_of(job: Callable[[], object]) -> Work | None:
    return job.work if isinstance(job, CountedJob) else None


def total_work(parts: Iterable[Work]) -> Work:
    total: dict[WorkKind, float] = defaultdict(float)
    for part in parts:
        for kind, amount in part.items():
            total[kind] += amount
    return {kind: amount for kind, amount in total.items() if amount}


def seconds_for(work: Work, seconds_each: Work) -> float:
    return sum(amount * seconds_each[kind] for kind, amount in work.items())


def makespan(durations: Iterable[float], workers: int) -> float:
    """Return when the last job ends, if each goes in turn to the first worker that is free.

    >>> makespan([6.0, 2.0, 3.0, 3.0], workers=2)
    8.0
    """
    ends = [0.0] * workers
    for duration in durations:
        heapq.heapreplace(ends, ends[0] + duration)
    return max(ends)


@dataclass
class JobProgress:
    """What a running job has reported."""

    started: float
    updated: float
    expected: Work = field(default_factory=dict)  # as it learns of it
    done: Work = field(default_factory=dict)
    seconds: Work = field(default_factory=dict)  # that `done` took


_Listener = tuple[JobProgress, Callable[[JobProgress], object]]
_running: ContextVar[tuple[_Listener, ...]] = ContextVar("running jobs", default=())


@contextmanager
def reporting(on_change: Callable[[JobProgress], object]) -> Iterator[None]:
    """Treat the block as a job, and call `on_change` at its start and as it reports work."""
    progress = JobProgress(started=now(), updated=now())
    on_change(progress)
    token = _running.set((*_running.get(), (progress, on_change)))
    try:
        yield
    finally:
        _running.reset(token)


def expect_work(work: Work) -> None:
    """Tell the running job of work ahead, in case it could not be counted beforehand."""
    for progress, on_change in _running.get():
        progress.expected = total_work([progress.expected, work])
        on_change(progress)


def report_work(kind: WorkKind, amount: float) -> None:
    """Tell the running job that this work is done, and took the time since the last report."""
    for progress, on_change in _running.get():
        before, progress.updated = progress.updated, now()
        progress.done = total_work([progress.done, {kind: amount}])
        progress.seconds = total_work([progress.seconds, {kind: progress.updated - before}])
        on_change(progress)
