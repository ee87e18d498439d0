"""The input of every pipeline, and its first stage: scenes pass an optic and reach the sensor."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from veilcam.data import Row
from veilcam.media import Frame, read_frames
from veilcam.nn import Stage
from veilcam.optics import Optic, read_readings
from veilcam.tasks.base.architectures import Sampling
from veilcam.tasks.base.edits import SceneEdit
from veilcam.tasks.base.footage import Footage, stacked_at, to_input


@dataclass(frozen=True)
class Scenes:
    """Rows of a data set, each with the optic that it is to pass."""

    rows: Sequence[Row]
    optics: Sequence[Optic]
    seed: int  # of the sensor's noise
    cached: bool = True  # whether their frames may be kept in the frame cache
    edit: SceneEdit | None = None  # changes them before the optic, for a control

    @classmethod
    def of_file(cls, file: Path, optic: Optic, seed: int) -> Self:
        """Return one whole recording, of which nothing is to be cached."""
        return cls([Row(line=1, path=file, group=str(file))], [optic], seed, cached=False)

    def __iter__(self) -> Iterator[tuple[Row, Optic]]:
        return zip(self.rows, self.optics, strict=True)

    def batches(self, size: int) -> list[Self]:
        parts = (slice(first, first + size) for first in range(0, len(self.rows), size))
        return [replace(self, rows=self.rows[part], optics=self.optics[part]) for part in parts]


def sensor_stage(sampling: Sampling, optic: Optic) -> Stage:
    """Return the usual first stage, for a system that is built for `optic`.

    It maps `Scenes` to sRGB frames in 0..1: (rows, frames, height, width, 3), without the axis of
    frames if `sampling` has only one. A single pixel has (patterns,) in place of each frame.
    """

    def record(scenes: Scenes) -> np.ndarray:
        batch = footage_of(scenes, sampling, optic)
        if scenes.cached and sampling.frames == 1 and not optic.imaging:
            batch = _recorded_together(batch)
        clips = np.stack([footage.sensor_stills() for footage in batch])
        return clips[:, 0] if sampling.frames == 1 else clips

    return Stage("sensor", None, record)


def footage_of(scenes: Scenes, sampling: Sampling, built_for: Optic) -> list[Footage]:
    """Return each row as its camera records it. Nothing is read until it is asked for."""
    if scenes.cached:
        seed, edit = scenes.seed, scenes.edit
        return [Footage(row, optic, sampling, seed, edit=edit) for row, optic in scenes]
    return [_Uncached(row, optic, sampling, scenes.seed, built_for) for row, optic in scenes]


@dataclass(frozen=True)
class _Uncached(Footage):
    """Footage that is read as a stream, in constant memory, each time that it is needed."""

    built_for: Optic

    @property
    def input(self) -> Iterator[Frame]:  # type: ignore[override]
        return to_input(self.record(), self.sampling, self.built_for, [])

    def sensor_stills(self) -> np.ndarray:
        return stacked_at(self._stills(self.record()), self.sampling.working_size)

    def record(self) -> Iterator[Frame]:
        if self._holds_readings:
            return self._read()
        return self.camera.record(self._read(), seed=self.seed, clip=self.name)

    @property
    def _holds_readings(self) -> bool:
        """Whether the file comes from a real single pixel, and so holds no images."""
        as_captured = all(element.name == "captured" for element in self.optic.elements)
        return as_captured and not self.built_for.imaging

    def _read(self) -> Iterator[Frame]:
        row, side, fps = self.row, max(self.sampling.working_size), self.sampling.max_fps
        assert row.path is not None
        if self._holds_readings:
            return read_readings(row.path, self.built_for)
        return read_frames(row.path, start=row.start, end=row.end, longest_side=side, max_fps=fps)

    @cached_property
    def _times(self) -> np.ndarray:
        return np.array([frame.time for frame in self._read()])


def _recorded_together(batch: Sequence[Footage]) -> list[Footage]:
    """Return stills of which the first that the cache lacks is recorded with all after it.

    A single pixel measures many images at once in little more time than one.
    """
    recorded: dict[int, Frame] = {}
    return [
        _Still(
            still.row,
            still.optic,
            still.sampling,
            still.seed,
            place,
            batch,
            recorded,
            edit=still.edit,
        )
        for place, still in enumerate(batch)
    ]


@dataclass(frozen=True)
class _Still(Footage):
    place: int
    batch: Sequence[Footage]
    recorded: dict[int, Frame]  # by place in the batch

    def record(self) -> Iterator[Frame]:
        if self.place not in self.recorded:
            later = enumerate(self.batch[self.place :], self.place)
            alike = {place: still for place, still in later if still.camera.key == self.camera.key}
            named = [(still.name, next(iter(still.scene))) for still in alike.values()]
            frames = self.camera.record_stills(named, seed=self.seed)
            self.recorded.update(zip(alike, frames, strict=True))
        yield self.recorded[self.place]
