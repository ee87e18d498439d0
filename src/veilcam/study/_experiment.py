"""One optic on one data set: record, train, test and attack. Each task fills in its own steps."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import Any, Generic

import numpy as np

from veilcam._keys import code_key, key
from veilcam.audit import Arrays, Audit, Load, Surface
from veilcam.data import Dataset
from veilcam.formats import Estimate, ModelSettings, Reconstruction, Utility
from veilcam.models import MODELS, Architecture, model_for
from veilcam.optics import Optic
from veilcam.report import Preview
from veilcam.study._options import Options
from veilcam.study._pictures import PictureStudy
from veilcam.study._sensing import Sensing
from veilcam.study._splits import Split
from veilcam.study._work import Kind, Work

Folds = Sequence[tuple[Kind, np.ndarray]]  # each fold's model, and a mask of its test rows


class Experiment(Sensing, Generic[Kind]):
    kind: type[Kind]
    shape: Architecture
    truth: np.ndarray  # what the model should say for each row
    strata: np.ndarray  # classes to spread evenly over the folds

    def __init__(
        self, dataset: Dataset, spec: str, optic: Optic, options: Options, work: Work
    ) -> None:
        super().__init__(dataset, spec, optic, options, work)
        self.model_name, self.shape = self._choose_model()

    def _choose_model(self) -> tuple[str, Architecture]:
        name = model_for(self.options.task, self.options.model)
        return name, MODELS[name]

    @abstractmethod
    def previews(self, model: Kind, row: int) -> dict[str, Preview]:
        """One row at every surface, for the report."""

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
        work: Work,
    ) -> Utility:
        """`held_out` gives one of the outputs, each row's from the model that never saw it."""

    def _fixed_surfaces(self) -> dict[str, Load]:
        """The surfaces after the sensor that no weights go into."""
        return {}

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

    def fold_models(self, split: Split, repeat: int = 0) -> Folds[Kind]:
        tests = [split.problem.folds == fold for fold in split.problem.test_folds]
        return [
            (self.fit(~test, f"fold {number} of {len(tests)}", repeat), test)
            for number, test in enumerate(tests, 1)
        ]

    def measure(
        self, split: Split, audit: Audit, pictures: PictureStudy
    ) -> tuple[Kind, list[Reconstruction]]:
        """The model to use, with the figures of its like on held-out folds; and the attacks."""
        problem = split.problem
        sides = [problem.folds != fold for fold in problem.test_folds]
        repeats = range(self.options.encoder_seeds)
        models = [model for repeat in repeats for model, _ in self.fold_models(split, repeat)]
        final = models[0] if split.supplied else self.fit(np.ones_like(sides[0]), "on all rows")
        outputs = [cache(partial(self._outputs, model)) for model in models]
        work = self.work.also(key(problem.folds.tobytes(), audit.key), code_key("audit"))

        def held_out(name: str) -> np.ndarray:
            def job() -> Arrays:
                found = np.array(outputs[0]()[name])
                for output, side in zip(outputs, sides, strict=False):
                    found[~side] = output()[name][~side]
                return {name: found}

            return work.arrays(("held out", name), job)[name]

        seen = [np.isin(problem.units, problem.units[side]) for _ in repeats for side in sides]
        seeds = [self.options.seed + repeat for repeat in repeats for _ in sides]
        fixed = self._fixed_surfaces()
        surfaces = [self.sensor_surface()]
        for name, parent in list(final.surfaces.items())[1:]:
            taps = [partial(_pick, output, name) for output in outputs]
            surfaces.append(
                Surface(name, [fixed[name]], parent)
                if name in fixed
                else Surface(name, taps, parent, seen, seeds)
            )
        folds = [(model, ~side) for model, side in zip(models, sides, strict=False)]
        utility = self._utility(split, folds, held_out, audit, work)
        accuracy = partial(self._accuracy, folds, split)
        leakage, attacks = pictures.audit(audit, surfaces, work, accuracy)
        identity = "measured" if "subject" in leakage.get("sensor", {}) else "not measured"
        measured = {"utility": utility, "leakage": leakage, "identity": identity}
        settings = self.settings.model_copy(update=measured)
        return replace(final, settings=settings, optic=self.optic), attacks

    def _accuracy(
        self, folds: Folds[Kind], split: Split, optic: Optic, rows: np.ndarray
    ) -> Estimate | None:
        """Of each fold's model on its test rows among `rows`, seen through another optic."""
        return None

    def _work_key(self) -> object:
        return self.truth.tobytes(), self.settings.model_dump_json(
            exclude={"optic", "resolved_optic"}
        )


def _pick(outputs: Callable[[], Arrays], name: str) -> np.ndarray:
    return outputs()[name]
