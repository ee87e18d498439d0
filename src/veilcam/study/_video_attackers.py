"""Each training of a video attacker as a job of its own, since it takes as long as a model's."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from veilcam.audit import Audit
from veilcam.study.executors._executor import Phase
from veilcam.tasks.base.artifacts import ArtifactCache, Job
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.base.splits import Split


def video_attacker_phase(
    experiments: Iterable[Sensing], split: Split | None, audit: Audit
) -> Phase:
    """Return the trainings on those surfaces of images that no model has a part in."""
    trainings = []
    for experiment in experiments if _has_video_attackers(audit) else ():
        artifacts = attack_artifacts(experiment, split, audit)
        trainings += [
            artifacts.jobs_for(audit.trainings(surface))
            for surface in experiment.surfaces_to_control(split)
            if surface.name in ("sensor", *experiment.IMAGE_SURFACES) and not surface.seen
        ]
    return phase_of_trainings(trainings)


def control_attacker_phase(
    experiments: Iterable[Sensing], split: Split | None, audit: Audit
) -> Phase:
    """Return the trainings on the surfaces' controls, which must have been recorded."""
    trainings = []
    for experiment in experiments if _has_video_attackers(audit) else ():
        artifacts = experiment.audit_artifacts(audit)
        if controls := audit.image_controls(artifacts.arrays):
            attacked = controls.attacked(experiment.surfaces_to_control(split))
            trainings += [artifacts.jobs_for(audit.trainings(*control)) for control in attacked]
    return phase_of_trainings(trainings)


def phase_of_trainings(trainings: Sequence[dict[Path, Job]]) -> Phase:
    """Join what `ArtifactCache.jobs_for` has listed. A training that settings share runs once."""
    distinct = {file: job for jobs in trainings for file, job in jobs.items()}
    return Phase("Training video attackers", list(distinct.values()), "ahead")


def attack_artifacts(sensing: Sensing, split: Split | None, audit: Audit) -> ArtifactCache:
    """Return the cache of `sensing.measure`, without loading any model."""
    if split and isinstance(sensing, Experiment):
        return sensing.fold_artifacts(split, audit)
    return sensing.audit_artifacts(audit)


def _has_video_attackers(audit: Audit) -> bool:
    return any(attacker.steps for attacker in audit.attackers.values())
