"""The data and options of a table, from which each of its settings is trained and attacked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from veilcam.audit import (
    IDENTITY,
    Arrays,
    Attacker,
    Audit,
    Problem,
    Tally,
    Views,
    attack,
    numbered,
    plan_audit,
    strongest,
    tally,
)
from veilcam.core.errors import InputError, printable
from veilcam.core.keys import key
from veilcam.data import Dataset
from veilcam.formats import Estimate
from veilcam.optics import Optic, create_optic
from veilcam.tasks.action.attacker import video_attackers
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.action.plan import backbone_in_words
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.splits import Split, split_for_utility


@dataclass(frozen=True)
class Bench:
    dataset: Dataset
    spec: str
    models: list[str]  # as typed; none for the table's own
    options: ActionOptions
    out: Path
    work: ArtifactCache
    clear: Dataset | None = None  # the same footage before the camera
    trials: list["Trial"] = field(default_factory=list)

    @cached_property
    def audit(self) -> Audit:
        attackers = video_attackers(self.options, len(self.dataset.rows))
        return plan_audit(self.dataset, self.options, attackers=attackers)

    @cached_property
    def optic(self) -> Optic:
        return create_optic(self.spec, seed=self.options.seed)

    def need_clear_footage(self) -> None:
        if self.optic.captured:
            raise InputError(
                "This table simulates other optics, which captured footage does not allow. "
                "Give the clear footage as DATA, and leave --optic out."
            )

    def trial(
        self, spec: str | None = None, dataset: Dataset | None = None, **changes: Any
    ) -> "Trial":
        """Checks the setting now; it is trained when a figure is asked for."""
        spec, dataset = spec or self.spec, dataset or self.dataset
        options = self.options.model_copy(update=changes)
        optic = create_optic(spec, seed=options.seed)
        experiment = ActionExperiment(dataset, printable(spec), optic, options, self.work)
        split = split_for_utility(dataset, experiment.strata, options.folds, options.seed)
        experiment.check(split)
        self.trials.append(Trial(self, experiment, split))
        return self.trials[-1]


@dataclass(frozen=True)
class Trial:
    bench: Bench
    experiment: ActionExperiment
    split: Split

    @property
    def backbone(self) -> str:
        return self.experiment.plan.encoder.backbone if self.experiment.plan.encoder else ""

    @property
    def name(self) -> str:
        plan = self.experiment.plan
        if plan.encoder is None or plan.encoder.pretrained is None:
            return plan.model
        return f"{plan.model} ({backbone_in_words(plan.encoder)})"

    def hits(self, *optics: Optic) -> list[np.ndarray]:
        """On the tested rows, through each optic. The models are let go afterwards."""
        experiment, rows = self.experiment, np.flatnonzero(self.split.problem.tested)
        folds = cache(partial(experiment.fold_models, self.split))
        return [
            experiment.hits(folds, self.split, optic, rows)
            for optic in optics or [experiment.optic]
        ]

    def share(self, hits: np.ndarray) -> Estimate:
        problem = self.split.problem
        return Tally.of(hits, problem.units[problem.tested]).estimate()

    def accuracy(self) -> Estimate:
        return self.share(*self.hits())

    def change(self, before: np.ndarray, after: np.ndarray) -> Estimate:
        """Paired by row."""
        halved = self.share((1 + after.astype(float) - before) / 2)
        low, high = halved.interval
        return Estimate(value=2 * halved.value - 1, interval=(2 * low - 1, 2 * high - 1))

    def identity(self, optic: Optic | None = None) -> Estimate | None:
        return self.leakage(optic=optic, targets=[IDENTITY]).get(IDENTITY)

    def leakage(
        self,
        attackers: Mapping[str, Attacker] | None = None,
        *,
        optic: Optic | None = None,
        targets: list[str] | None = None,
        sensor: bool = False,
    ) -> dict[str, Estimate]:
        """From the network's input, or from the sensor's pictures, by the strongest attacker."""
        audit, experiment = self.bench.audit, self.experiment
        ladder, optic = attackers or audit.attackers, optic or experiment.optic
        # Without IFNS the network's input is the sensor's pictures, at their full size.
        sensor = sensor or "ifns" in experiment.plan.without
        load: Callable[[Optic], np.ndarray] = (
            experiment.through if sensor else experiment.inputs_through
        )
        views = cache(lambda: Views(load(optic), numbered(row.label for row in audit.rows)))
        names = [(name, one.settings) for name, one in ladder.items()]
        work = experiment.work.also(key(audit.key, optic.key, sensor, names))

        def ranks(problem: Problem) -> Arrays:
            nested = len(ladder) > 1  # a lone attacker needs no choosing
            outcome = attack(views(), problem, ladder, audit.seed, nested=nested)
            return {"ranks": strongest([outcome], problem)[0]}

        found = {}
        for target in audit.targets:
            if targets is None or target.name in targets:
                whole = target.problem
                # No attacker is ever stored, so a lone, slow one is remembered fold by fold.
                parts = [(fold,) for fold in whole.test_folds]
                each = [
                    work.arrays(
                        (target.name, part), partial(ranks, replace(whole, test_folds=part))
                    )
                    for part in (parts if len(ladder) == 1 else [whole.test_folds])
                ]
                hits = np.min([one["ranks"] for one in each], 0) == 0
                found[target.name] = tally(hits, whole).estimate()
        return found
