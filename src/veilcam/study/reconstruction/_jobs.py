"""The phases that reconstruct images, attack them, measure their quality and search galleries."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil

from veilcam.audit import Audit
from veilcam.study._video_attackers import phase_of_trainings
from veilcam.study.executors._executor import Phase
from veilcam.study.reconstruction._galleries import Galleries
from veilcam.study.reconstruction._measure import ReconstructionStudy
from veilcam.study.reconstruction._plan import Attack, Attacked
from veilcam.tasks.base.artifacts import Job, run_each
from veilcam.tasks.base.splits import Split

# Each job prepares its method afresh, which takes seconds, so there should not be too many.
_FEWEST_ROWS, _MOST_JOBS = 16, 64


def reconstruction_phases(
    studies: Sequence[ReconstructionStudy],
    galleries: Galleries | None,
    split: Split | None,
    audit: Audit,
) -> Iterator[Phase]:
    """Yield the jobs that follow `experiment_phases`. An attack that has ended gets none."""
    unfinished = [
        (study, left)
        for study, rows in _rows_by_job(studies)
        if (left := [row for row in rows if not study.is_measured(row, split, audit)])
    ]
    on_everybody = [(study, row) for study, rows in unfinished for row in rows if row.among is None]
    rebuilding = [job for study, row in on_everybody for job in _rebuilding_jobs(study, row)]
    yield Phase("Reconstructing", rebuilding, "ahead")
    yield phase_of_trainings([study.trainings(row, split, audit) for study, row in on_everybody])

    # Those that train a network come first, as they take longest.
    unfinished.sort(key=lambda part: part[1][0].level != "C")
    jobs: list[Job] = [partial(study.run, rows, split, audit) for study, rows in unfinished]
    yield Phase("Attacking reconstructions", jobs, "training")
    if galleries:
        searches = {name: job for study in studies for name, job in galleries.jobs(study).items()}
        yield Phase("Searching galleries", list(searches.values()), "training")


def _rebuilding_jobs(study: ReconstructionStudy, row: Attack) -> list[Job]:
    """Return the jobs that fill the frame cache with an attack's images."""
    if not isinstance(row.optic, Attacked):
        return []
    recordings = study.sensing.recordings_through(row.optic)
    size = max(_FEWEST_ROWS, ceil(len(recordings) / _MOST_JOBS))
    firsts = range(0, len(recordings), size)
    return [partial(run_each, recordings[first : first + size]) for first in firsts]


def _rows_by_job(
    studies: Sequence[ReconstructionStudy],
) -> list[tuple[ReconstructionStudy, list[Attack]]]:
    """Return the rows of the tables of attacks, in the groups that one job each measures.

    A trained network is never stored, so one job takes every row that needs it. Clear images are
    the same behind every optic, so the first study measures them for all.
    """
    groups: dict[object, tuple[ReconstructionStudy, list[Attack]]] = {}
    for study in studies:
        for row in study.rows:
            method = row.optic.attack_key if isinstance(row.optic, Attacked) else row.name
            name = "clear" if row.name == "clear" else (study.sensing.artifacts, method)
            owner, rows = groups.setdefault(name, (study, []))
            if owner is study:
                rows.append(row)
    return list(groups.values())
