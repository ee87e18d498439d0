"""Workers on this machine."""

import os
import signal
import threading
import time
from collections.abc import Iterable
from concurrent.futures import as_completed
from multiprocessing.queues import SimpleQueue

import torch
from loky import BrokenProcessPool, ProcessPoolExecutor
from loky.backend import get_context

from veilcam.core.errors import InputError
from veilcam.study.executors._workers import (
    KEEP_MEMORY,
    Environment,
    Finished,
    WorkerExecutor,
    run_job,
)

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
# A worker grows with its jobs, which loky would take for a leak: it restarts it, and warns.
_NO_LEAK = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


class PoolExecutor(WorkerExecutor):
    """Runs jobs in `count` processes, each with so many `threads`, and with the GPUs in turn."""

    def __init__(self, count: int, threads: int) -> None:
        super().__init__(Environment())
        self._count, self._threads = count, threads
        self._pool: ProcessPoolExecutor | None = None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = None

    def _finished(self, messages: Iterable[bytes], training: bool) -> Finished:
        # Unlike multiprocessing's, loky's processes do not run the caller's script again.
        pool = self._pool = self._pool or ProcessPoolExecutor(
            self._count,
            initializer=_start,
            initargs=(os.getpid(), _dealt_gpus(self._count)),
            env=KEEP_MEMORY | _NO_LEAK | dict.fromkeys(_THREAD_VARIABLES, str(self._threads)),
        )
        try:
            numbers = {
                pool.submit(run_job, message, self._threads): number
                for number, message in enumerate(messages)
            }
            for future in as_completed(numbers):
                yield numbers[future], future.result()
        except BrokenProcessPool as error:
            raise InputError(
                "A worker was killed, perhaps for want of memory. What was finished is kept: "
                "run the command again, with fewer --workers."
            ) from error


def _dealt_gpus(count: int) -> "SimpleQueue[str] | None":
    """Return a queue with the name of a GPU for each worker, if there are several GPUs."""
    if (found := torch.cuda.device_count()) < 2:
        return None
    listed = os.environ.get(_VISIBLE_GPUS)
    names = listed.split(",") if listed else list(map(str, range(found)))
    queue: SimpleQueue[str] = get_context().SimpleQueue()
    for worker in range(count):
        queue.put(names[worker % found].strip())
    return queue


def _start(parent: int, gpus: "SimpleQueue[str] | None") -> None:
    _follow(parent)
    if gpus:
        os.environ[_VISIBLE_GPUS] = gpus.get()  # CUDA reads it when it is first used


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the study, and do not outlive it however it ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
