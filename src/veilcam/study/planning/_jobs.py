"""The jobs of a study in their order, each with the seconds that it still needs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from veilcam.audit import IDENTITY, Surface, attack_work, surface_work
from veilcam.core.work import CountedJob, Work, makespan, seconds_for, total_work
from veilcam.data import is_cached
from veilcam.formats import PlannedJob
from veilcam.study._comparison import Comparison
from veilcam.study._phases import CONTROLS_ATTACKED, recording_phase
from veilcam.study.planning._timing import Timing, Timings
from veilcam.study.reconstruction._plan import Attack
from veilcam.tasks.base.artifacts import Job
from veilcam.tasks.base.sensing import Sensing

_RECORDING, _TRAINING = "Recording", "Training and attacking"
_RECORDING_CONTROLS, _CONTROLS = "Recording the controls", "Attacking the controls"
_RECONSTRUCTIONS, _GALLERIES = "Attacking reconstructions", "Searching galleries"
_MEASURING = "Measuring"

# In the seconds in which attacks are counted.
_START_S = 6.0  # for a process to import its libraries
_MEASURING_S = 4.0  # a setting's figures, previews and part of the report
_QUALITY_IMAGE_S, _MOST_QUALITY_IMAGES = 0.015, 1000


@dataclass(frozen=True)
class SettingJobs:
    """The jobs behind one optic."""

    study: Comparison
    experiment: Sensing
    timing: Timing
    slowness: float

    @cached_property
    def missing_share(self) -> float:
        """Of its recordings, those that the frame cache lacks."""
        cached = [is_cached(entry.name) for entry in self.experiment.cache_entries()]
        return 1 - sum(cached) / max(1, len(cached))

    @cached_property
    def controls_done(self) -> bool:
        return self.experiment.audit_artifacts(self.study.audit).holds(CONTROLS_ATTACKED)

    @property
    def records_controls(self) -> bool:
        """A repeated study records them again, unless `VEILCAM_CACHE` has kept its frames."""
        is_kept = self.controls_done and not self.missing_share
        return self._has_identity and self.experiment.separates_people and not is_kept

    def recording(self) -> Iterator[PlannedJob]:
        title = f"record {len(self.experiment.rows):,} rows"
        yield self._job(_RECORDING, title, self.missing_share * self.timing.recording_s)

    def training(self) -> Iterator[PlannedJob]:
        experiment, timing = self.experiment, self.timing
        preparing_s = timing.preparing_s * self.missing_share
        for job in _counted(experiment.training_jobs(self.study.split, self.study.audit)):
            seconds = self._seconds({**job.work, "steps": 0})
            if job.work.get("steps"):
                seconds, preparing_s = seconds + timing.training_s + preparing_s, 0
            yield self._job(_TRAINING, job.title, seconds, done=not job.work)

    def attacks(self) -> Iterator[PlannedJob]:
        for job in _counted(self.experiment.attack_jobs(self.study.split, self.study.audit)):
            yield self._job(_TRAINING, job.title, self._seconds(job.work), done=not job.work)

    def recording_controls(self, separates: bool) -> Iterator[PlannedJob]:
        if self._has_identity and self.experiment.separates_people:
            seconds = self.timing.recording_controls_s + separates * self.timing.separating_s
            title = "record without the person, and without the room"
            yield self._job(_RECORDING_CONTROLS, title, self.records_controls * seconds)

    def controls(self, attacks_clear: bool) -> Iterator[PlannedJob]:
        experiment, audit = self.experiment, self.study.audit
        if not self._has_identity:
            return
        [problem] = [target.problem for target in audit.targets if target.name == IDENTITY]
        for surface in self._image_surfaces:
            names = ["scene_only", "person_only"] * experiment.separates_people
            for name in names + ["clear"] * (attacks_clear and not surface.seen):
                views = experiment.control_views(surface, is_clear=name == "clear")
                work = attack_work(views, problem, audit.attackers)
                models = max(1, len(surface.seen))
                seconds = 0 if self.controls_done else models * self._seconds(work)
                if surface.seen and seconds:
                    seconds += models * self.timing.predicting_s
                yield self._job(_CONTROLS, f"attack {surface.name}: {name}", seconds)

    def reconstructions(self) -> Iterator[PlannedJob]:
        for attack in self.study.attacks_on(self.experiment):
            is_done = self.study.has_measured(self.experiment, attack)
            seconds = 0 if is_done else self._quality_s + self._attack_seconds(attack)
            yield self._job(_RECONSTRUCTIONS, f"reconstruct and attack: {attack.name}", seconds)

    def galleries(self) -> Iterator[PlannedJob]:
        if self.experiment.gallery_sizes:
            kinds = 1 + len(self.study.attacks_on(self.experiment))
            yield self._job(_GALLERIES, "search the galleries", kinds * self.timing.images_s)

    def measuring(self) -> Iterator[PlannedJob]:
        seconds = self.slowness * _MEASURING_S + self._quality_s * self.experiment.optic.imaging
        yield self._job(_MEASURING, "measure and report", seconds)

    @property
    def _quality_s(self) -> float:
        images = len(self.experiment.rows) * self.experiment.shape.frames
        return self.slowness * _QUALITY_IMAGE_S * min(_MOST_QUALITY_IMAGES, images)

    def _attack_seconds(self, attack: Attack) -> float:
        views = self.experiment.example_views(Surface("rebuilt", []), as_image=True)
        attacking = surface_work(self.study.audit, views, risks=False)
        work = total_work([attacking, {"predictions": len(self.experiment.rows)}])
        share = 1 if attack.among is None else float(attack.among.mean())
        return self.timing.reconstructing_s.get(attack.name, 0) + share * self._seconds(work)

    @property
    def _has_identity(self) -> bool:
        return any(target.name == IDENTITY for target in self.study.audit.targets)

    @property
    def _image_surfaces(self) -> list[Surface]:
        names = ("sensor", *self.experiment.IMAGE_SURFACES)
        surfaces = self.experiment.surfaces_to_control(self.study.split)
        return [surface for surface in surfaces if surface.name in names]

    def _seconds(self, work: Work) -> float:
        timing, rows = self.timing, len(self.experiment.rows)
        return seconds_for(
            work,
            {
                "steps": timing.attacker_step_s,
                "predictions": timing.predicting_s / rows,
                "images": timing.images_s / rows,
                "attacks": self.slowness,
            },
        )

    def _job(self, phase: str, title: str, seconds: float, done: bool | None = None) -> PlannedJob:
        done = not seconds if done is None else done
        optic = self.experiment.spec
        return PlannedJob(phase=phase, optic=optic, title=title, done=done, seconds=seconds)


def setting_jobs(study: Comparison, timings: Timings) -> list[SettingJobs]:
    pairs = zip(study.experiments, timings.settings, strict=True)
    return [SettingJobs(study, *pair, timings.attack_slowness) for pair in pairs]


def planned_jobs(settings: Sequence[SettingJobs]) -> list[PlannedJob]:
    """Return the jobs in the order in which they start."""
    # Two spellings of one optic have the same artifacts.
    distinct = list({part.experiment.artifacts: part for part in reversed(settings)}.values())[::-1]
    with_clear = attacker_of_clear(settings)
    parts = [
        *(part.recording() for part in distinct),
        *(part.training() for part in distinct),
        *(part.attacks() for part in distinct),
        *(part.recording_controls(part is distinct[0]) for part in distinct),
        *(part.controls(part is with_clear) for part in distinct),
        *(part.reconstructions() for part in distinct),
        *(part.galleries() for part in distinct),
        *(part.measuring() for part in settings),
    ]
    return [job for jobs in parts for job in jobs]


def attacker_of_clear(settings: Sequence[SettingJobs]) -> SettingJobs | None:
    """Return the setting that the control `clear` counts for, unless it is a setting itself."""
    if any(part.experiment.optic.key == part.experiment.clear_optic.key for part in settings):
        return None
    able = [part for part in settings if not part.experiment.optic.captured]
    return max(able, key=lambda part: part.controls_done, default=None)


def wall_seconds(jobs: Sequence[PlannedJob], setting: SettingJobs, workers: int) -> float:
    """Return the time of all phases, if so many workers each have a core."""
    batches = len(recording_phase([setting.experiment]).jobs)
    total = setting.slowness * _START_S * (1 if workers == 1 else 2)
    for phase, members in groupby(jobs, lambda job: job.phase):
        seconds = [job.seconds for job in members]
        if phase in (_RECORDING, _RECORDING_CONTROLS):
            total += sum(seconds) * math.ceil(batches / workers) / batches
        else:
            total += makespan(seconds, 1 if phase == _MEASURING else workers)
    return total


def _counted(jobs: Sequence[Job]) -> list[CountedJob]:
    return [job for job in jobs if isinstance(job, CountedJob) and job.title]
