"""Hand the long parts of a study to workers, before the study itself asks for them."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain, zip_longest

from veilcam.audit import Audit
from veilcam.core.progress import track
from veilcam.nn import pick_device
from veilcam.study.executors._choice import workers_for
from veilcam.study.executors._jobs import Workers
from veilcam.tasks.base.artifacts import Job
from veilcam.tasks.base.experiment import Experiment
from veilcam.tasks.base.sensing import Sensing
from veilcam.tasks.base.splits import Split
from veilcam.training import ProcessGroup

_ROWS_PER_JOB = 16


def spread(
    sensings: Sequence[Sensing],
    split: Split | None,
    audit: Audit,
    count: int | None,
    ray: str | None,
) -> str:
    """Record, train and attack on `count` processes or on a cluster. Returns their device."""
    with workers_of(sensings[0], count, ray) as workers:
        if workers is None:
            return pick_device().type
        hand_out(workers, sensings, split, audit)
        return workers.device


def workers_of(
    sensing: Sensing, count: int | None, ray: str | None
) -> AbstractContextManager[Workers | None]:
    return workers_for(count, ray, work=sensing.work_folder, light=sensing.light)


def hand_out(
    workers: Workers, sensings: Sequence[Sensing], split: Split | None, audit: Audit
) -> None:
    workers.run(recording_jobs(sensings), "Recording")
    # Two spellings of one optic have the same pieces.
    distinct = {one.work: one for one in sensings}.values()
    jobs: list[Job] = []
    for one in distinct:
        if split and isinstance(one, Experiment):
            jobs += one.training_jobs(split, audit)
    # The shorter ones come last, to fill the gaps.
    jobs += [job for one in distinct for job in one.attack_jobs(split, audit)]
    workers.run(jobs, "Training and attacking" if split else "Attacking", training=True)


def record_together(sensing: Sensing, team: ProcessGroup) -> None:
    """Each of the processes that will train together records its share of the rows."""
    if team.size > 1:
        own = team.share(sensing.recordings())
        _each(track(own, "Recording", len(own)))
        team.wait()


def recording_jobs(sensings: Sequence[Sensing]) -> list[Job]:
    """A row passes every optic in one job, so that it is decoded once."""
    rows = list(zip_longest(*(one.recordings() for one in sensings)))
    return [
        partial(_each, list(filter(None, chain(*rows[first : first + _ROWS_PER_JOB]))))
        for first in range(0, len(rows), _ROWS_PER_JOB)
    ]


def _each(jobs: Iterable[Job]) -> None:
    for job in jobs:
        job()
