"""One optic on one data set, as far as the sensor. Every task starts here."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from veilcam.attacks import FacePlan
from veilcam.audit import (
    BY_KEY,
    BY_VALUES,
    Arrays,
    Attacker,
    Audit,
    ControlName,
    ImageControl,
    Inputs,
    Load,
    Surface,
    Tally,
    Variant,
    Views,
    attack_work,
    example_views,
    numbered,
    surface_work,
)
from veilcam.core.keys import key
from veilcam.core.work import CountedJob, Work
from veilcam.formats import Estimate, Preview
from veilcam.media import Frame
from veilcam.optics import Optic
from veilcam.synth.examples import example_room
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.costs import RehearsedModel, rehearsal_rows
from veilcam.tasks.base.edits import (
    BEHIND_REAL_OPTICS,
    SceneEdit,
    edited_controls,
    not_separated,
    plan_edits,
    separation_jobs,
)
from veilcam.tasks.base.faces import doubting_shrunk_faces, faces_in, with_sharp_undo
from veilcam.tasks.base.footage import camera_for
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.previews import OF_DATA, OF_SCENE, preview, row_preview, stacked
from veilcam.tasks.base.recorder import Recorder
from veilcam.tasks.base.scenes import Scenes
from veilcam.tasks.base.splits import Split
from veilcam.tasks.base.undoing import linear_undo

_RESIMULATIONS = 3
_USUAL_SIDE, _USUAL_WIDTH = 48, 256  # of an image and of a vector, where attacks are counted

# The accuracy of a setting's models on the masked rows through another optic, if a task has one.
Accuracy = Callable[[Optic, np.ndarray], Estimate | None]
# Makes a surface from the rows behind an optic, perhaps after an edit.
Build = Callable[[Optic, SceneEdit | None], Surface]


class Measurement(NamedTuple):
    """The model of one setting, with its utility; and all that the audit needs to attack it."""

    model: Model[Any] | None
    surfaces: list[Surface]
    artifacts: ArtifactCache
    accuracy: Accuracy = lambda *_: None


class Sensing(Recorder):
    """A pipeline with only the optic, on one data set. `Experiment` adds a model.

    Making one only checks its settings. The long work happens on demand, and once.
    """

    COLUMNS: ClassVar[tuple[str, ...]] = ()  # those that every row must fill
    DISTRIBUTED: ClassVar[bool] = False  # whether several processes can train one model together
    FITTED_OPTIC: ClassVar[bool] = False  # whether the optic was designed on the user's frames
    IMAGE_SURFACES: ClassVar[tuple[str, ...]] = ()  # after the sensor; they get the controls
    REHEARSED_STILLS: ClassVar[int] = 8  # the rows on which a dry run times it; of clips, two
    # A few rows of each surface, which a dry run sets to count the attacks more exactly.
    examples: Mapping[str, np.ndarray] = MappingProxyType({})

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
    def gallery_sizes(self) -> Sequence[int]:
        """The numbers of people in the galleries that a study is to search."""
        return ()

    def extra_attackers(self) -> Mapping[str, Attacker]:
        """Return the attackers that the task's options add to the audit's own."""
        return {}

    def method_details(self) -> dict[str, Any]:
        """Return the fields of the results' `Method` that describe the task's model."""
        return {}

    def training_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        """Return a job for each model. A fold's job also tests it and attacks its surfaces."""
        return []

    def attack_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        """Return the jobs that need no trained model."""
        surface, artifacts = self.sensor_surface(), self.audit_artifacts(audit)
        job = partial(audit.run_part, [surface], ["sensor"], 0, artifacts.arrays)
        return [CountedJob("attack sensor", job, self._attack_work(audit, artifacts, surface, 0))]

    def _attack_work(
        self, audit: Audit, artifacts: ArtifactCache, surface: Surface, version: int
    ) -> Work:
        def is_done(name: tuple[object, ...]) -> bool:
            return artifacts.holds(audit.name_of(surface, version, *name))

        return surface_work(audit, self.example_views(surface), is_done)

    def example_views(self, surface: Surface, *, as_image: bool = False) -> Views:
        """Return views like those of `surface`, from which its attacks can be counted."""
        if as_image:
            return example_views(self.with_faces(surface), self._example_images)
        example = self.examples.get(surface.name)
        return example_views(surface, self._example(surface.name) if example is None else example)

    def control_views(self, surface: Surface, *, is_clear: bool) -> Views:
        """Return views like those of a control. With no optic, readings give way to images."""
        if is_clear and surface.name == "sensor" and not self.optic.imaging:
            return self.example_views(Surface(surface.name, []), as_image=True)
        return self.example_views(surface)

    def _example(self, name: str) -> np.ndarray:
        if name in self.IMAGE_SURFACES or (name == "sensor" and self.optic.imaging):
            return self._example_images
        return np.full((2, _USUAL_WIDTH), 0.5, np.float32)

    @property
    def _example_images(self) -> np.ndarray:
        return np.full((2, self.shape.frames, _USUAL_SIDE, _USUAL_SIDE, 3), 0.5, np.float32)

    def on_a_few_rows(self, artifacts: ArtifactCache) -> Self:
        """Return the same experiment on a few short rows, for a dry run to time."""
        count = self.REHEARSED_STILLS if max(self.frame_counts) == 1 else 2
        few = rehearsal_rows(self.dataset, self.frame_counts, count)
        small = object.__new__(type(self))
        small.faces = self.faces  # which a few rows would not show alike
        Recorder.__init__(small, few, self.spec, self.optic, self.options, artifacts)
        small.shape = self.shape
        return small

    def rehearse_model(self, whole: Self, seed: int) -> RehearsedModel | None:
        """Inside `rehearsing`, train and run a throw-away model like those of `whole`."""
        return None

    def image_surfaces(self, outputs: Arrays) -> list[Surface]:
        """Return the sensor and `IMAGE_SURFACES`, given one model's outputs."""
        surfaces = [self.sensor_surface()]
        if not (self.optic.imaging or self.optic.captured):  # its control `clear` is no readings
            surfaces.append(self._sensor_images(self.clear_optic, None))
        return surfaces

    def best_utility(self, split: Split) -> Tally | None:
        """Return the utility of a model that is always right, if the metric is an accuracy."""
        return None

    def utility_baseline(self, split: Split) -> float:
        """Return the accuracy of always giving the same answer, or 0 if only the study can tell."""
        return 0.0

    def audit_artifacts(self, audit: Audit) -> ArtifactCache:
        own, shared = self.artifacts.also(audit.key), self.all_artifacts
        return own.borrowing(shared.also(audit.key), BY_KEY).borrowing(shared, BY_VALUES)

    def separations(self) -> Sequence[Job]:
        """Return the jobs that separate people from backgrounds. Any optic's are the same."""
        return separation_jobs(self.rows, self.shape) if self.separable else []

    def control_recordings(self) -> dict[str, list[Job]]:
        """Return the jobs that record each control, by a key that settings share where they can."""
        edited = [(self.optic, edit) for edit in self._edits.values() if edit.places]
        sources = [*edited, *[(self.clear_optic, None)] * (not self.optic.captured)]
        return {
            self._surface_key("sensor", *source): self._recordings(*source) for source in sources
        }

    def control_jobs(self, split: Split | None, audit: Audit) -> dict[str | None, Job]:
        """Return a job for each attack on a control, by such a key."""
        controls = audit.image_controls(self.audit_artifacts(audit).arrays)
        if not controls:
            return {}
        jobs = controls.jobs(self.surfaces_to_control(split))
        sensor, clear = self.sensor_surface(), self._surface_key("sensor", self.clear_optic, None)

        def work(name: str | None) -> Work:
            if self.audit_artifacts(audit).holds((BY_KEY, name)):
                return {}
            views = self.control_views(sensor, is_clear=name == clear)
            return attack_work(views, controls.problem, audit.attackers)

        return {name: CountedJob("attack a control", job, work(name)) for name, job in jobs.items()}

    def surfaces_to_control(self, split: Split | None) -> list[Surface]:
        return [self.sensor_surface()]

    def _restored(self) -> Load | None:
        """The sensor surface with the optic undone, where the task's own pipeline does that."""
        return None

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

    @cached_property
    def faces(self) -> FacePlan:
        """What the audit does about faces, given the recordings at their own resolution."""
        readings = self.optic.captured and not self.optic.imaging
        return FacePlan() if readings else faces_in(self.rows, self.data_key, self.options)

    def with_faces(self, surface: Surface) -> Surface:
        """Return a surface of images or readings, open to the face attackers or with a doubt."""
        plan = self.faces
        if plan.embedder and not self.hides_detail:
            plan = doubting_shrunk_faces(plan, self.shape.working_size)
        return plan.applied_to(surface, None if self.optic.captured else self.inputs)

    def sensor_surface(self) -> Surface:
        surface = replace(
            self._controlled(self._sensor_images),
            inputs=None if self.optic.captured else self.inputs,
        )
        if not self.optic.simulated:
            return surface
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
        return replace(
            surface,
            clear=clear,
            restored=self._restored(),
            variants=variants,
            two_keys=(partial(self.sensor_through, keys[0]), None),
        )

    def _sensor_images(self, optic: Optic, edit: SceneEdit | None) -> Surface:
        """The sensor as attackers get it. The real surface and its controls are all made here."""
        surface = Surface(
            "sensor",
            [partial(self.sensor_through, optic, edit=edit)],
            footage=partial(self.excerpts, optic, edit) if self.records_whole_clips else None,
            undo=linear_undo(camera_for(self.rows[0], optic), self.shape.working_size),
            key=self._surface_key("sensor", optic, edit),
        )
        return with_sharp_undo(self.with_faces(surface), optic, self.shape.working_size)

    def _controlled(self, build: Build) -> Surface:
        """Return the surface that `build` makes behind this optic, with its controls."""
        surface, is_clear = build(self.optic, None), self.optic.key == self.clear_optic.key
        controls = partial(self._image_controls, build, is_clear)
        shared = surface.key if is_clear else None
        return replace(surface, controls=controls, key=shared, values_key=surface.key)

    def _image_controls(self, build: Build, is_clear: bool) -> dict[ControlName, ImageControl]:
        controls = edited_controls(self._edits, self.rows, lambda edit: [build(self.optic, edit)])
        if self.optic.captured:
            return controls | BEHIND_REAL_OPTICS
        if self.NOT_SEPARABLE:
            controls = {"person_only": not_separated(self.NOT_SEPARABLE)}
        clear = build(self.clear_optic, None)
        if clear.name == "sensor" and "person_only" in self._edits:
            alone: dict[ControlName, SceneEdit] = {"clear_person_only": self._edits["person_only"]}
            controls |= edited_controls(
                alone, self.rows, lambda edit: [build(self.clear_optic, edit)]
            )
        return controls | {"clear": ImageControl([clear], is_finding=is_clear)}

    @property
    def separable(self) -> bool:
        # Recording the edited footage would take as long as all the rest of a quick study.
        return not (self.NOT_SEPARABLE or self.optic.captured or self.options.quick)

    @property
    def separates_people(self) -> bool:
        """Whether `scene_only` and `person_only` are likely, as with a fixed camera's clips."""
        named = any(row.subject for row in self.rows)
        return named and self.separable and max(self.frame_counts) > 1

    @cached_property
    def _edits(self) -> dict[ControlName, SceneEdit]:
        if not self.separable:
            return {}
        options = self.options
        return plan_edits(self.rows, self.shape, seed=options.seed, pretrained=options.pretrained)

    def _surface_key(
        self, name: str, optic: Optic, edit: SceneEdit | None, *depends_on: object
    ) -> str:
        options = self.options
        rows = (options.task, self.data_key, self.sampling_key, options.seed, options.faces)
        return key(name, rows, optic.key, edit and edit.key, depends_on)
