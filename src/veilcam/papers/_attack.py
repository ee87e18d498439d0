"""The attack behind a table's leakage figures, with its control on shuffled labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from veilcam.audit import (
    Arrays,
    Attacker,
    Audit,
    Problem,
    Target,
    Views,
    attack,
    best_single,
    numbered,
    shuffled_control,
    strongest,
    tally,
)
from veilcam.formats import Control, Estimate
from veilcam.optics import Optic
from veilcam.tasks.action.experiment import ActionExperiment


@dataclass(frozen=True)
class TableAttack:
    """The strongest of `attackers` on the sensor's images, or else on the network's input."""

    experiment: ActionExperiment
    audit: Audit
    attackers: Mapping[str, Attacker]
    targets: Sequence[Target]
    optic: Optic
    on_sensor: bool

    def leakage(self, target: str) -> Estimate:
        return self.findings[target][0]

    def run(self) -> None:
        _ = self.findings

    @cached_property
    def findings(self) -> dict[str, tuple[Estimate, Control]]:
        """For each target, the balanced accuracy with true labels and with shuffled ones."""
        inputs = partial(self.experiment.values_at, "residual")  # without IFNS, the frames
        load = self.experiment.sensor_through if self.on_sensor else inputs
        labels = numbered(row.label for row in self.audit.rows)
        views = cache(lambda: Views(load(self.optic), labels))
        findings = {}
        for target in self.targets:
            ranks, best = self._ranks(views, target.problem, self.attackers, (target.name,))
            if len(self.attackers) == 1:  # a video model, too slow to train for every shuffle
                target = replace(target, shuffled=target.shuffled[:1])
            shuffled = [
                self._ranks(views, problem, {best: self.attackers[best]}, (target.name, number))[0]
                for number, problem in enumerate(target.shuffled)
            ]
            control = shuffled_control([np.array(shuffled)], target)
            findings[target.name] = tally(ranks == 0, target.problem).estimate(), control
        return findings

    def _ranks(
        self,
        views: Callable[[], Views],
        problem: Problem,
        attackers: Mapping[str, Attacker],
        name: tuple[object, ...],
    ) -> tuple[np.ndarray, str]:
        """Return the rank of each row's true class, and the name of the best single attacker."""
        several = len(attackers) > 1

        def job(part: Problem) -> Arrays:
            outcome = attack(
                views(), part, attackers, self.audit.seed, nested=several, remember=artifacts.arrays
            )
            return {
                "ranks": strongest([outcome], part)[0],
                "best": np.array([best_single(outcome)]),
            }

        settings = [(label, attacker.settings) for label, attacker in attackers.items()]
        artifacts = self.experiment.artifacts.also(
            self.audit.key, self.optic.key, self.on_sensor, settings
        )
        # No attacker is ever stored, so the results of a lone, slow one are kept fold by fold.
        parts = [problem.test_folds] if several else [(fold,) for fold in problem.test_folds]
        stored = [
            artifacts.arrays((*name, folds), partial(job, replace(problem, test_folds=folds)))
            for folds in parts
        ]
        return np.min([part["ranks"] for part in stored], 0), str(stored[0]["best"].item())
