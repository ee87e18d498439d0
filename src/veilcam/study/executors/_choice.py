"""Which workers a study gets."""

import multiprocessing
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil
import torch

from veilcam.core.cache_folder import frames_folder
from veilcam.core.errors import InputError
from veilcam.nn import pick_device
from veilcam.study.executors._jobs import Surroundings, Workers
from veilcam.study.executors._local import local_workers
from veilcam.study.executors._ray import ray_workers

_MOST_BY_DEFAULT = 8
_BYTES_EACH = 2.5e9


@contextmanager
def workers_for(
    count: int | None, ray: str | None, *, work: Path, light: bool
) -> Iterator[Workers | None]:
    """None if this process is to do everything. `light` work gains little from more threads."""
    if count is not None and (not isinstance(count, int) or count < 1):
        raise InputError(f"workers is {count!r}. Give a whole number from 1 on.")
    if count and ray is not None:
        raise InputError("With --ray, the cluster decides the number of workers. Leave one out.")
    if ray is not None:
        with ray_workers(Surroundings(), ray, [frames_folder(), work], light) as workers:
            yield workers
    elif (count := count or _suitable(light)) > 1:
        threads = 1 if light else max(1, torch.get_num_threads() // count)
        with local_workers(Surroundings(), count, threads) as workers:
            yield workers
    else:
        yield None


def _suitable(light: bool) -> int:
    # A process of a `multiprocessing.Pool` may start no others.
    if not light or pick_device().type != "cpu" or multiprocessing.current_process().daemon:
        return 1
    room = int(psutil.virtual_memory().available / _BYTES_EACH)
    return min(torch.get_num_threads(), room, _MOST_BY_DEFAULT)
