"""The data and options of a table, the jobs that its figures take, and its controls."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from veilcam.audit import IDENTITY, Attacker, Audit
from veilcam.core.errors import InputError, warn
from veilcam.data import Dataset
from veilcam.formats import Control, Metric, Utility
from veilcam.optics import Optic, create_optic, with_sensor
from veilcam.papers._configuration import Configuration
from veilcam.study import ARTIFACTS, Comparison, Invocation, Phase, audit_for, recording_phase
from veilcam.tasks import goal_for
from veilcam.tasks.action.experiment import ActionExperiment
from veilcam.tasks.action.options import ActionOptions
from veilcam.tasks.base.artifacts import ArtifactCache, Job


@dataclass
class TablePlan:
    """A table's function adds configurations to it, or sets `study`, and asks for figures."""

    dataset: Dataset
    clear: Dataset | None  # the same footage before the camera
    spec: str  # the optic's name
    optic: Optic
    models: list[str]  # as typed; none for the table's own
    options: ActionOptions
    estimators: Mapping[str, Attacker]
    out: Path
    invocation: Invocation
    configurations: list[Configuration] = field(default_factory=list)
    study: Comparison | None = None
    jobs: list[Job] = field(default_factory=list)  # besides those of the two above
    _audits: dict[Path, Audit] = field(default_factory=dict)

    @property
    def artifacts(self) -> ArtifactCache:
        return ArtifactCache(self.out / ARTIFACTS)

    def need_clear_footage(self) -> None:
        if self.optic.captured:
            raise InputError(
                "This table simulates other optics, which captured footage does not allow. "
                "Give the clear footage as DATA, and leave --optic out."
            )

    def experiment(self, spec: str | None = None, **changes: Any) -> ActionExperiment:
        """Behind the table's own optic; or behind `spec`, which then acts on clear footage."""
        options = self.options.model_copy(update=changes)
        if spec is None:
            return ActionExperiment(self.dataset, self.spec, self.optic, options, self.artifacts)
        optic = with_sensor(create_optic(spec, seed=options.seed), options.sensor)
        return ActionExperiment(self.clear or self.dataset, spec, optic, options, self.artifacts)

    def add(self, spec: str | None = None, **changes: Any) -> Configuration:
        """Check a configuration, whose options are the table's with `changes`."""
        experiment = self.experiment(spec, **changes)
        dataset, split = experiment.dataset, experiment.split()
        if dataset.source not in self._audits:
            self._audits[dataset.source] = audit_for(experiment, self.estimators)
        self.configurations.append(Configuration(experiment, split, self._audits[dataset.source]))
        return self.configurations[-1]

    def phases(self) -> Iterator[Phase]:
        if self.study:
            yield from self.study.phases()
        every = self.configurations
        yield recording_phase([config.experiment for config in every])
        tested = {config.experiment.artifacts: config for config in every if config.tests}.values()
        jobs: list[Job] = [job for config in tested for job in config.training_jobs()]
        jobs += [attack.run for config in every for attack in config.attacks]
        jobs += [config.still_control for config in self._first_of_each_optic()]
        yield Phase("Training and attacking", [*jobs, *self.jobs], "training")
        yield Phase(
            "Testing", [job for config in every for job in config.tests.values()], "training"
        )

    def control_notes(self) -> list[str]:
        """Return the notes on the controls, once the jobs have run; and warn of any that fails."""
        stills = [
            (config.experiment.spec, config.still_control())
            for config in self._first_of_each_optic()
        ]
        shuffles = [
            (config.experiment.spec, target, control)
            for config in self.configurations
            for attack in config.attacks
            for target, (_, control) in attack.findings.items()
        ]
        for setting, *_ in self.study.measured if self.study else ():
            stills += [(setting.optic, setting.utility)] if setting.utility else []
            identities = filter(None, (attack.identity for attack in setting.attacks))
            shuffles += [(setting.optic, IDENTITY, leak.shuffled) for leak in identities]
        metric = goal_for(self.options).metric
        return [*_still_frame_notes(stills, metric), *_shuffled_label_notes(shuffles)]

    def _first_of_each_optic(self) -> list[Configuration]:
        """A still frame does not depend on the model, so each optic needs one such control."""
        first: dict[object, Configuration] = {}
        for config in self.configurations:
            if config.tests:
                first.setdefault((config.experiment.dataset.source, config.experiment.spec), config)
        return list(first.values())


def _still_frame_notes(controls: Iterable[tuple[str, Utility]], metric: Metric) -> Iterator[str]:
    """Take each optic's name, with its accuracy from one still frame."""
    for optic, utility in controls:
        if utility.still_gives_label_away:
            warn(metric.giveaway.format(optic=optic, utility=utility))
        yield (
            f"Control: with {optic}, one still frame gives {utility.static_control:.1%} of the "
            f"actions, and the commonest label {utility.baseline:.1%}."
        )


def _shuffled_label_notes(controls: Iterable[tuple[str, str, Control]]) -> Iterator[str]:
    """Take each attack's optic and target, with its accuracy on shuffled labels."""
    values: dict[str, list[float]] = {}
    for optic, target, control in controls:
        name = "identity" if target == IDENTITY else target
        values.setdefault(name, []).append(control.value)
        if not control.passed:
            warn(
                f"With {optic}, an attacker gets {control.value:.0%} of {name} from shuffled "
                "labels, which does not match guessing, so its figures cannot be trusted. Try "
                "another seed; if it fails again, the folds favour some classes."
            )
    for name, found in values.items():
        span = " to ".join(dict.fromkeys(f"{value:.1%}" for value in (min(found), max(found))))
        yield f"Control: with shuffled labels, the attackers get {span} of {name}."
