"""What a study is, and the driver that `study`, `train`, `harden` and `table` all use."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Generic, TypeVar

from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import Notice, noting_warnings
from veilcam.core.meter import never_silent
from veilcam.data import raise_cache_limit
from veilcam.outputs import Output
from veilcam.study._disk import arrays_need, check_disk, frames_limit, frames_need, output_need
from veilcam.study._output import locked
from veilcam.study.executors._choice import choose_executor, count_workers
from veilcam.study.executors._executor import Phase
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.sensing import Sensing

Result = TypeVar("Result")


class Study(ABC, Generic[Result]):
    """A list of jobs, and what is made of their results.

    Making one checks the input and the output's folder, and does no long work.

    Attributes:
        artifacts: Where jobs leave their results, and where a repeated command finds them.
        output: The folder that `write` fills.
        light: Whether every network is so small that a process for each core suits it best.
        experiments: Those whose rows it records, from which its need for disk is counted.
        audits: Whether it attacks their surfaces.
    """

    artifacts: ArtifactCache
    output: Output
    light = False
    experiments: Sequence[Sensing] = ()
    audits = True

    def make_room(self, workers: int) -> None:
        """Size the frame cache. Raise if it, the audit's arrays or the output will not fit."""
        limit = frames_limit(self.experiments, workers)
        arrays = [arrays_need(self.experiments, workers)] * self.audits
        frames = frames_need(self.experiments, limit, None if self.audits else ())
        check_disk([frames, *arrays, output_need(self.output.root)])
        raise_cache_limit(limit)

    def claim(self) -> AbstractContextManager[object]:
        """Keep other runs out while the jobs run and the output is written."""
        return locked(self.artifacts.folder)

    @abstractmethod
    def phases(self) -> Iterator[Phase]:
        """Yield the jobs. The code after a `yield` may use what that phase has made."""

    @abstractmethod
    def conclude(self, notices: Sequence[Notice], device: str) -> Result:
        """Return the result, given the warnings so far and the device that trained the models."""

    @abstractmethod
    def write(self, result: Result, draft: Path, notices: Sequence[Notice]) -> None:
        """Fill `draft`, which then becomes the output all at once."""

    def finish(self, notices: Sequence[Notice], device: str) -> Result:
        """Conclude, and write the output."""
        result = self.conclude(notices, device)
        with self.output.writing() as draft:
            self.write(result, draft, notices)
        return result


@temporary_frames()
def execute(plan: Callable[[], Study[Result]], workers: int | None, ray: str | None) -> Result:
    """Plan a study, claim its output, run each of its jobs once, and write the result.

    Args:
        plan: Makes the study. It is called here so that its warnings reach the result too.
        workers: The number of processes, or None to choose it.
        ray: The address of a Ray cluster to use in their place.
    """
    with noting_warnings() as notices, never_silent("Working"):
        study = plan()
        study.make_room(count_workers(workers, ray, light=study.light)[0])
        artifacts = study.artifacts.folder
        with study.claim():
            with choose_executor(workers, ray, artifacts=artifacts, light=study.light) as executor:
                for phase in study.phases():
                    executor.run(phase)
            return study.finish(notices, executor.device)
