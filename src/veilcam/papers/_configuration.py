"""One model behind one optic, and the figures that a table asks of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from veilcam.audit import IDENTITY, Attacker, Audit, Tally
from veilcam.formats import Estimate, Utility
from veilcam.optics import Optic
from veilcam.papers._attack import TableAttack
from veilcam.papers._draft import Cell
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.plan import backbone_in_words
from veilcam.tasks.base.artifacts import Job
from veilcam.tasks.base.splits import Split, accuracy_utility


@dataclass(frozen=True)
class Configuration:
    """Asking for a figure only notes the job that it takes, and returns a cell that reads it."""

    experiment: ActionExperiment
    split: Split
    audit: Audit
    tests: dict[str, Job] = field(default_factory=dict)  # by the key of the optic
    attacks: list[TableAttack] = field(default_factory=list)

    @property
    def backbone(self) -> str:
        return self.experiment.plan.encoder.backbone if self.experiment.plan.encoder else ""

    @property
    def name(self) -> str:
        plan = self.experiment.plan
        if plan.encoder is None or plan.encoder.pretrained is None:
            return plan.model
        return f"{plan.model} ({backbone_in_words(plan.encoder)})"

    def training_jobs(self) -> list[Job]:
        """Return a job for each fold's model. They are those that a study trains."""
        folds = self.experiment.training_sets(self.split)
        return [partial(self.experiment.fit, *fold) for fold in folds]

    def accuracy(self, optic: Optic | None = None) -> Callable[[], Estimate]:
        """On held-out rows, through the model's own optic unless another is given."""
        hits = self._hits(optic or self.experiment.optic)
        return lambda: self._mean(hits())

    def change_from(self, other: "Configuration") -> Cell:
        """This accuracy less the other's: paired by row, if both have the same rows."""
        before, after = other._hits(other.experiment.optic), self._hits(self.experiment.optic)

        def change() -> Estimate | float:
            if other.experiment.rows is not self.experiment.rows:
                return self._mean(after()).value - other._mean(before()).value
            halved = self._mean((1 + after().astype(float) - before()) / 2)
            low, high = halved.interval
            return Estimate(value=2 * halved.value - 1, interval=(2 * low - 1, 2 * high - 1))

        return change

    def identity(self, optic: Optic | None = None, *, on_sensor: bool = False) -> Cell:
        return next(iter(self.leakage(optic=optic, only=IDENTITY, on_sensor=on_sensor)), None)

    def leakage(
        self,
        attackers: Mapping[str, Attacker] | None = None,
        *,
        optic: Optic | None = None,
        only: str | None = None,
        on_sensor: bool = False,
    ) -> list[Cell]:
        """For each of the audit's targets, or `only` one: what the strongest attacker achieves."""
        attack = TableAttack(
            self.experiment,
            self.audit,
            attackers or self.audit.attackers,
            [target for target in self.audit.targets if only in (None, target.name)],
            optic or self.experiment.optic,
            # Without IFNS the network's input is the sensor's images, at their full size.
            on_sensor or "ifns" in self.experiment.plan.without,
        )
        self.attacks.append(attack)
        return [partial(attack.leakage, target.name) for target in attack.targets]

    def still_control(self) -> Utility:
        """Return the accuracy of a classifier that is given one still frame of each clip."""
        still = self.experiment.still_control(self.split, self.audit)
        truth = self.experiment.truth[self.split.problem.tested]
        return accuracy_utility(still, still, np.bincount(truth).max() / len(truth), self.split)

    def _hits(self, optic: Optic) -> Callable[[], np.ndarray]:
        models = partial(self.experiment.fold_models, self.split)
        rows = np.flatnonzero(self.split.problem.tested)
        hits = self.tests[optic.key] = partial(
            self.experiment.hits, models, self.split, optic, rows
        )
        return hits

    def _mean(self, hits: np.ndarray) -> Estimate:
        problem = self.split.problem
        return Tally.of(hits, problem.units[problem.tested]).estimate()
