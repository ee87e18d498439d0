"""Which executor a study gets."""

import multiprocessing
from contextlib import AbstractContextManager, closing
from pathlib import Path

import psutil
import torch

from veilcam.core.cache_folder import frames_folder
from veilcam.core.errors import InputError
from veilcam.nn import pick_device
from veilcam.study.executors._executor import Executor
from veilcam.study.executors._pool import PoolExecutor
from veilcam.study.executors._ray import ray_executor

_MOST_BY_DEFAULT = 8
_BYTES_EACH = 2.5e9


def choose_executor(
    workers: int | None, ray: str | None, *, artifacts: Path, light: bool
) -> AbstractContextManager[Executor]:
    """Return the executor that the user asked for, or else one that suits this machine.

    Args:
        workers: The number of processes. With 1, this process does everything.
        ray: The address of a Ray cluster.
        artifacts: The folder in which jobs leave their results.
        light: Whether the networks are so small that they gain little from more threads.
    """
    count, threads = count_workers(workers, ray, light=light)
    if ray is not None:
        return ray_executor(ray, [frames_folder(), artifacts], light)
    return closing(PoolExecutor(count, threads) if count > 1 else Executor())


def count_workers(workers: int | None, ray: str | None, *, light: bool) -> tuple[int, int]:
    """Return the processes that would do the jobs on this machine, and the threads of each."""
    if workers is not None and (not isinstance(workers, int) or workers < 1):
        raise InputError(f"workers is {workers!r}. Give a whole number from 1 on.")
    if workers and ray is not None:
        raise InputError("With --ray, the cluster decides the number of workers. Leave one out.")
    if ray is None and (count := workers or _default_workers(light)) > 1:
        return count, 1 if light else max(1, torch.get_num_threads() // count)
    return 1, torch.get_num_threads()


def _default_workers(light: bool) -> int:
    # A process of a `multiprocessing.Pool` may start no others.
    if not light or pick_device().type != "cpu" or multiprocessing.current_process().daemon:
        return 1
    room = int(psutil.virtual_memory().available / _BYTES_EACH)
    return min(torch.get_num_threads(), room, _MOST_BY_DEFAULT)
