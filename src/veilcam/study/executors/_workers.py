"""Sending a job to another process, and running it there as it would run here."""

import os
import warnings
from abc import ABC, abstractmethod
from collections import UserDict
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import cv2
import torch

from veilcam.core.cache_folder import CACHE_VARIABLE, frames_folder
from veilcam.core.errors import InputError, InputWarning, Notice, noting_warnings
from veilcam.core.progress import console
from veilcam.core.registry import REGISTERED
from veilcam.study.executors._executor import Executor, Phase
from veilcam.study.executors._reports import end_report, read_reports, reporting_to, reports_folder

# Without these, glibc hands each large tensor back to the system, and faults it in again.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}


class Outcome(NamedTuple):
    warnings: list[Notice]
    error: InputError | OSError | None


Finished = Generator[tuple[int, Outcome], None, None]


class _Pickled:
    """An object on its way to a worker. If it cannot be pickled, only its users fail."""

    def __init__(self, content: object, name: str) -> None:
        self._pickled, self._fault = b"", ""
        try:
            self._pickled = cloudpickle.dumps(content)
        except Exception as error:  # whatever a user's own class raises
            self._fault = (
                f"{name} cannot be sent to another process ({error}). "
                "Install it as a plugin, or use --workers 1."
            )

    def load(self) -> Any:
        if self._fault:
            raise InputError(self._fault)
        return cloudpickle.loads(self._pickled)


class _Registrations(UserDict[str, Any]):
    """A worker's copy of one registry's run-time items, each unpickled when it is looked up."""

    def __getitem__(self, name: str) -> Any:
        if isinstance(self.data[name], _Pickled):
            self.data[name] = self.data[name].load()
        return self.data[name]


def _pickled_registrations() -> dict[str, dict[str, _Pickled]]:
    return {
        group: {name: _Pickled(item, repr(name)) for name, item in items.items()}
        for group, items in REGISTERED.items()
    }


@dataclass(frozen=True)
class Environment:
    """What a job takes for granted of the process that planned it."""

    registered: Mapping[str, Mapping[str, _Pickled]] = field(default_factory=_pickled_registrations)
    folder: Path = field(default_factory=Path.cwd)
    cache: Path = field(default_factory=lambda: frames_folder().parent.absolute())

    def enter(self) -> None:
        os.chdir(self.folder)
        os.environ[CACHE_VARIABLE] = str(self.cache)
        copies: dict[str, Any] = {
            group: _Registrations(items) for group, items in self.registered.items()
        }
        REGISTERED.update(copies)


class WorkerExecutor(Executor, ABC):
    """Sends jobs to other processes, and repeats their warnings in the order of the jobs."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment

    def run(self, phase: Phase) -> None:
        if phase.kind == "local":
            self.close()  # which leaves their memory to this process
            super().run(phase)
        elif phase.jobs:
            with reports_folder() as reports:
                self._dispatch(phase, reports)

    def _dispatch(self, phase: Phase, reports: Path) -> None:
        jobs = (_Pickled(job, "The model, optic or attacker") for job in phase.jobs)
        messages = (
            cloudpickle.dumps((self._environment, job, reports / str(number)))
            for number, job in enumerate(jobs)
        )
        notices: list[list[Notice]] = [[] for _ in phase.jobs]
        meter = phase.meter()
        with (
            meter.shown(partial(read_reports, reports, meter)),
            closing(self._finished(messages, phase.kind != "recording")) as finished,
        ):
            for number, outcome in finished:
                if outcome.error:
                    raise outcome.error
                notices[number] = outcome.warnings
                end_report(reports / str(number), meter)
        for notice in dict.fromkeys(chain(*notices)):
            notice.issue()

    @abstractmethod
    def _finished(self, messages: Iterable[bytes], training: bool) -> Finished:
        """Have workers call `run_job`, and yield the jobs' numbers and outcomes as they end.

        Closing the generator abandons the rest.
        """


def run_job(message: bytes, threads: int) -> Outcome:
    """Run one job in a worker. Errors that are meant for the user travel back as values."""
    console.quiet = True
    torch.set_num_threads(threads)
    cv2.setNumThreads(threads)
    with noting_warnings() as notices, warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        try:
            environment, job, report = cloudpickle.loads(message)
            environment.enter()  # first, since another version may not even unpickle the job
            with reporting_to(report):
                job.load()()
        except (InputError, OSError) as error:
            return Outcome(notices, error)
        except ImportError as error:
            fix = "Install the same packages for every worker, or use --workers 1."
            return Outcome(notices, InputError(f"A worker lacks a module ({error}). {fix}"))
    return Outcome(notices, None)
