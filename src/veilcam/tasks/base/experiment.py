"""One optic on one data set: record, train, test and attack. Each task fills in its own steps."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, ClassVar, Generic

import numpy as np

from veilcam.audit import Arrays, Audit, Load, Surface
from veilcam.core.keys import key
from veilcam.data import Dataset
from veilcam.formats import Estimate, ModelSettings, Reconstruction, Utility
from veilcam.nn import settings_digests
from veilcam.optics import Optic
from veilcam.tasks import ModelOptions
from veilcam.tasks.base.architectures import Architecture
from veilcam.tasks.base.artifacts import ArtifactCache, Job, Kind
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.base.splits import Split

if TYPE_CHECKING:
    from veilcam.study import PictureStudy

Folds = Sequence[tuple[Kind, np.ndarray]]  # each fold's model, and a mask of its test rows


class Experiment(Sensing, Generic[Kind]):
    PREDICTED: ClassVar[tuple[str, ...]] = ()  # the outputs that `_utility` takes as `held_out`
    kind: type[Kind]
    shape: Architecture
    options: ModelOptions
    truth: np.ndarray  # what the model should say for each row
    strata: np.ndarray  # classes to spread evenly over the folds

    def __init__(
        self, dataset: Dataset, spec: str, optic: Optic, options: ModelOptions, work: ArtifactCache
    ) -> None:
        super().__init__(dataset, spec, optic, options, work)
        self.model_name, self.shape = self._choose_model()

    def _choose_model(self) -> tuple[str, Architecture]:
        name = self.kind.model_name(self.options.model)
        return name, self.kind.ARCHITECTURES[name]

    @abstractmethod
    def _task_settings(self) -> dict[str, Any]:
        """The model settings that depend on the task or the footage."""

    @abstractmethod
    def _train(self, model: Kind, rows: np.ndarray, seed: int, description: str) -> None: ...

    @abstractmethod
    def _outputs(self, model: Kind) -> Arrays:
        """For every row: each surface that depends on the model, and what `_utility` needs."""

    @abstractmethod
    def _utility(
        self,
        split: Split,
        folds: Folds[Kind],
        held_out: Callable[[str], np.ndarray],
        audit: Audit,
        work: ArtifactCache,
    ) -> Utility:
        """`held_out` gives one of the outputs, each row's from the model that never saw it."""

    def _fixed_surfaces(self) -> dict[str, Load]:
        """The surfaces after the sensor that no weights go into."""
        return {}

    def method_details(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"model", "steps"})

    def check(self, split: Split) -> None:
        """Warn of what will spoil the utility figure."""

    @cached_property
    def settings(self) -> ModelSettings:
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
        def job() -> Kind:
            seed = self.options.seed + repeat
            model = self.kind.create(self.settings, self.optic, seed)
            self._train(model, np.flatnonzero(trained_on), seed, f"{self.spec}: training {name}")
            return model

        return self.work.model((trained_on.tobytes(), repeat), self.kind, job)

    def fold_models(self, split: Split) -> Folds[Kind]:
        firsts = self._folds(split)[: len(split.problem.test_folds)]
        return [(self.fit(*fold), ~fold[0]) for fold in firsts]

    def models(self, split: Split) -> tuple[list[Kind], Kind]:
        """Each fold's model for each encoder seed, and the one to use."""
        models = [self.fit(*fold) for fold in self._folds(split)]
        return models, models[0] if split.supplied else self._fit_on_all_rows()

    def measure(
        self, split: Split, audit: Audit, pictures: "PictureStudy"
    ) -> tuple[Kind, list[Reconstruction]]:
        """The model to use, with the figures of its like on held-out folds; and the attacks."""
        models, final = self.models(split)
        outputs = [cache(partial(self._outputs, model)) for model in models]
        work = self._fold_work(split, audit)
        tests = [split.problem.folds == fold for fold in split.problem.test_folds]

        def held_out(name: str) -> np.ndarray:
            found = np.array(self._predicted(0, outputs[0], work)[name])
            for number, test in enumerate(tests):
                found[test] = self._predicted(number, outputs[number], work)[name][test]
            return found

        folds = list(zip(models, tests, strict=False))
        utility = self._utility(split, folds, held_out, audit, work)
        accuracy = partial(self._accuracy, folds, split)
        leakage, attacks = pictures.audit(audit, self._surfaces(split, outputs), work, accuracy)
        identity = "measured" if "subject" in leakage.get("sensor", {}) else "not measured"
        measured = {"utility": utility, "leakage": leakage, "identity": identity}
        settings = self.settings.model_copy(update=measured)
        return replace(final, settings=settings, optic=self.optic), attacks

    def training_jobs(self, split: Split, audit: Audit) -> list[Job]:
        """A job for each model. A fold's also tests it, and attacks what it puts out."""
        numbers = range(len(self._folds(split)))
        jobs: list[Job] = [partial(self._do_fold, split, audit, number) for number in numbers]
        return jobs if split.supplied else [*jobs, self._fit_on_all_rows]

    def attack_jobs(self, split: Split | None, audit: Audit) -> list[Job]:
        assert split
        fixed = [one.name for one in self._surfaces(split, []) if not one.seen]
        jobs: list[Job] = [partial(self._attack_fixed, split, audit, name) for name in fixed]
        return [*jobs, partial(self._controls, split, audit, self._fold_work(split, audit))]

    def _controls(self, split: Split, audit: Audit, work: ArtifactCache) -> Arrays:
        """What `_utility` sets the models beside."""
        return {}

    def _test(self, model: Kind, test: np.ndarray) -> None:
        """Leave in the work whatever `_utility` needs of a fold's model, beside `PREDICTED`."""

    def _folds(self, split: Split) -> list[tuple[np.ndarray, str, int]]:
        """The arguments of `fit` for each."""
        sides = [split.problem.folds != fold for fold in split.problem.test_folds]
        return [
            (side, f"fold {number} of {len(sides)}", repeat)
            for repeat in range(self.options.encoder_seeds)
            for number, side in enumerate(sides, 1)
        ]

    def _fit_on_all_rows(self) -> Kind:
        return self.fit(np.ones(len(self.rows), bool), "on all rows")

    def _fold_work(self, split: Split, audit: Audit) -> ArtifactCache:
        return self.audit_work(audit).also(key(split.problem.folds.tobytes()))

    def _predicted(self, number: int, outputs: Callable[[], Arrays], work: ArtifactCache) -> Arrays:
        def job() -> Arrays:
            return {name: outputs()[name] for name in self.PREDICTED}

        return work.arrays(("predicted", number), job)

    def _surfaces(self, split: Split, outputs: Sequence[Callable[[], Arrays]]) -> list[Surface]:
        units, folds = split.problem.units, self._folds(split)
        seen = [np.isin(units, units[side]) for side, _, _ in folds]
        seeds = [self.options.seed + repeat for _, _, repeat in folds]
        fixed = self._fixed_surfaces()
        surfaces = [self.sensor_surface()]
        for name, parent in list(self.kind.surfaces_with(self.settings).items())[1:]:
            taps = [partial(_pick, output, name) for output in outputs]
            surfaces.append(
                Surface(name, [fixed[name]], parent)
                if name in fixed
                else Surface(name, taps, parent, seen, seeds)
            )
        return surfaces

    def _do_fold(self, split: Split, audit: Audit, number: int) -> None:
        folds, work = self._folds(split), self._fold_work(split, audit)
        model = self.fit(*folds[number])
        outputs = cache(partial(self._outputs, model))
        if number < len(split.problem.test_folds):
            self._predicted(number, outputs, work)
            self._test(model, ~folds[number][0])
        surfaces = self._surfaces(split, [outputs] * len(folds))
        audit.run_part(surfaces, [one.name for one in surfaces if one.seen], number, work.arrays)

    def _attack_fixed(self, split: Split, audit: Audit, name: str) -> None:
        surfaces = [one for one in self._surfaces(split, []) if not one.seen]
        audit.run_part(surfaces, [name], 0, self._fold_work(split, audit).arrays)

    def _accuracy(
        self, folds: Folds[Kind], split: Split, optic: Optic, rows: np.ndarray
    ) -> Estimate | None:
        """Of each fold's model on its test rows among `rows`, seen through another optic."""
        return None

    def _work_key(self) -> object:
        settings = self.settings
        names = [part.backbone for part in (settings.encoder, settings.describing) if part]
        names += [settings.detector.name] if settings.detector else []
        stated = settings.model_dump_json(exclude={"optic", "resolved_optic"})
        return self.truth.tobytes(), stated, [settings_digests(name) for name in names]


def _pick(outputs: Callable[[], Arrays], name: str) -> np.ndarray:
    return outputs()[name]
