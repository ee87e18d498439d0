"""One optic on one data set: record, train, test and attack. Each task fills in its own steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from importlib.metadata import version
from typing import Any, ClassVar, Generic

import numpy as np

from veilcam._keys import code_key, key
from veilcam.audit import Arrays, Audit, Load, Surface, Variant, numbered
from veilcam.data import Dataset, media_key
from veilcam.formats import ModelSettings, Utility
from veilcam.models import MODELS, model_for
from veilcam.optics import Optic, create_optic
from veilcam.report import Preview
from veilcam.study._options import Options
from veilcam.study._splits import Split
from veilcam.study._work import Kind, Work

_RESIMULATIONS = 3


class Experiment(ABC, Generic[Kind]):
    """Making one only checks its settings; the long work happens on demand, and once."""

    COLUMNS: ClassVar[tuple[str, ...]]  # that every row must fill
    kind: type[Kind]
    truth: np.ndarray  # what the model should say for each row
    strata: np.ndarray  # classes to spread evenly over the folds

    def __init__(
        self, dataset: Dataset, spec: str, optic: Optic, options: Options, work: Work
    ) -> None:
        self.rows, self.spec, self.options = dataset.rows, spec, options
        self.optic = optic
        self.model_name = model_for(options.task, options.model)
        self.shape = MODELS[self.model_name]
        self._all_work = work

    @abstractmethod
    def previews(self, model: Kind, row: int) -> dict[str, Preview]:
        """One row at every surface, for the report."""

    @abstractmethod
    def _task_settings(self) -> dict[str, Any]:
        """The model settings that depend on the task or the footage."""

    @abstractmethod
    def _train(self, model: Kind, rows: np.ndarray, seed: int, description: str) -> None: ...

    @abstractmethod
    def _sensor(self, optics: Sequence[Optic], seed: int) -> np.ndarray:
        """The sensor surface, with an optic for each row and `seed` for the noise."""

    @abstractmethod
    def _outputs(self, model: Kind) -> Arrays:
        """For every row: each surface that depends on the model, and what `_utility` needs."""

    @abstractmethod
    def _utility(
        self, split: Split, held_out: Callable[[str], np.ndarray], audit: Audit, work: Work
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

        return self._work.model((trained_on.tobytes(), repeat), self.kind, job)

    def measure(self, split: Split, audit: Audit) -> Kind:
        """The model to use, with the utility and leakage of its like on held-out folds."""
        problem = split.problem
        sides = [problem.folds != fold for fold in problem.test_folds]
        repeats = range(self.options.encoder_seeds)
        models = [
            self.fit(side, f"fold {number} of {len(sides)}", repeat)
            for repeat in repeats
            for number, side in enumerate(sides, 1)
        ]
        final = models[0] if split.supplied else self.fit(np.ones_like(sides[0]), "on all rows")
        outputs = [cache(partial(self._outputs, model)) for model in models]
        work = self._work.also(key(problem.folds.tobytes(), audit.key), code_key("audit"))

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
        surfaces = [self._sensor_surface()]
        for name, parent in list(self.kind.SURFACES.items())[1:]:
            taps = [partial(_pick, output, name) for output in outputs]
            surfaces.append(
                Surface(name, [fixed[name]], parent)
                if name in fixed
                else Surface(name, taps, parent, seen, seeds)
            )
        utility = self._utility(split, held_out, audit, work)
        leakage = audit.run(surfaces, work.arrays, f"{self.spec}: attacking")
        identity = "measured" if "subject" in leakage.get("sensor", {}) else "not measured"
        measured = {"utility": utility, "leakage": leakage, "identity": identity}
        return replace(final, settings=self.settings.model_copy(update=measured), optic=self.optic)

    @cached_property
    def _media_key(self) -> str:
        files = {row.path: row for row in self.rows}  # many rows may share one large folder
        parts = [(row.path, row.start, row.end, row.sample) for row in self.rows]
        return key([media_key(row) for row in files.values()], parts)

    @cached_property
    def _work(self) -> Work:
        return self._all_work.also(
            key(self._media_key, self.truth.tobytes(), self.optic.key),
            self.settings.model_dump_json(exclude={"optic", "resolved_optic"}),
            code_key("data", "optics", "models", "training", "study"),
        )

    def _through(self, optic: Optic, noise: int = 0) -> np.ndarray:
        return self._sensor([optic] * len(self.rows), self.options.seed + noise)

    def _sensor_surface(self) -> Surface:
        own = [partial(self._through, self.optic)]
        if not self.optic.simulated:
            return Surface("sensor", own)
        groups = numbered(row.group for row in self.rows).tolist()
        keys = [self.optic.rekeyed(1 + group) for group in range(max(groups) + 1)]
        changing = partial(self._sensor, [keys[group] for group in groups], self.options.seed)
        variants: dict[str, Variant] = {
            "unknown key: enrolled on others": (changing, None),
            "a new key for every group": (changing, changing),
        }
        for noise in range(1, 1 + _RESIMULATIONS):
            again = partial(self._through, self.optic, noise)
            variants[f"same key, simulated again ({noise})"] = (again, again)
        clear = partial(self._through, create_optic("clean", seed=self.options.seed))
        return Surface("sensor", own, clear=clear, variants=variants)


def _pick(outputs: Callable[[], Arrays], name: str) -> np.ndarray:
    return outputs()[name]
