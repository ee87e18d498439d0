"""One optic on one data set, as arrays: what the sensor records, and the keys that name it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import ClassVar

import numpy as np

from veilcam.core.keys import key
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track
from veilcam.core.shareable import shareable_spec
from veilcam.data import Dataset, Tier, cached, media_key
from veilcam.media import Frame
from veilcam.nn import Pipeline
from veilcam.optics import Optic, create_optic
from veilcam.tasks import StudyOptions
from veilcam.tasks.base.architectures import Sampling
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.costs import CacheEntry, frame_bytes, frame_count, frame_rate
from veilcam.tasks.base.edits import SceneEdit
from veilcam.tasks.base.footage import Footage, camera_for
from veilcam.tasks.base.scenes import Scenes, sensor_stage

_VALUES_PER_READ = 4_000_000


class Recorder:
    """Passes a data set's rows through an optic, as they are or after a `SceneEdit`."""

    # Why the task's rows cannot be changed before the optic. A first stage that reads the files
    # itself, and so ignores `Scenes.edit`, must give a reason.
    NOT_SEPARABLE: ClassVar[str | None] = None
    shape: Sampling
    options: StudyOptions
    is_measured = True  # False if it only trains, so that nothing is recorded for an audit

    def __init__(
        self,
        dataset: Dataset,
        spec: str,
        optic: Optic,
        options: StudyOptions,
        artifacts: ArtifactCache,
    ) -> None:
        self.rows, self.spec, self.options = dataset.rows, shareable_spec(spec), options
        self.dataset, self.optic = dataset, optic
        self.all_artifacts = artifacts  # the whole study's; `artifacts` is this setting's part
        self._set_up()

    def _set_up(self) -> None:
        """Check the data and options, and set `shape`. The constructor calls this last."""

    @property
    def pipeline(self) -> Pipeline:
        """The task's pipeline, of which only the fixed stages can be run."""
        return Pipeline([sensor_stage(self.shape, self.optic)])

    @property
    def sampling_key(self) -> object:
        """Changes with the size and number of the images that any optic is given."""
        shape = self.shape
        return shape.input_size, shape.working_size, shape.frames, shape.max_fps

    def recordings(self) -> list[Job]:
        """Jobs that fill the frame cache: one for each row, where the task keeps rows apart."""
        return self._recordings(self.optic, None)

    def recordings_through(self, optic: Optic) -> list[Job]:
        """Return the jobs that fill the frame cache with every row behind another optic."""
        return self._recordings(optic, None)

    @cached_property
    def frame_counts(self) -> list[int]:
        """How many frames of each row are decoded."""
        return [frame_count(self.dataset, row, self.shape.max_fps) for row in self.rows]

    @property
    def decoded_bytes(self) -> int:
        """The size of all rows in the frame cache, before any optic."""
        sizes = (frame_bytes(self.dataset, row, max(self.shape.working_size)) for row in self.rows)
        return sum(size * count for size, count in zip(sizes, self.frame_counts, strict=True))

    @property
    def sensor_size(self) -> tuple[int, int]:
        """The height and width of the sensor surface."""
        return self.shape.working_size

    def cache_entries(self) -> Iterator[CacheEntry]:
        """Yield what `recordings` leave in the frame cache. Nothing is decoded to find that out."""
        return iter(()) if self.NOT_SEPARABLE else self.entries_through(self.optic)

    def entries_through(self, optic: Optic) -> Iterator[CacheEntry]:
        for footage, frames in zip(self.footage_through(optic), self.frame_counts, strict=True):
            size = frame_bytes(self.dataset, footage.row, max(self.shape.working_size))
            yield from self._entries_of(footage, frames, size)

    def _entries_of(self, footage: Footage, frames: int, size: int) -> Iterator[CacheEntry]:
        fps = frame_rate(self.dataset, footage.row, self.shape.max_fps)
        return footage.sensor_entries(frames, size, fps)

    def _whole_entry(self, name: tuple[object, ...], optic: Optic) -> CacheEntry:
        """The entry of a sensor surface that `_cached` keeps in one piece."""
        values = len(self.rows) * self.shape.frames * 3 * int(np.prod(self.sensor_size))
        return CacheEntry(key(self.data_key, name), 2 * values * optic.imaging)

    def _recordings(self, optic: Optic, edit: SceneEdit | None) -> list[Job]:
        if not self.records_whole_clips:
            return [partial(self.sensor_through, optic, edit=edit)]
        return [footage.sensor_stills for footage in self.footage_through(optic, edit)]

    @property
    def records_whole_clips(self) -> bool:
        """Whether every frame of a clip passes the optic, so that there are `excerpts`."""
        return self.shape.frames > 1

    def footage_through(self, optic: Optic, edit: SceneEdit | None = None) -> list[Footage]:
        shape, seed, audited = self.shape, self.options.seed, self.is_measured
        return [Footage(row, optic, shape, seed, edit=edit, audited=audited) for row in self.rows]

    def excerpts(self, optic: Optic, edit: SceneEdit | None = None) -> Iterator[np.ndarray]:
        """Yield a stretch of each row, from the same simulation as `sensor_through`."""
        return (footage.excerpt() for footage in self.footage_through(optic, edit))

    def record_first(self, optic: Optic) -> None:
        """Pass the first row through `optic`, even if the cache holds it."""
        first = Scenes(self.rows[:1], [optic], self.options.seed, cached=False)
        self.pipeline.collect(first, "sensor")

    @cached_property
    def camera(self) -> Optic:
        """The optic as it acts on the first row's shrunk images."""
        return camera_for(self.rows[0], self.optic)

    @cached_property
    def hides_detail(self) -> bool:
        """Whether it does so for every row: a blur of a set width hides less of a wider frame."""
        files = {row.path: row for row in self.rows}
        cameras = (camera_for(row, self.optic) for row in files.values())
        distinct = {camera.spec: camera for camera in cameras}
        return all(camera.hides_detail for camera in distinct.values())

    @cached_property
    def data_key(self) -> str:
        """Changes with any cell of the table, and with the content of any recording."""
        files = {row.path: row for row in self.rows}  # many rows may share one large folder
        cells = [replace(row, line=0) for row in self.rows]
        return key([media_key(row) for row in files.values()], cells)

    @cached_property
    def artifacts(self) -> ArtifactCache:
        return self.all_artifacts.also(
            key(self.data_key, self.optic.key, self.options.seed, self._artifact_key()),
        )

    def _artifact_key(self) -> object:
        """Return whatever else the task's results depend on."""
        return self.shape

    def sensor_through(
        self, optic: Optic, noise: int = 0, edit: SceneEdit | None = None
    ) -> np.ndarray:
        """Images (rows, height, width, 3), or clips (rows, frames, height, width, 3).

        A single pixel has (patterns,) in place of each image.
        """
        return self._sensor([optic] * len(self.rows), self.options.seed + noise, edit)

    def _sensor(
        self, optics: Sequence[Optic], seed: int, edit: SceneEdit | None = None
    ) -> np.ndarray:
        """Return the sensor surface, with an optic for each row and `seed` for the noise."""
        return self._values("sensor", optics, seed, edit)

    def _values(
        self, name: str, optics: Sequence[Optic], seed: int, edit: SceneEdit | None = None
    ) -> np.ndarray:
        """Return a fixed stage's output for every row."""
        return to_memmap(row[None] for row in self._tap(name, optics, seed, edit))

    def _tap(
        self, name: str, optics: Sequence[Optic], seed: int, edit: SceneEdit | None = None
    ) -> Iterator[np.ndarray]:
        """Yield the output of a fixed stage for each row."""
        batches = Scenes(self.rows, optics, seed, edit=edit).batches(self.shape.rows_per_batch)
        yield from self.pipeline.tap(batches, name)

    def _cached(
        self, name: tuple[object, ...], doing: str, rows: Iterable[np.ndarray], count: int
    ) -> np.ndarray:
        """Rows of (frames, ...), which are made only if the frame cache lacks them."""

        def frames() -> Iterator[Frame]:
            made = chain.from_iterable(track(rows, f"{self.spec}: {doing}", count))
            return (Frame(index, frame) for index, frame in enumerate(made))

        clip = cached(key(self.data_key, name), frames, tier=Tier.RECORDINGS)
        step = max(1, _VALUES_PER_READ // int(np.prod(clip.shape)))
        pieces = (piece.pixels for piece in clip.pieces(step))
        return to_memmap(pieces).reshape(count, -1, *clip.shape)

    def through_some(self, optic: Optic, rows: np.ndarray) -> np.ndarray:
        """To save work, only the masked `rows` pass `optic`; the rest are the sensor's."""
        return self._sensor([optic if kept else self.optic for kept in rows], self.options.seed)

    @cached_property
    def clear_optic(self) -> Optic:
        return create_optic("clean", seed=self.options.seed)
