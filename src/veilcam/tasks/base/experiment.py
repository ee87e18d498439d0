"""One optic on one data set: record, train, test and attack. Each task fills in its own steps."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from math import ceil
from typing import Any, ClassVar, Generic, Self, cast

import numpy as np

from veilcam.audit import Arrays, Audit, ControlName, ImageControl, Surface
from veilcam.core.keys import key
from veilcam.core.memmap import joined_on_disk, to_memmap
from veilcam.core.progress import track
from veilcam.core.rehearsal import Stopwatch, current_rehearsal
from veilcam.core.work import CountedJob, Work, report_work, total_work
from veilcam.formats import Estimate, ModelSettings, Utility
from veilcam.nn import Pipeline
from veilcam.optics import Optic
from veilcam.tasks import TASKS, ModelOptions
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.artifacts import ArtifactCache, Job, Kind
from veilcam.tasks.base.costs import RehearsedModel
from veilcam.tasks.base.edits import SceneEdit, edited_controls
from veilcam.tasks.base.scenes import Scenes
from veilcam.tasks.base.sensing import Measurement, Sensing
from veilcam.tasks.base.splits import Split, split_for_utility

Folds = Sequence[tuple[Kind, np.ndarray]]  # each fold's model, and a mask of its test rows
HeldOut = Callable[[str], np.ndarray]  # from a stage's name to its output for every row

_DEFAULT_STEPS = 200
_QUICK_FOLDS, _QUICK_FRACTION_OF_STEPS = 2, 0.25


class Experiment(Sensing, Generic[Kind]):
    """A task's subclass gives `_train` and `_utility`. The rest has defaults."""

    PREDICTED: ClassVar[tuple[str, ...]] = ()  # the stages that `_utility` takes as `held_out`
    shape: Architecture
    options: ModelOptions
    truth: np.ndarray = np.empty(0)  # what the model should say for each row

    def _set_up(self) -> None:
        self.kind = cast(type[Kind], TASKS[self.options.task].model_class)
        self.model_name, self.shape = self._choose_model()
        self.strata = np.zeros(len(self.rows), np.int64)  # classes to share evenly among the folds

    def _choose_model(self) -> tuple[str, Architecture]:
        name = self.kind.model_name(self.options.model)
        return name, self.kind.ARCHITECTURES[name]

    def _task_settings(self) -> dict[str, Any]:
        """Return the model settings that depend on the task or the footage.

        By default the task's own options are stored, as `task_settings`.
        """
        own = self.options.fields_for("train").keys() - ModelOptions.model_fields.keys()
        stored = self.options.model_dump(mode="json", include=own)
        return {"steps": self.options.steps or _DEFAULT_STEPS, "task_settings": stored}

    def _recorded_settings(self) -> dict[str, Any]:
        """Return the settings that need every row to be recorded first.

        They are in no artifact's name, so they must follow from the data and the other settings.
        """
        return {}

    @abstractmethod
    def _train(self, model: Kind, rows: np.ndarray, seed: int, description: str) -> None:
        """Train a new model in place, on the numbered `rows`."""

    @abstractmethod
    def _utility(
        self, split: Split, folds: Folds[Kind], held_out: HeldOut, audit: Audit
    ) -> Utility:
        """Grade the models. `held_out` gives a stage's rows, each from its test fold's model."""

    @property
    def pipeline(self) -> Pipeline:
        return self.kind.without_network(self.settings, self.optic).pipeline

    @property
    def _planned_pipeline(self) -> Pipeline:
        """The same stages, to be read and not run. It needs no row to be recorded."""
        return self.kind.without_network(self.planned_settings, self.optic).pipeline

    def values_at(
        self, name: str, optic: Optic | None = None, edit: SceneEdit | None = None
    ) -> np.ndarray:
        """Return every row's output of the fixed stage `name`, by default through its own optic."""
        return self._values(name, [optic or self.optic] * len(self.rows), self.options.seed, edit)

    def outputs(self, model: Kind) -> Arrays:
        """Return for every row each surface that depends on the model, and those in `PREDICTED`."""
        learned = [name for name in model.pipeline.surfaces if not model.pipeline.is_fixed(name)]
        pipeline, batches = self._batches(model)
        names = [*learned, *self._predicted_stages]
        return joined_on_disk(pipeline.collect(batch, *names) for batch in batches)

    def _batches(
        self, model: Kind, edit: SceneEdit | None = None
    ) -> tuple[Pipeline, Iterable[Any]]:
        """Return the model's pipeline, or the part of it after a cached stage, and its input."""
        scenes = Scenes(self.rows, [self.optic] * len(self.rows), self.options.seed, edit=edit)
        batches = scenes.batches(self.shape.rows_per_batch)
        return model.pipeline, track(batches, f"{self.spec}: running a fold's model", len(batches))

    @property
    def _predicted_stages(self) -> list[str]:
        return [name for name in self.PREDICTED if name in self.pipeline]

    def method_details(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"model", "steps"})

    def split(self) -> Split:
        options = self.options
        fewer = options.quick and "folds" not in options.model_fields_set
        folds = _QUICK_FOLDS if fewer else options.folds
        split = split_for_utility(self.dataset, self.strata, folds, options.seed)
        self.check(split)
        return split

    def check(self, split: Split) -> None:
        """Warn of what will spoil the utility figure."""

    @cached_property
    def settings(self) -> ModelSettings:
        return self.planned_settings.model_copy(update=self._recorded_settings())

    @cached_property
    def planned_settings(self) -> ModelSettings:
        return self._full_settings.model_copy(update=self._shortened)

    @property
    def _shortened(self) -> dict[str, Any]:
        """The settings that a quick study changes. No fixed stage may depend on them."""
        if not self.options.quick or self.options.steps:
            return {}
        return {"steps": ceil(_QUICK_FRACTION_OF_STEPS * self._full_settings.steps)}

    @cached_property
    def artifacts(self) -> ArtifactCache:
        full = super().artifacts
        return full.also(key(self._shortened)) if self._shortened else full

    @cached_property
    def _full_settings(self) -> ModelSettings:
        return ModelSettings(
            model=self.model_name,
            task=self.options.task,
            optic=self.spec,
            resolved_optic=self.optic.spec,
            seed=self.options.seed,
            version=version("veilcam"),
            **self._task_settings(),
        )

    def fit(self, trained_on: np.ndarray, name: str, repeat: int = 0) -> Kind:
        """Return the model of the masked rows, which is trained unless the cache holds it."""

        def job() -> Kind:
            seed = self.options.seed + repeat
            model = self.kind.create(self.settings, self.optic, seed)
            self._train(model, np.flatnonzero(trained_on), seed, f"{self.spec}: training {name}")
            return model

        return self.artifacts.model((trained_on.tobytes(), repeat), self.kind, job)

    def fold_models(self, split: Split) -> Folds[Kind]:
        firsts = self.training_sets(split)[: len(split.problem.test_folds)]
        return [(self.fit(*fold), ~fold[0]) for fold in firsts]

    def models(self, split: Split) -> tuple[list[Kind], Kind]:
        """Each fold's model for each encoder seed, and the one to use."""
        models = [self.fit(*fold) for fold in self.training_sets(split)]
        return models, self._fit_on_all_rows() if self._refits(split) else models[0]

    def _refits(self, split: Split) -> bool:
        """Whether the model to use is trained on all rows, or else is the first fold's."""
        return not (split.supplied or self.options.quick)

    def measure(self, split: Split | None, audit: Audit) -> Measurement:
        assert split
        models, final = self.models(split)
        outputs = [cache(partial(self.outputs, model)) for model in models]
        artifacts = self.fold_artifacts(split, audit)
        tests = [split.problem.folds == fold for fold in split.problem.test_folds]

        def held_out(name: str) -> np.ndarray:
            found = np.array(self._predicted(0, outputs[0], artifacts)[name])
            for number, test in enumerate(tests):
                found[test] = self._predicted(number, outputs[number], artifacts)[name][test]
            return found

        folds = list(zip(models, tests, strict=False))
        utility = self._utility(split, folds, held_out, audit)
        measured = {"utility": utility, "preliminary": self.options.quick}
        settings = self.settings.model_copy(update=measured)
        model = replace(final, settings=settings, optic=self.optic)
        accuracy = partial(self._accuracy, folds, split)
        return Measurement(model, self._surfaces(split, outputs), artifacts, accuracy)

    def training_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        assert split
        artifacts, jobs = self.fold_artifacts(split, audit), list[Job]()
        learned = [surface for surface in self._surfaces(split, []) if surface.seen]
        for number, (side, name, repeat) in enumerate(self.training_sets(split)):
            attacks = [self._attack_work(audit, artifacts, surface, number) for surface in learned]
            training = self._training_work(side, repeat)
            predictions: Work = {"predictions": len(self.rows) * any([training, *attacks])}
            title = f"train and attack {name}" + f", seed {self.options.seed + repeat}" * bool(
                repeat
            )
            job = partial(self._do_fold, split, audit, number)
            jobs.append(CountedJob(title, job, total_work([training, predictions, *attacks])))
        if not self._refits(split):
            return jobs
        work = self._training_work(np.ones(len(self.rows), bool), 0)
        return [*jobs, CountedJob("train on all rows", self._fit_on_all_rows, work)]

    def _training_work(self, trained_on: np.ndarray, repeat: int) -> Work:
        is_trained = self.artifacts.holds((trained_on.tobytes(), repeat))
        return {} if is_trained else {"steps": self.training_steps}

    @property
    def training_steps(self) -> int:
        """The steps of `optimise` that one model takes, over all the stages of its training."""
        return self.planned_settings.steps

    def attack_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        assert split
        artifacts = self.fold_artifacts(split, audit)
        jobs: list[Job] = [
            CountedJob(
                f"attack {surface.name}" if audit.targets else "",
                partial(self._attack_fixed, split, audit, surface.name),
                self._attack_work(audit, artifacts, surface, 0),
            )
            for surface in self._surfaces(split, [])
            if not surface.seen
        ]
        work = self._control_work(split, audit)
        title = "" if work is None else "do the task from too little, as a control"
        return [*jobs, CountedJob(title, partial(self._controls, split, audit), work or {})]

    def _control_work(self, split: Split, audit: Audit) -> Work | None:
        """Return the work that `_controls` still has to do, or None if it is not worth listing."""
        return None

    def rehearse_model(self, whole: Self, seed: int) -> RehearsedModel:
        rehearsal = current_rehearsal()
        assert rehearsal
        settings = self.settings.model_copy(update={"steps": whole.planned_settings.steps})
        model = self.kind.create(settings, self.optic, seed)
        before, watch = replace(rehearsal), Stopwatch()
        self._train(model, np.arange(len(self.rows)), seed, "")
        outputs = self.outputs(model)
        return RehearsedModel(
            rehearsal.training_s - before.training_s,
            watch.seconds - (rehearsal.spent_s - before.spent_s),
            sum(weight.nbytes for weight in model.network.state_dict().values()),
            outputs,
        )

    def image_surfaces(self, outputs: Arrays) -> list[Surface]:
        return super().image_surfaces(outputs) + [
            self._fixed_images(name, self.optic, None)
            if self.pipeline.is_fixed(name)
            else self.with_faces(Surface(name, [partial(outputs.__getitem__, name)]))
            for name in self.IMAGE_SURFACES
            if name in self.pipeline.surfaces
        ]

    def _example(self, name: str) -> np.ndarray:
        return np.arange(2) if name == self.kind.TOKEN else super()._example(name)

    def _controls(self, split: Split, audit: Audit) -> Arrays:
        """Return the results of the simple methods that `_utility` compares the models with."""
        return {}

    def _test(self, model: Kind, test: np.ndarray) -> None:
        """Cache whatever `_utility` needs of a fold's model, beside `PREDICTED`."""

    def training_sets(self, split: Split) -> list[tuple[np.ndarray, str, int]]:
        """Return the training mask, name and repeat number of each fold's model."""
        sides = [split.problem.folds != fold for fold in split.problem.test_folds]
        return [
            (side, f"fold {number} of {len(sides)}", repeat)
            for repeat in range(self.options.encoder_seeds)
            for number, side in enumerate(sides, 1)
        ]

    def _fit_on_all_rows(self) -> Kind:
        return self.fit(np.ones(len(self.rows), bool), "on all rows")

    def fold_artifacts(self, split: Split, audit: Audit) -> ArtifactCache:
        return self.audit_artifacts(audit).also(key(split.problem.folds.tobytes()))

    def _predicted(
        self, number: int, outputs: Callable[[], Arrays], artifacts: ArtifactCache
    ) -> Arrays:
        def job() -> Arrays:
            return {name: outputs()[name] for name in self._predicted_stages}

        return artifacts.arrays(("predicted", number), job)

    def _surfaces(self, split: Split, outputs: Sequence[Callable[[], Arrays]]) -> list[Surface]:
        units, folds = split.problem.units, self.training_sets(split)
        seen = [np.isin(units, units[side]) for side, _, _ in folds]
        seeds = [self.options.seed + repeat for _, _, repeat in folds]
        pipeline, surfaces = self._planned_pipeline, [self.sensor_surface()]
        for name, parent in list(pipeline.surfaces.items())[1:]:
            if not pipeline.is_fixed(name):
                taps = [partial(_pick, output, name) for output in outputs]
                surface = Surface(name, taps, seen=seen, seeds=seeds)
                if name in self.IMAGE_SURFACES:
                    controls = partial(self._model_controls, split, name)
                    surface = self.with_faces(replace(surface, controls=controls))
            elif name in self.IMAGE_SURFACES:
                surface = self._controlled(partial(self._fixed_images, name))
            else:
                surface = Surface(name, [partial(self.values_at, name)])
            surfaces.append(replace(surface, parent=parent, inputs=self.inputs))
        return surfaces

    def surfaces_to_control(self, split: Split | None) -> list[Surface]:
        assert split
        return self._surfaces(split, [])

    def _fixed_images(self, name: str, optic: Optic, edit: SceneEdit | None) -> Surface:
        named = self._surface_key(name, optic, edit, self._fixed_stages_key())
        values = partial(self.values_at, name, optic, edit)
        return self.with_faces(Surface(name, [values], key=named))

    def _fixed_stages_key(self) -> object:
        """Changes with what the stages that are not learned do after the sensor."""
        return self._artifact_key()

    def _model_controls(self, split: Split, name: str) -> dict[ControlName, ImageControl]:
        """Each fold's model is run on edited footage. It suits no other optic, so `clear` stays."""

        def values(fold: tuple[np.ndarray, str, int], edit: SceneEdit) -> np.ndarray:
            pipeline, batches = self._batches(self.fit(*fold), edit)
            return to_memmap(row[None] for row in pipeline.tap(batches, name))

        def version(fold: tuple[np.ndarray, str, int], edit: SceneEdit) -> Surface:
            model = (self.artifacts.depends_on, fold[0].tobytes(), fold[2])
            named = self._surface_key(name, self.optic, edit, model)
            return self.with_faces(Surface(name, [partial(values, fold, edit)], key=named))

        folds, controls = self.training_sets(split), dict(self.sensor_surface().controls())
        controls["clear"] = replace(controls["clear"], is_finding=False)
        return controls | edited_controls(
            self._edits, self.rows, lambda edit: [version(fold, edit) for fold in folds]
        )

    def _do_fold(self, split: Split, audit: Audit, number: int) -> None:
        folds, artifacts = self.training_sets(split), self.fold_artifacts(split, audit)
        model = self.fit(*folds[number])

        @cache
        def outputs() -> Arrays:
            found = self.outputs(model)
            report_work("predictions", len(self.rows))
            return found

        if number < len(split.problem.test_folds):
            self._predicted(number, outputs, artifacts)
            self._test(model, ~folds[number][0])
        surfaces = self._surfaces(split, [outputs] * len(folds))
        learned = [surface.name for surface in surfaces if surface.seen]
        audit.run_part(surfaces, learned, number, artifacts.arrays)

    def _attack_fixed(self, split: Split, audit: Audit, name: str) -> None:
        surfaces = [surface for surface in self._surfaces(split, []) if not surface.seen]
        audit.run_part(surfaces, [name], 0, self.fold_artifacts(split, audit).arrays)

    def _accuracy(
        self, folds: Folds[Kind], split: Split, optic: Optic, rows: np.ndarray
    ) -> Estimate | None:
        """Return the accuracy on the test rows among `rows`, seen through another optic."""
        return None

    def _artifact_key(self) -> object:
        stated = self._full_settings.model_dump_json(exclude={"optic", "resolved_optic"})
        return self.truth.tobytes(), stated


def _pick(outputs: Callable[[], Arrays], name: str) -> np.ndarray:
    return outputs()[name]
