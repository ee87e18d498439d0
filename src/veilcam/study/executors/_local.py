"""Workers on this machine."""

import os
import signal
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import as_completed
from contextlib import contextmanager

from loky import BrokenProcessPool, ProcessPoolExecutor

from veilcam.core.errors import InputError
from veilcam.study.executors._jobs import KEEP_MEMORY, Finished, Surroundings, Workers, perform

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# A worker grows with its jobs, which loky would take for a leak: it restarts it, and warns.
_NO_LEAK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}


class _Processes(Workers):
    def __init__(self, surroundings: Surroundings, pool: ProcessPoolExecutor, threads: int) -> None:
        super().__init__(surroundings)
        self._pool, self._threads = pool, threads

    def _finished(self, packed: Iterable[bytes], training: bool) -> Finished:
        try:
            numbers = {
                self._pool.submit(perform, job, self._threads): number
                for number, job in enumerate(packed)
            }
            for future in as_completed(numbers):
                yield numbers[future], future.result()
        except BrokenProcessPool as error:
            raise InputError(
                "A worker was killed, perhaps for want of memory. What was finished is kept: "
                "run the command again, with fewer --workers."
            ) from error


@contextmanager
def local_workers(surroundings: Surroundings, count: int, threads: int) -> Iterator[Workers]:
    # Unlike multiprocessing's, loky's processes do not run the caller's script again.
    pool = ProcessPoolExecutor(
        count,
        initializer=_follow,
        initargs=(os.getpid(),),
        env=KEEP_MEMORY | _NO_LEAK | dict.fromkeys(_THREAD_VARIABLES, str(threads)),
    )
    try:
        yield _Processes(surroundings, pool, threads)
    finally:
        pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the study, and do not outlive it however it ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
