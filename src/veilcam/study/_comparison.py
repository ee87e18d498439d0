"""The study that compares settings, and writes results, a report and a model for each."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from veilcam.attacks import load_recogniser
from veilcam.audit import Attacker, Audit, describe
from veilcam.core.errors import InputError, Notice, shareable
from veilcam.data import Dataset, data_digest
from veilcam.formats import Leakage, Method, Preview, Reconstruction, Setting
from veilcam.optics import sensor_summary
from veilcam.outputs import PRIVATE_PREDICTIONS, PRIVATE_WARNINGS, write_private_warnings
from veilcam.report import recording_warnings, write_study_report
from veilcam.results import StudyResults, write_predictions
from veilcam.study._driver import Study
from veilcam.study._objects import audit_for
from veilcam.study._output import REPORT, RESULTS, data_summary, model_folders, study_output
from veilcam.study._phases import experiment_phases
from veilcam.study._record import REPEAT_SCRIPT, Invocation
from veilcam.study.conclusions._answer import answer
from veilcam.study.conclusions._cross_fitting import people_of
from veilcam.study.conclusions._differences import Differences
from veilcam.study.conclusions._frontier import frontier
from veilcam.study.conclusions._safe_intervals import safe_intervals
from veilcam.study.conclusions._warnings import control_warnings, readable_image_warnings
from veilcam.study.executors._executor import Phase
from veilcam.study.reconstruction._galleries import plan_galleries
from veilcam.study.reconstruction._jobs import reconstruction_phases
from veilcam.study.reconstruction._measure import ReconstructionStudy
from veilcam.study.reconstruction._plan import Attack, plan_attacks
from veilcam.tasks import goal_for
from veilcam.tasks.base.model import Model
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.base.splits import Split


class Measured(NamedTuple):
    """A setting's figures, its model, and the report's images of its surfaces and attacks."""

    setting: Setting
    model: Model[Any] | None
    previews: dict[str, Preview]
    strips: dict[str, Preview]


def plan_folds_and_audit(
    experiment: Sensing, estimators: Mapping[str, Attacker]
) -> tuple[Split | None, Audit]:
    """Return the folds, if there is a model to test, and the audit that every optic shares."""
    dataset, split = experiment.dataset, experiment.split()
    audit = audit_for(experiment, estimators)
    # Looking at the targets says what cannot be audited before the long work.
    if not audit.targets and split is None:
        raise InputError(
            f"{dataset.source}: nothing to audit. Identity takes at least two people who each "
            "appear in two groups."
        )
    return split, audit


def audit_experiment(
    reconstructions: ReconstructionStudy, split: Split | None, audit: Audit
) -> tuple[Model[Any] | None, Leakage, list[Reconstruction]]:
    """Return the model with its figures, each surface's verdicts, and the table of attacks."""
    experiment = reconstructions.sensing
    model, surfaces, artifacts, _ = measurement = experiment.measure(split, audit)
    leakage = audit.run(surfaces, artifacts.arrays, f"{experiment.spec}: attacking")
    leakage, attacks = reconstructions.attack(measurement, audit, leakage)
    return model and model.with_leakage(leakage), leakage, attacks


class Comparison(Study[StudyResults]):
    """Experiments that share their data, options, folds and audit: one for each optic.

    Attributes:
        folders: Where each setting's model goes, relative to the output.
        people: Each row's person, as a number, by which a choice among settings is cross-fitted.
        measured: The settings in the order of the results. The last phase fills it.
    """

    def __init__(
        self,
        dataset: Dataset,
        experiments: Sequence[Sensing],
        out: Path,
        invocation: Invocation,
        estimators: Mapping[str, Attacker] | None = None,
    ) -> None:
        first = experiments[0]
        self.dataset, self.experiments, self.out = dataset, experiments, out
        self.invocation = invocation
        self.options, self.light = first.options, first.light
        self.goal = goal_for(self.options)
        self.artifacts = first.all_artifacts
        recogniser = (
            load_recogniser(self.options.faces) if self.options.faces else first.faces.recogniser
        )
        self._reconstructions = {
            experiment: ReconstructionStudy(experiment, plan_attacks(experiment), recogniser)
            for experiment in experiments
        }
        self.split, self.audit = plan_folds_and_audit(first, estimators or {})
        self._galleries = plan_galleries(first, recogniser)
        self.people = people_of(dataset.rows)
        self.measured: list[Measured] = []
        self.reserve([experiment.spec for experiment in experiments])

    def reserve(self, names: Sequence[str], other_folders: Sequence[str] = ()) -> None:
        """Check that the output has room for a model of each name, and for `other_folders`."""
        self.folders = model_folders(names)
        files = (file for experiment in self.experiments for file in experiment.optic.files)
        folders = [*self.folders, *other_folders] if self.split else []
        self.output = study_output(self.out, folders, [self.dataset.source, *files])

    def attacks_on(self, experiment: Sensing) -> Sequence[Attack]:
        return self._reconstructions[experiment].attacks

    def has_measured(self, experiment: Sensing, attack: Attack) -> bool:
        """Whether an earlier run has finished that attack, with the same attackers and folds."""
        return self._reconstructions[experiment].is_measured(attack, self.split, self.audit)

    def phases(self) -> Iterator[Phase]:
        yield from experiment_phases(self.experiments, self.split, self.audit)
        studies = list(self._reconstructions.values())
        yield from reconstruction_phases(studies, self._galleries, self.split, self.audit)
        yield self.measuring_phase(self.experiments)

    def measuring_phase(self, experiments: Sequence[Sensing]) -> Phase:
        """Add each experiment to `measured`, with its model in the next of `folders`."""

        def add(experiment: Sensing, folder: str) -> None:
            self.measured.append(self.measure(experiment, folder))

        pairs = zip(experiments, self.folders, strict=True)
        return Phase("Measuring", [partial(add, *pair) for pair in pairs], "local")

    def measure(self, experiment: Sensing, folder: str) -> Measured:
        """Turn what the jobs have stored into figures."""
        study = self._reconstructions.get(experiment) or ReconstructionStudy(experiment, [], None)
        model, leakage, attacks = audit_experiment(study, self.split, self.audit)
        setting = Setting(
            optic=experiment.spec,
            model=folder if model else None,
            simulated=experiment.optic.simulated,
            hides_detail=experiment.hides_detail,
            utility=model.settings.utility if model else None,
            leakage=leakage,
            identity="measured" if "subject" in leakage.get("sensor", {}) else "not measured",
            quality=study.quality(),
            attacks=attacks,
            not_measured=self.audit.not_measured,
        )
        if self._galleries:
            setting = self._galleries.added_to(setting, study)
        return Measured(setting, model, study.previews(model), study.strips())

    def conclusions(self, settings: Sequence[Setting]) -> dict[str, Any]:
        """Return the results' `answer`, `differences`, `safe_intervals` and `warnings`."""
        optics = [experiment.optic for experiment in self.experiments]
        quick, differences = self.options.quick, Differences(settings, self.goal)
        found = answer(settings, self.goal, self.people, preliminary=quick)
        about = next((setting for setting in settings if setting.name == found.about), settings[0])
        return {
            "answer": found,
            "differences": differences.table([differences.clean, about]),
            # An empty interval would read as a finding that no value is safe.
            "safe_intervals": [] if quick else safe_intervals(settings, optics, self.goal),
            "warnings": control_warnings(settings, self.goal) + readable_image_warnings(settings),
        }

    def conclude(self, notices: Sequence[Notice], device: str) -> StudyResults:
        settings = [measured.setting for measured in self.measured]
        conclusions = self.conclusions(settings)
        leading = recording_warnings({setting.name: setting.leakage for setting in settings})
        conclusions["warnings"] = [*leading, *conclusions["warnings"], *shareable(notices)]
        return StudyResults(
            task=self.options.task,
            preliminary=self.options.quick,
            settings=settings,
            frontier=frontier(settings, self.goal),
            data=data_summary(self.dataset),
            method=self._method(settings, device),
            run=self.invocation.record(data_digest(self.dataset)),
            **conclusions,
        ).stored_at(self.out / RESULTS)

    def write(self, result: StudyResults, draft: Path, notices: Sequence[Notice]) -> None:
        write_private_warnings(draft / PRIVATE_WARNINGS, notices)
        write_predictions(draft / PRIVATE_PREDICTIONS, result, self.dataset)
        self.invocation.write_script(draft / REPEAT_SCRIPT)
        previews = {measured.setting.name: measured.previews for measured in self.measured}
        strips = {measured.setting.name: measured.strips for measured in self.measured}
        for setting, model, *_ in self.measured:
            if model and setting.model:
                model.write(draft / setting.model)
        result.save(draft / RESULTS)
        write_study_report(result, previews, draft / REPORT, strips=strips)

    def _method(self, settings: Sequence[Setting], device: str) -> Method:
        first, options, split = self.experiments[0], self.options, self.split
        details = first.method_details()
        if split:
            folds = len(split.problem.test_folds)
            details |= {"folds": folds, "protocol": split.protocol, "goal": self.goal}
        return Method(
            version=version("veilcam"),
            seed=options.seed,
            working_size=first.shape.working_size,
            sensor=sensor_summary({e.spec: e.optic for e in self.experiments}, options.sensor),
            max_advantage=options.max_advantage,
            max_times_chance=options.max_times_chance,
            releases=options.releases,
            attackers=describe(self.audit.attackers, [setting.leakage for setting in settings]),
            device=device,
            **details,
            **options.model_dump(include={"min_accuracy", "max_degrees"}),
        )
