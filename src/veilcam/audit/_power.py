"""What an audit of these rows can show at best, by the intervals that will judge it."""

from collections.abc import Sequence

import numpy as np

from veilcam.audit._attack import tally
from veilcam.audit._findings import as_people
from veilcam.audit._limit import verdict_of
from veilcam.audit._setup import AuditSetup
from veilcam.audit._targets import IDENTITY, Target
from veilcam.audit.risks._judge import people_to_settle
from veilcam.audit.risks._linkability import compared_samples, sample_of
from veilcam.audit.risks._pairs import Pairs, area_under_roc
from veilcam.audit.risks._repeated import counts_to_try
from veilcam.formats import Estimate, LeakageReach

_GUESSERS = 41  # simulated attackers, of whom the median counts
_LINKERS = 21


def target_reach(setup: AuditSetup, target: Target) -> LeakageReach:
    """Return the verdicts that guessing, and always being right, would get on `target`."""
    problem, random = target.problem, np.random.default_rng(setup.seed)
    count, rows = problem.class_count, len(problem.rows)
    limit = setup.limit.on_naming(1 / count)
    guessers = [
        tally(random.integers(count, size=rows) == problem.classes, problem)
        for _ in range(_GUESSERS)
    ]
    typical = sorted(guessers, key=lambda guesser: guesser.interval()[1])[_GUESSERS // 2]
    rate = _pass_rate([guesser.interval() for guesser in guessers], limit)
    # With more units, a guesser's luck would not last.
    level = min(guessers, key=lambda guesser: abs(guesser.value - 1 / count))
    needed = None if rate > 0.5 or level.value >= limit else level.units_to_exclude(limit)
    people, units = len({row.subject for row in setup.rows} - {None}), len(typical.rates)
    doubts = [*setup.doubts, *target.doubts]
    return LeakageReach(
        name=target.name,
        protocol=target.protocol,
        classes=count,
        units=units,
        unit=target.unit,
        baseline=1 / count,
        limit=limit,
        guessing_upper_end=typical.interval()[1],
        pass_rate=0 if doubts else rate,
        people_needed=as_people(needed, units, people, target, setup.limit),
        units_needed=needed,
        can_show_leak=verdict_of(tally(np.ones(rows), problem).interval(), limit) == "leaks",
        releases=max(counts_to_try(setup.rows, target, setup.releases), default=1),
        doubts=doubts,
    )


def linkability_reach(setup: AuditSetup) -> LeakageReach | None:
    """Return the verdict that random scores would get, or None if no pairs can be compared."""
    identity = next((target for target in setup.targets if target.name == IDENTITY), None)
    if identity is None:
        return None
    random = np.random.default_rng(setup.seed)
    everyone = sample_of(setup.rows, identity.problem, random)
    if everyone.people_count < 2:
        return None
    halves = [(Pairs(side), len(side.rows)) for _, side in compared_samples(everyone)]
    areas = [
        area_under_roc([pairs.compare(random.random((rows, rows))) for pairs, rows in halves])
        for _ in range(_LINKERS)
    ]
    reach = float(np.median([area.interval[1] - area.value for area in areas]))
    guessing = Estimate(value=0.5, interval=(0.5 - reach, 0.5 + reach))
    limit, people = setup.limit.on_advantage(0.5), everyone.people_count
    return LeakageReach(
        name="linkability",
        protocol="pairs of rows that were never recorded together",
        classes=people,
        units=people,
        unit="people",
        baseline=0.5,
        limit=limit,
        guessing_upper_end=guessing.interval[1],
        pass_rate=0 if setup.doubts else _pass_rate([area.interval for area in areas], limit),
        people_needed=None if 0.5 + reach < limit else people_to_settle(guessing, limit, people),
        can_show_leak=1 - reach > limit,
        doubts=setup.doubts,
    )


def _pass_rate(intervals: Sequence[tuple[float, float]], limit: float) -> float:
    verdicts = [verdict_of(interval, limit) for interval in intervals]
    return verdicts.count("within-limit") / len(verdicts)
