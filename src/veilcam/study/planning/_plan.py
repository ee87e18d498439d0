"""Check a study's input as the driver would, and describe it in place of running it."""

from collections.abc import Callable, Iterator, Sequence

import loky
import numpy as np
import psutil

from veilcam.audit import linkability_reach, target_reach
from veilcam.core.cache_folder import temporary_frames
from veilcam.core.errors import noting_warnings, shareable
from veilcam.core.meter import never_silent
from veilcam.core.rehearsal import without_backbones
from veilcam.formats import PlannedFold, PlannedSplit, StudyPlan, UtilityReach
from veilcam.nn import pick_device
from veilcam.study._comparison import Comparison
from veilcam.study._disk import disk_uses
from veilcam.study._output import data_summary
from veilcam.study.executors._choice import count_workers
from veilcam.study.planning._jobs import planned_jobs, setting_jobs, wall_seconds
from veilcam.study.planning._resources import disk_needs, memory_bytes
from veilcam.study.planning._timing import Timing, rehearse
from veilcam.tasks.base.splits import Split


@temporary_frames()
def plan_only(plan: Callable[[], Comparison], workers: int | None, ray: str | None) -> StudyPlan:
    """Return what `execute` would do with the same arguments."""
    with never_silent("Planning"), without_backbones():
        with noting_warnings() as notices:
            study = plan()
        count, threads = count_workers(workers, ray, light=study.light)
        audit, data = study.audit, data_summary(study.dataset)
        timings = rehearse(study.experiments, audit, threads)
        settings = setting_jobs(study, timings)
        jobs = planned_jobs(settings)
        return StudyPlan(
            task=study.options.task,
            preliminary=study.options.quick,
            optics=[experiment.spec for experiment in study.experiments],
            rows=data.rows,
            people=data.people,
            groups=data.groups,
            split=_planned_split(study.split) if study.split else None,
            jobs=jobs,
            device=pick_device().type,
            workers=count,
            seconds=wall_seconds(jobs, settings[0], min(count, loky.cpu_count())),
            memory=memory_bytes(study, timings.memory, count),
            # What this process holds is part of the estimate.
            free_memory=psutil.virtual_memory().available + psutil.Process().memory_info().rss,
            gpu_memory=timings.gpu_memory,
            disk=disk_uses(disk_needs(settings, count)),
            not_estimated=list(_not_estimated(study, timings.settings, ray)),
            utility=_utility_reach(study),
            targets=[target_reach(audit, target) for target in audit.targets],
            linkability=linkability_reach(audit),
            not_measured=audit.not_measured,
            releases=audit.releases,
            image_doubts=list(study.experiments[0].faces.doubts),
            warnings=shareable(notices),
        )


def _planned_split(split: Split) -> PlannedSplit:
    units = split.problem.units
    tests = (split.problem.folds == fold for fold in split.problem.test_folds)
    folds = [
        PlannedFold(
            training_rows=int(np.sum(~test)),
            training_units=len(np.unique(units[~test])),
            test_rows=int(np.sum(test)),
            test_units=len(np.unique(units[test])),
        )
        for test in tests
    ]
    return PlannedSplit(protocol=split.protocol, unit=split.unit, folds=folds)


def _utility_reach(study: Comparison) -> UtilityReach | None:
    if not (study.split and (best := study.experiments[0].best_utility(study.split))):
        return None
    goal, baseline = study.goal, study.experiments[0].utility_baseline(study.split)
    reached = goal.shown_by(best.interval(), baseline)
    return UtilityReach(
        goal=goal,
        units=len(best.rates),
        unit=study.split.unit,
        best_lower_end=best.interval()[0],
        baseline=baseline,
        can_be_shown=reached,
        units_needed=None if reached else best.units_to_exclude(max(goal.threshold, baseline)),
    )


def _not_estimated(study: Comparison, timings: Sequence[Timing], ray: str | None) -> Iterator[str]:
    audit, first = study.audit, study.experiments[0]
    yield from (sentence for timing in timings for sentence in timing.not_estimated)
    if ray is not None:
        yield "the Ray cluster, which was not contacted. The figures are for one process here."
    if audit.analyses:
        yield f"the further analyses ({', '.join(audit.analyses)})."
    # Of the built-in attackers, only those of faces and the video models have settings.
    if own := [
        name
        for name, attacker in audit.attackers.items()
        if attacker.settings and not (attacker.steps or name in first.faces.attackers)
    ]:
        yield f"the attackers {', '.join(own)}, which count as if they were linear."
    if audit.targets and first.separable and first.options.pretrained and _has_photographs(study):
        yield "`scene_only` and `person_only`, in case a detector finds people in the photographs."
    if audit.targets and not audit.preliminary:
        yield "the checks that run only where a surface is about to pass."


def _has_photographs(study: Comparison) -> bool:
    return max(study.experiments[0].frame_counts) == 1
