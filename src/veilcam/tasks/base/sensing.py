"""One optic on one data set, as far as the sensor. Every task starts here."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, ClassVar, NamedTuple

import numpy as np

from veilcam.audit import Arrays, Attacker, Audit, Inputs, Load, Surface, Variant, numbered
from veilcam.core.keys import key
from veilcam.core.memmap import to_memmap
from veilcam.core.progress import track
from veilcam.core.shareable import shareable_spec
from veilcam.data import Dataset, cached, media_key
from veilcam.formats import Estimate, Preview
from veilcam.media import Frame
from veilcam.nn import Pipeline
from veilcam.optics import Optic, create_optic
from veilcam.synth.examples import example_room
from veilcam.tasks import StudyOptions
from veilcam.tasks.base.architectures import Sampling
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.footage import camera_for
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.previews import OF_DATA, OF_SCENE, preview, row_preview, stacked
from veilcam.tasks.base.scenes import Scenes, sensor_stage
from veilcam.tasks.base.splits import Split

_RESIMULATIONS = 3
_VALUES_PER_READ = 4_000_000

# The accuracy of a setting's models on the masked rows through another optic, if a task has one.
Accuracy = Callable[[Optic, np.ndarray], Estimate | None]


class Measurement(NamedTuple):
    """The model of one setting, with its utility; and all that the audit needs to attack it."""

    model: Model[Any] | None
    surfaces: list[Surface]
    artifacts: ArtifactCache
    accuracy: Accuracy = lambda *_: None


class Sensing:
    """A pipeline with only the optic, on one data set. `Experiment` adds a model.

    Making one only checks its settings. The long work happens on demand, and once.
    """

    COLUMNS: ClassVar[tuple[str, ...]] = ()  # those that every row must fill
    DISTRIBUTED: ClassVar[bool] = False  # whether several processes can train one model together
    FITTED_OPTIC: ClassVar[bool] = False  # whether the optic was designed on the user's frames
    shape: Sampling
    options: StudyOptions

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

    def split(self) -> Split | None:
        """Return the folds on which utility is measured, if there is a model to test."""
        return None

    def measure(self, split: Split | None, audit: Audit) -> Measurement:
        """Train and test any models, unless the jobs have done so already."""
        return Measurement(None, [self.sensor_surface()], self.audit_artifacts(audit))

    @property
    def light(self) -> bool:
        """Whether its networks are so small that a process for each core suits them best."""
        return False

    @property
    def sampling_key(self) -> object:
        """Changes with the size and number of the images that any optic is given."""
        shape = self.shape
        return shape.input_size, shape.working_size, shape.frames, shape.max_fps

    @property
    def gallery_sizes(self) -> Sequence[int]:
        """The numbers of people in the galleries that a study is to search."""
        return ()

    def extra_attackers(self) -> Mapping[str, Attacker]:
        """Return the attackers that the task's options add to the audit's own."""
        return {}

    def method_details(self) -> dict[str, Any]:
        """Return the fields of the results' `Method` that describe the task's model."""
        return {}

    def recordings(self) -> list[Job]:
        """Jobs that fill the frame cache: one for each row, where the task keeps rows apart."""
        return [partial(self.sensor_through, self.optic)]

    def training_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        """Return a job for each model. A fold's job also tests it and attacks its surfaces."""
        return []

    def attack_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        """Return the jobs that need no trained model."""
        surfaces = [self.sensor_surface()]
        return [
            partial(audit.run_part, surfaces, ["sensor"], 0, self.audit_artifacts(audit).arrays)
        ]

    def audit_artifacts(self, audit: Audit) -> ArtifactCache:
        return self.artifacts.also(audit.key)

    def record_first(self, optic: Optic) -> None:
        """Pass the first row through `optic`, even if the cache holds it."""
        first = Scenes(self.rows[:1], [optic], self.options.seed, cached=False)
        self.pipeline.collect(first, "sensor")

    def _restored(self) -> Load | None:
        """The sensor surface with the optic undone, where the task's own pipeline does that."""
        return None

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

    def sensor_through(self, optic: Optic, noise: int = 0) -> np.ndarray:
        """Images (rows, height, width, 3), or clips (rows, frames, height, width, 3).

        A single pixel has (patterns,) in place of each image.
        """
        return self._sensor([optic] * len(self.rows), self.options.seed + noise)

    def _sensor(self, optics: Sequence[Optic], seed: int) -> np.ndarray:
        """Return the sensor surface, with an optic for each row and `seed` for the noise."""
        return to_memmap(row[None] for row in self._tap("sensor", optics, seed))

    def _tap(self, name: str, optics: Sequence[Optic], seed: int) -> Iterator[np.ndarray]:
        """Yield the output of a fixed stage for each row."""
        batches = Scenes(self.rows, optics, seed).batches(self.shape.rows_per_batch)
        yield from self.pipeline.tap(batches, name)

    def _cached(
        self, name: tuple[object, ...], doing: str, rows: Iterable[np.ndarray], count: int
    ) -> np.ndarray:
        """Rows of (frames, ...), which are made only if the frame cache lacks them."""

        def frames() -> Iterator[Frame]:
            made = chain.from_iterable(track(rows, f"{self.spec}: {doing}", count))
            return (Frame(index, frame) for index, frame in enumerate(made))

        clip = cached(key(self.data_key, name), frames)
        step = max(1, _VALUES_PER_READ // int(np.prod(clip.shape)))
        pieces = (
            clip.read(first, first + step).pixels for first in range(0, len(clip.times), step)
        )
        return to_memmap(pieces).reshape(count, -1, *clip.shape)

    def through_some(self, optic: Optic, rows: np.ndarray) -> np.ndarray:
        """To save work, only the masked `rows` pass `optic`; the rest are the sensor's."""
        return self._sensor([optic if kept else self.optic for kept in rows], self.options.seed)

    @cached_property
    def clear_optic(self) -> Optic:
        return create_optic("clean", seed=self.options.seed)

    def scene(self) -> Sequence[Frame]:
        """What the report shows in place of the user's frames: rendered, at their size."""
        return example_room(*self.shape.working_size, moving=self.shape.frames > 1)

    def scene_through(self, optic: Optic) -> Iterator[Frame]:
        camera = camera_for(self.rows[0], optic)
        return camera.record(self.scene(), seed=self.options.seed, clip="scene")

    def scene_previews(self) -> dict[str, Preview]:
        """The scene at each surface that was not fitted to the user's frames."""
        return {
            "scene": preview(stacked(self.scene()), "Built in and rendered, not your data."),
            "sensor": preview(stacked(self.scene_through(self.optic)), OF_SCENE),
        }

    def row_previews(self, model: Model[Any] | None, row: int) -> dict[str, Preview]:
        """Return one of the user's rows at every surface, for `show_clear`."""
        pipeline = (model or self).pipeline
        scenes = Scenes([self.rows[row]], [self.optic], self.options.seed)
        batch = pipeline.collect(scenes, *pipeline.surfaces)
        surfaces = {name: values[0] for name, values in batch.items()}
        shown = {name: row_preview(values) for name, values in surfaces.items()}
        if not self.optic.imaging:
            shown["sensor"] = preview(surfaces["sensor"], OF_DATA)
        return shown | self._own_previews(model, row, surfaces)

    def _own_previews(self, model: Any, row: int, surfaces: Arrays) -> dict[str, Preview]:
        """Return the previews of a row for which the task has better ones than the default."""
        return {}

    @cached_property
    def inputs(self) -> Inputs:
        """What decoders try to rebuild: the clear frames or, lacking those, the sensor's own."""
        source = self.optic if self.optic.captured else self.clear_optic
        return Inputs(partial(self.sensor_through, source))

    def sensor_surface(self) -> Surface:
        own = [partial(self.sensor_through, self.optic)]
        inputs = None if self.optic.captured else self.inputs
        if not self.optic.simulated:
            return Surface("sensor", own, inputs=inputs)
        groups = numbered(row.group for row in self.rows).tolist()
        keys = [self.optic.rekeyed(1 + group) for group in range(max(groups) + 1)]
        changing = partial(self._sensor, [keys[group] for group in groups], self.options.seed)
        variants: dict[str, Variant] = {
            "unknown key: enrolled on others": (changing, None),
            "a new key for every group": (changing, changing),
        }
        for noise in range(1, 1 + _RESIMULATIONS):
            again = partial(self.sensor_through, self.optic, noise)
            variants[f"same key, simulated again ({noise})"] = (again, again)
        has_clear = self.optic.imaging and not self.optic.captured
        clear = partial(self.sensor_through, self.clear_optic) if has_clear else None
        return Surface(
            "sensor",
            own,
            clear=clear,
            restored=self._restored(),
            variants=variants,
            two_keys=(partial(self.sensor_through, keys[0]), None),
            inputs=inputs,
        )
