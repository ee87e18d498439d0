"""A study's finished artifacts, kept so that a killed study resumes where it was."""

import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save

from veilcam.audit import Arrays, Training
from veilcam.core.errors import InputError
from veilcam.core.files import staged
from veilcam.core.keys import code_key, key
from veilcam.core.work import CountedJob
from veilcam.tasks.base.model import Model
from veilcam.training import ALONE, ProcessGroup

Kind = TypeVar("Kind", bound=Model[Any])

# A job leaves files in the frame cache or the artifact cache, where they are found by name. So it
# can be run anywhere, and again, and the study comes out as if it had made them itself.
Job = Callable[[], object]

_TEXT = "text:"


@dataclass(frozen=True)
class ArtifactCache:
    """Artifacts are named by all that they depend on, so one is either right or not found.

    They hold weights, predictions and per-row successes: no frames, embeddings or attackers.
    """

    folder: Path
    depends_on: tuple[object, ...] = ()
    process_group: ProcessGroup = ALONE  # that trains the models
    borrowed: tuple[tuple[str, "ArtifactCache"], ...] = ()

    def also(self, *depends_on: object) -> "ArtifactCache":
        return replace(self, depends_on=(*self.depends_on, *depends_on))

    def borrowing(self, other: "ArtifactCache", *names: str) -> "ArtifactCache":
        """Artifacts whose name starts with one of `names` are kept in `other`."""
        return replace(self, borrowed=(*self.borrowed, *((name, other) for name in names)))

    def arrays(self, name: tuple[object, ...], job: Callable[[], Arrays]) -> Arrays:
        file = self._file(name)
        try:
            return dict(_decode(*item) for item in load(file.read_bytes()).items())
        except (FileNotFoundError, SafetensorError):
            arrays = job()
        with staged(file) as draft:
            draft.write_bytes(
                save(dict(_encode(*item) for item in arrays.items()), {"format": "1"})
            )
        return arrays

    def holds(self, name: tuple[object, ...]) -> bool:
        """Whether there are arrays, or a model, of this name."""
        return self._file(name).exists() or (self.folder / self._key(name)).exists()

    def jobs_for(self, trainings: Iterable[Training]) -> dict[Path, Job]:
        """Return a job for each training whose result is missing, by the file that it will make."""
        return {
            self._file(name): CountedJob("", partial(self.arrays, name, run), {"steps": steps})
            for name, steps, run in trainings
            if not self.holds(name)
        }

    def progress(self, name: tuple[object, ...]) -> Path:
        """Where a training run keeps what it needs to go on."""
        return self.folder / f"{self._key(name)}.progress.safetensors"

    def model(self, name: tuple[object, ...], kind: type[Kind], job: Callable[[], Kind]) -> Kind:
        folder = self.folder / self._key(name)
        try:
            return kind.load(folder)
        except InputError:
            model = job()
        if self.process_group.is_main_process:
            shutil.rmtree(folder, ignore_errors=True)  # a damaged one, which `save` would refuse
            model.save(folder)
        return model

    def _file(self, name: tuple[object, ...]) -> Path:
        other = next((cache for first, cache in self.borrowed if first == name[0]), None)
        return other._file(name) if other else self.folder / f"{self._key(name)}.safetensors"

    def _key(self, name: tuple[object, ...]) -> str:
        return key(self.depends_on, name, code_key())


def run_each(jobs: Iterable[Job]) -> None:
    for job in jobs:
        job()


def _encode(name: str, array: np.ndarray) -> tuple[str, np.ndarray]:
    if array.dtype.kind == "U":
        return _TEXT + name, np.frombuffer("\n".join(array).encode(), np.uint8)
    return name, np.ascontiguousarray(array)


def _decode(name: str, array: np.ndarray) -> tuple[str, np.ndarray]:
    if name.startswith(_TEXT):
        return name.removeprefix(_TEXT), np.array(array.tobytes().decode().split("\n"))
    return name, array
