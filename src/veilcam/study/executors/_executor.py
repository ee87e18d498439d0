"""A phase of a study's jobs, and the executor that runs them in this process."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from veilcam.core.meter import Meter
from veilcam.core.work import work_of
from veilcam.nn import pick_device
from veilcam.tasks.base.artifacts import Job


class Phase(NamedTuple):
    """Jobs that do not depend on one another. The next phase starts when all have ended.

    Attributes:
        title: For the progress bar.
        jobs: They are started in this order.
        kind: A "recording" job gets one core, and a "training" job may get several and a GPU.
            Both may run in another process, so they leave their results in a cache on disk.
            "ahead" jobs are like "training" ones, but only workers run them: they store what a
            later job would otherwise compute, so one process would gain nothing.
            "local" jobs run one by one in the study's own process, and may change its objects.
    """

    title: str
    jobs: Sequence[Job]
    kind: Literal["recording", "training", "ahead", "local"]

    def meter(self) -> Meter:
        return Meter(self.title, list(map(work_of, self.jobs)))


class Executor:
    """Runs every job in this process. Subclasses send jobs to workers."""

    @property
    def device(self) -> str:
        """The type of device on which models are trained."""
        return pick_device().type

    def run(self, phase: Phase) -> None:
        """Run the jobs, and raise the first error that one of them meets."""
        if phase.kind == "ahead" or not phase.jobs:
            return
        meter = phase.meter()
        with meter.shown():
            for number, job in enumerate(phase.jobs):
                with meter.running(number):
                    job()

    def close(self) -> None:
        """Stop idle workers. `run` starts them again if it needs them."""
