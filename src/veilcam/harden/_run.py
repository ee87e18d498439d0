"""`harden`: a study whose settings are release encoders and designed optics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

from veilcam.audit import IDENTITY
from veilcam.core.errors import InputError, Notice
from veilcam.data import load_dataset
from veilcam.formats import HardenKeywords, HardenOptions, Setting, documented
from veilcam.harden._choice import hardened_answer, ranked
from veilcam.harden._designed import Designer
from veilcam.harden._options import design_kinds, release_encoders
from veilcam.harden._policy import PolicySearch
from veilcam.optics import OpticLike
from veilcam.results import StudyResults
from veilcam.study import (
    ARTIFACTS,
    Comparison,
    Differences,
    Invocation,
    Measured,
    Phase,
    control_warnings,
    execute,
    experiment_phases,
    named_optics,
    recording_phase,
)
from veilcam.tasks import TASKS, option_fields, task_options
from veilcam.tasks.base.artifacts import ArtifactCache
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.hardening import HardenedExperiment, Hardening
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.base.splits import Split


@documented(HardenOptions.model_fields | option_fields("harden"))
def harden_camera(
    data: str | Path,
    optic: OpticLike,
    *,
    out: str | Path,
    workers: int | None = None,
    ray: str | None = None,
    **options: Unpack[HardenKeywords],
) -> StudyResults:
    """Learn the release encoder and output policy that leak least, and design other optics.

    A repeated call resumes. An option that the task would ignore is refused.

    A `code` encoder quantises the plain model's frozen embedding. It is trained against three
    adversaries that know the task's answer, and one is replaced every 50 steps, since against a
    fixed adversary a code only moves its leak. They take no part in the audit.

    A designed mask has 33 Zernike terms, within 300 micrometres of sag and 15 degrees of slope, in
    acrylic across the 4 mm pupil of an 8 mm lens. Designed patterns have 32 x 32 cells, and are
    written for a 1024 x 768 micromirror device, each followed by its complement.

    Args:
        data: Labelled recordings with a `subject` for each: a folder, or a table that lists them.
        optic: A spec such as "film:layers=10", a `LinearOptic` or a PSF array.
        out: The folder that gets results.json, report.html, the models and the designed optics.
        workers: The processes that share the work. By default, one a core for a small model.
        ray: The address of a Ray cluster that shares the work, in place of `workers`.
        **options

    Returns:
        What results.json holds. The first setting is the encoder to use, with its output policy.
        The other encoders follow, then the plain model, the optics `beside`, and the designed ones.

    >>> results = harden_camera("clips/", "film:layers=10", out="out/")  # doctest: +SKIP
    >>> results.settings[0].leakage["released"]["subject"].verdict  # doctest: +SKIP
    'within-limit'
    """
    return execute(partial(_HardeningStudy, Path(data), optic, Path(out), options), workers, ray)


class _HardeningStudy(Comparison):
    """Compares each release encoder with the plain model, and with other and designed optics."""

    split: Split

    def __init__(self, data: Path, optic: OpticLike, out: Path, values: Mapping[str, Any]) -> None:
        own = {name: values[name] for name in values if name in HardenOptions.model_fields}
        options = task_options({name: values[name] for name in values.keys() - own}, "harden")
        task = TASKS[options.task]
        hardening: Hardening = task.hardening_class(HardenOptions.checked(own, "harden"))
        encoders = release_encoders(hardening, options.task)
        optics = named_optics([optic, *hardening.options.beside], options)
        kinds = design_kinds(hardening, options.task, next(iter(optics.values())))
        dataset = load_dataset(data, require=task.experiment_class.COLUMNS)
        behind, artifacts = partial(task.experiment_class, dataset), ArtifactCache(out / ARTIFACTS)
        experiments = [behind(*camera, options, artifacts) for camera in optics.items()]
        has_objects = not isinstance(optic, str)
        choices = {"optic": experiments[0].spec if has_objects else optic}
        groups = [options, hardening.options]
        called = Invocation("harden", {"DATA": data}, out, groups, choices, has_objects)
        super().__init__(dataset, experiments, out, called)
        if not any(target.name == IDENTITY for target in self.audit.targets):
            raise InputError(
                f"{dataset.source}: identity cannot be measured, so there is nothing to harden "
                "against. Give a `subject` column, with at least two people in two groups each."
            )
        plain = experiments[0]
        assert isinstance(plain, Experiment)
        self._hardening, self._vocabularies = hardening, hardening.vocabularies(plain)
        self._hardened = [
            hardening.experiment_class(release)(plain, spec, release)
            for release, spec in encoders.items()
        ]
        self._designers = [Designer(kind, hardening, plain, self.split) for kind in kinds]
        names = [hardened.name for hardened in self._hardened] + list(optics)
        names += [f"designed {kind}" for kind in kinds]
        self.reserve(names, [designer.folder for designer in self._designers])

    def phases(self) -> Iterator[Phase]:
        yield recording_phase([designer.clear for designer in self._designers[:1]])
        jobs = [job for designer in self._designers for job in designer.jobs()]
        yield Phase("Designing optics", jobs, "training")
        unhardened = [*self.experiments, *(designer.experiment() for designer in self._designers)]
        # An encoder that reads the plain model's embedding has to wait for that model.
        later = [hardened for hardened in self._hardened if "embedding" in hardened.BORROWED]
        first = [hardened for hardened in self._hardened if hardened not in later]
        yield from experiment_phases([*first, *unhardened], self.split, self.audit)
        yield from experiment_phases(later, self.split, self.audit)
        yield self.measuring_phase([*self._hardened, *unhardened])
        yield from self._policy_phases()

    def measure(self, experiment: Sensing, folder: str) -> Measured:
        measured = super().measure(experiment, folder)
        release = experiment.encoder_spec if isinstance(experiment, HardenedExperiment) else None
        update = {"release": release, "designed": experiment.FITTED_OPTIC}
        return measured._replace(setting=measured.setting.model_copy(update=update))

    def _policy_phases(self) -> Iterator[Phase]:
        """Rank the encoders, add an output policy to the best, and attack what that publishes."""
        count, metric = len(self._hardened), self.goal.metric
        settings = [measured.setting for measured in self.measured]
        ranking = ranked(settings[:count], settings[count], self._hardening.max_cost, metric)
        best, *others = map(settings.index, ranking)
        experiment = self._hardened[best]
        search = PolicySearch(experiment, self.split, self.audit, self._hardening, metric)
        choose = partial(search.chosen, self._vocabularies)
        yield Phase("Running the best encoder", search.token_jobs(), "training")
        yield Phase("Choosing an output policy", [choose], "training")
        experiment.policy = choose()
        jobs = experiment.training_jobs(self.split, self.audit)
        yield Phase("Attacking the policy's output", jobs, "training")
        yield Phase("Measuring", [partial(self._put_first, best, others)], "local")

    def _put_first(self, best: int, others: Sequence[int]) -> None:
        """Measure the encoder of this number again, with its policy, and put it before the rest."""
        experiment, count = self._hardened[best], len(self._hardened)
        measured = self.measure(experiment, self.folders[best])
        assert measured.model
        update = {"policy": experiment.policy}
        measured = measured._replace(
            setting=measured.setting.model_copy(update=update),
            model=replace(
                measured.model, settings=measured.model.settings.model_copy(update=update)
            ),
        )
        self.measured[:count] = [measured, *(self.measured[index] for index in others)]

    def conclusions(self, settings: Sequence[Setting]) -> dict[str, Any]:
        unhardened = settings[len(self._hardened) :]
        plain, max_cost = unhardened[0], self._hardening.max_cost
        return {
            "answer": hardened_answer(settings, plain, max_cost, self.goal, self.people),
            "differences": Differences(settings, self.goal).table([plain]),
            "safe_intervals": [],
            "warnings": control_warnings(unhardened, self.goal),
        }

    def write(self, result: StudyResults, draft: Path, notices: Sequence[Notice]) -> None:
        for designer in self._designers:
            designer.export(draft)
        super().write(result, draft, notices)
