"""Jobs, and what all workers do around one."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import cv2
import torch

from veilcam.core.cache_folder import CACHE_VARIABLE, frames_folder
from veilcam.core.errors import InputError, InputWarning, Notice, noting_warnings
from veilcam.core.progress import console, track
from veilcam.core.registry import REGISTERED
from veilcam.nn import pick_device
from veilcam.tasks.base.artifacts import Job

# Without these, glibc hands each large tensor back to the system, and faults it in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


class Outcome(NamedTuple):
    warnings: list[Notice]
    error: InputError | OSError | None


Finished = Generator[tuple[int, Outcome], None, None]


@dataclass(frozen=True)
class Surroundings:
    """What a job takes for granted of the process that planned it."""

    registered: dict[str, dict[str, Any]] = field(default_factory=lambda: dict(REGISTERED))
    folder: Path = field(default_factory=Path.cwd)
    cache: Path = field(default_factory=lambda: frames_folder().parent.absolute())

    def enter(self) -> None:
        os.chdir(self.folder)
        os.environ[CACHE_VARIABLE] = str(self.cache)
        REGISTERED.update(self.registered)


class Workers(ABC):
    def __init__(self, surroundings: Surroundings) -> None:
        self._surroundings = surroundings

    @property
    def device(self) -> str:
        return pick_device().type

    def run(self, jobs: Sequence[Job], description: str, *, training: bool = False) -> None:
        """Start the jobs in their order, and raise the first error that one of them meets."""
        if not jobs:
            return
        said: dict[int, list[Notice]] = {}
        with closing(self._finished(map(self._packed, jobs), training)) as finished:
            for number, outcome in track(finished, description, len(jobs)):
                if outcome.error:
                    raise outcome.error
                said[number] = outcome.warnings
        for notice in dict.fromkeys(one for number in sorted(said) for one in said[number]):
            notice.issue()

    @abstractmethod
    def _finished(self, packed: Iterable[bytes], training: bool) -> Finished:
        """Have each one `perform`ed, and give their numbers as they end. Closing drops the rest."""

    def _packed(self, job: Job) -> bytes:
        try:
            return bytes(cloudpickle.dumps((self._surroundings, cloudpickle.dumps(job))))
        except Exception as error:  # whatever a user's own model or optic raises
            raise InputError(
                f"The model or optic cannot be sent to another process ({error}). "
                "Install it as a plugin, or use --workers 1."
            ) from error


def perform(packed: bytes, threads: int) -> Outcome:
    """In a worker. Errors that are meant for the user travel back as values."""
    console.quiet = True
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    with noting_warnings() as said, warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        try:
            surroundings, job = cloudpickle.loads(packed)
            surroundings.enter()  # first, since another version may not even unpack the job
            cloudpickle.loads(job)()
        except (InputError, OSError) as error:
            return Outcome(said, error)
        except ImportError as error:
            fix = "Install the same packages for every worker, or use --workers 1."
            return Outcome(said, InputError(f"A worker lacks a module ({error}). {fix}"))
    return Outcome(said, None)
