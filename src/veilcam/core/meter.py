"""The progress of several jobs, which is shown by a thread and so also while one is busy."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import fmean

from rich import progress as rich

from veilcam.core import work
from veilcam.core.progress import clock_time, console, log, silent_for
from veilcam.core.work import USUAL_SECONDS, JobProgress, Work, makespan, seconds_for, total_work

_TICK_S = 1.0
_LOG_EVERY_S = 25.0
_PRIOR_S = 3.0  # the usual speed counts as a measurement of this length


class Meter:
    """Estimates the time that a list of jobs still needs, from the speed of the work so far.

    Args:
        title: Starts each line. Without one, nothing is shown.
        jobs: The work of each job, in the order in which they start, or None if it is not counted.
    """

    def __init__(self, title: str, jobs: Sequence[Work | None]) -> None:
        self._title, self._planned = title, jobs
        self._running: dict[int, JobProgress] = {}
        self._ended: dict[int, float] = {}  # the seconds that each took
        self._done: Work = {}  # by the jobs that have ended
        self._seconds: Work = {}
        self._workers = 1
        self._started = self._logged = work.now()
        self._lock = threading.RLock()

    def update(self, number: int, progress: JobProgress) -> None:
        """Note what a running job has reported."""
        with self._lock:
            if number not in self._ended:
                self._running[number] = progress
                self._workers = max(self._workers, len(self._running))

    def end(self, number: int) -> None:
        with self._lock:
            job = self._running.pop(number, None) or JobProgress(work.now(), work.now())
            self._ended[number] = work.now() - job.started
            self._done = total_work([self._done, job.done])
            self._seconds = total_work([self._seconds, job.seconds])

    @contextmanager
    def running(self, number: int) -> Iterator[None]:
        """Treat the block as the job of this number."""
        with work.reporting(partial(self.update, number)):
            yield
        self.end(number)

    def seconds_left(self) -> float | None:
        """Return None while nothing is known of the jobs' length."""
        with self._lock:
            speeds, planned = self._seconds_each(), self._planned
            left = {number: self._left_of(number, speeds) for number in self._running}
            uncounted = [s for number, s in self._ended.items() if planned[number] is None] or [
                work.now() - job.started + left[number]
                for number, job in self._running.items()
                if job.expected
            ]
            if not uncounted and None in planned:
                return None
            typical = fmean(uncounted or [0])
            for number, job in self._running.items():
                if planned[number] is None and not job.expected:
                    left[number] = max(0, typical - (work.now() - job.started))
            waiting = (
                typical if job is None else seconds_for(job, speeds)
                for number, job in enumerate(planned)
                if number not in self._ended and number not in left
            )
            return makespan([*left.values(), *waiting], self._workers)

    @contextmanager
    def shown(self, poll: Callable[[], object] = lambda: None) -> Iterator[None]:
        """Show the progress during the block. `poll` is called first, to bring it up to date."""
        if not (self._title and self._planned):
            yield
        elif console.is_terminal:
            with self._bar() as redraw, ticking(poll, redraw):
                yield
        else:
            with ticking(poll, self.log_if_due):
                yield
            log(f"{self._title}: {len(self._ended)} done in {self._elapsed:.0f} s")

    def log_if_due(self) -> None:
        if work.now() - self._logged >= _LOG_EVERY_S:
            self._logged = work.now()
            log(f"{self._title}: {self._status(self.seconds_left())}")

    @property
    def _elapsed(self) -> float:
        return work.now() - self._started

    def _status(self, left: float | None) -> str:
        count = f"{len(self._ended)}/{len(self._planned)}"
        if left is None or left < 1:  # then it runs over, and no figure would be honest
            return f"{count} after {clock_time(self._elapsed)}"
        return f"{count}, {clock_time(left)} left"

    @contextmanager
    def _bar(self) -> Iterator[Callable[[], None]]:
        title, status = (
            rich.TextColumn(f"{{task.{name}}}", markup=False)
            for name in ("description", "fields[status]")
        )
        with rich.Progress(
            title, rich.BarColumn(), status, console=console, redirect_stdout=False
        ) as bar:
            task = bar.add_task(self._title, total=1, status="")

            def redraw() -> None:
                left, elapsed = self.seconds_left(), self._elapsed
                by_count = len(self._ended) / len(self._planned)
                share = elapsed / (elapsed + left) if left else by_count
                bar.update(task, completed=share, status=self._status(left))

            yield redraw
            redraw()

    def _seconds_each(self) -> Work:
        done = total_work([self._done, *(job.done for job in self._running.values())])
        seconds = total_work([self._seconds, *(job.seconds for job in self._running.values())])
        return {
            kind: (seconds.get(kind, 0) + _PRIOR_S) / (done.get(kind, 0) + _PRIOR_S / usual)
            for kind, usual in USUAL_SECONDS.items()
        }

    def _left_of(self, number: int, speeds: Work) -> float:
        job = self._running[number]
        whole = self._planned[number] or job.expected
        left = {kind: max(0, amount - job.done.get(kind, 0)) for kind, amount in whole.items()}
        seconds, unreported = seconds_for(left, speeds), work.now() - job.updated
        # One long piece of work counts down too. If it runs over, it will probably go on a while.
        return seconds and max(seconds - unreported, unreported / 2)


@contextmanager
def never_silent(title: str) -> Iterator[None]:
    """Say in a log that the block still runs, whenever nothing else has been said for a while."""
    started = work.now()

    def log_if_silent() -> None:
        elapsed = work.now() - started
        if min(elapsed, silent_for()) > _LOG_EVERY_S + 2 * _TICK_S:
            log(f"{title}: {clock_time(elapsed)} so far")

    if console.is_terminal:
        columns = rich.SpinnerColumn(), rich.TextColumn(title), rich.TimeElapsedColumn()
        with rich.Progress(*columns, console=console, redirect_stdout=False, transient=True) as bar:
            bar.add_task(title, total=None)
            yield
    else:
        with ticking(log_if_silent):
            yield


@contextmanager
def ticking(*calls: Callable[[], object]) -> Iterator[None]:
    """Make the `calls` every second during the block, from another thread."""
    over = threading.Event()

    def tick() -> None:
        while not over.wait(_TICK_S):
            for call in calls:
                call()

    thread = threading.Thread(target=tick, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
