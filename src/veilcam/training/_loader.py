"""Load the next batches in other processes, while the device works on this one."""

import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import tee
from typing import Any, TypeVar

import cv2
import torch
from torch.utils.data import DataLoader, Dataset, get_worker_info

from veilcam.core.errors import InputError, InputWarning
from veilcam.nn import pick_device

Request = TypeVar("Request")
Loaded = TypeVar("Loaded")

WORKERS_VARIABLE = "VEILCAM_LOADER_WORKERS"
_MOST_BY_DEFAULT = 16


def loader_workers() -> int:
    """Return the number of loading processes. By default a model on the CPU keeps every core."""
    text = os.environ.get(WORKERS_VARIABLE, "")
    if text and not text.isdecimal():
        raise InputError(f"{WORKERS_VARIABLE} is {text!r}. Give a whole number, or 0 for none.")
    # Workers are forked, so that they need not import torch, nor run the user's script again.
    # A process of a `multiprocessing.Pool` may start no others.
    if sys.platform != "linux" or multiprocessing.current_process().daemon:
        return 0
    if text or pick_device().type == "cpu":
        return int(text or 0)
    cores = len(os.sched_getaffinity(0)) // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(max(cores - 1, 0), _MOST_BY_DEFAULT)


def prefetched(
    requests: Iterable[Request], load: Callable[[Request], Loaded]
) -> Generator[tuple[Request, Loaded], None, None]:
    """Yield each request in order, with what `load` makes of it. Closing this ends the workers.

    Args:
        requests: Small, and with every random choice already made, so that the result does not
            depend on the number of workers. They are read ahead.
        load: Returns CPU tensors, which may be nested. They arrive pinned if there is a GPU. If it
            raises `InputError` in a worker, this process calls it again.
    """
    workers, (ahead, behind) = loader_workers(), tee(requests)
    with _ready_to_fork():
        loader = DataLoader(
            _Loading(load),
            batch_size=None,
            sampler=ahead,
            collate_fn=lambda loaded: loaded,
            num_workers=workers,
            multiprocessing_context="fork" if workers else None,
            pin_memory=pick_device().type == "cuda",
            generator=torch.Generator(),  # or it would draw from the model's random numbers
        )
        batches = iter(loader)
    for request, loaded in zip(behind, batches, strict=True):
        yield request, load(request) if loaded is None else loaded


def in_loader_worker() -> bool:
    """Whether this is a worker of `prefetched`, which must not touch the GPU."""
    return get_worker_info() is not None


@dataclass
class _Loading(Dataset[Any]):
    load: Callable[[Any], Any]

    def __getitem__(self, request: Any) -> Any:
        try:
            return self.load(request)
        except InputError:
            if in_loader_worker():  # torch would bury the message in a traceback
                return None
            raise


@contextmanager
def _ready_to_fork() -> Iterator[None]:
    """Workers inherit these settings: no thread pool, and no repeat of a recording's warnings."""
    threads = cv2.getNumThreads()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        warnings.filterwarnings("ignore", "This DataLoader will create|.*use of fork")
        cv2.setNumThreads(1)
        try:
            yield
        finally:
            cv2.setNumThreads(threads)
