"""The jobs that studies have in common: record every row, then train and attack."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice, zip_longest

from veilcam.audit import IDENTITY, Audit
from veilcam.core.work import CountedJob, report_work
from veilcam.study._video_attackers import control_attacker_phase, video_attacker_phase
from veilcam.study.executors._executor import Phase
from veilcam.tasks.base.artifacts import Job
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.base.splits import Split

_ROWS_PER_JOB = 16
# The names of the controls' own artifacts are known only once the people have been separated. So
# this empty one tells a dry run that they are done. No work is skipped because of it.
CONTROLS_ATTACKED = ("controls attacked",)


def recording_phase(experiments: Sequence[Sensing]) -> Phase:
    """Fill the frame cache. A row passes every optic in one job, so that it is decoded once."""
    return _by_rows("Recording", (experiment.recordings() for experiment in experiments))


def _by_rows(title: str, recordings: Iterable[Sequence[Job]]) -> Phase:
    rows = list(zip_longest(*recordings))
    batches = (
        list(filter(None, chain(*rows[first : first + _ROWS_PER_JOB])))
        for first in range(0, len(rows), _ROWS_PER_JOB)
    )
    jobs = [
        CountedJob(title, partial(_record, jobs), {"recordings": len(jobs)}) for jobs in batches
    ]
    return Phase(title, jobs, "recording")


def _record(jobs: Iterable[Job]) -> None:
    for job in jobs:
        job()
        report_work("recordings", 1)


def experiment_phases(
    experiments: Sequence[Sensing], split: Split | None, audit: Audit
) -> Iterator[Phase]:
    """Record, train each fold's model, and attack every surface and then its controls."""
    yield recording_phase(experiments)
    # Two spellings of one optic have the same artifacts.
    distinct = {experiment.artifacts: experiment for experiment in experiments}.values()
    yield video_attacker_phase(distinct, split, audit)
    jobs = [job for experiment in distinct for job in experiment.training_jobs(split, audit)]
    # The shorter ones come last, to fill the gaps.
    jobs += [job for experiment in distinct for job in experiment.attack_jobs(split, audit)]
    yield Phase("Training and attacking" if split else "Attacking", jobs, "training")
    if any(target.name == IDENTITY for target in audit.targets):
        yield from _control_phases(list(distinct), split, audit)


def _control_phases(
    experiments: Sequence[Sensing], split: Split | None, audit: Audit
) -> Iterator[Phase]:
    """Settings give equal work the same key, so the clear footage is attacked only once."""
    separations = filter(None, (experiment.separations() for experiment in experiments))
    yield _by_rows("Separating people from backgrounds", islice(separations, 1))
    recordings: dict[str, list[Job]] = {}
    attacks: dict[str | None, Job] = {}
    for experiment in experiments:
        recordings |= experiment.control_recordings()
    yield _by_rows("Recording the controls", recordings.values())
    yield control_attacker_phase(experiments, split, audit)
    for experiment in experiments:
        attacks |= experiment.control_jobs(split, audit)
    yield Phase("Attacking the controls", list(attacks.values()), "training")
    for experiment in experiments:
        experiment.audit_artifacts(audit).arrays(CONTROLS_ATTACKED, dict)
