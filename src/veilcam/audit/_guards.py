"""The checks that a figure must pass before its interval decides the verdict."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from veilcam.audit._attack import clearly_over, tally
from veilcam.audit._attributes import MOST_CLASSES
from veilcam.audit._evidence import Evidence
from veilcam.audit._folds import Problem
from veilcam.audit._intervals import CONTROL_CONFIDENCE, Tally
from veilcam.audit._limit import verdict_of
from veilcam.audit._targets import IDENTITY, MERGE_VALUES, Target
from veilcam.formats import (
    Control,
    PositiveControl,
    Verdict,
)

_AMPLE_UNITS_PER_CLASS = 100
_SURELY_BELOW_BASELINE = 0.99
_SHUFFLE_FAILED = (
    "Shuffled labels do not match the baseline, so this figure cannot be trusted. "
    "Try another seed; if it fails again, the folds favour some classes."
)
_BELOW_BASELINE = (
    "The attacker is clearly below the baseline, which is a fault of the protocol: "
    "enrolment and test rows differ in some systematic way. Check `group` and `label`."
)


def earned_verdict(
    result: Tally,
    limit: float,
    shuffled: Control,
    own: Sequence[Evidence],
    target: Target,
    reliably_named: int,
) -> tuple[Verdict, list[str], PositiveControl | None]:
    """Return the verdict, what stands in the way of a pass, and the positive control if it ran.

    Args:
        result: The chosen attacker's balanced accuracy.
        limit: On that.
        shuffled: The negative control.
        own: The evidence on each version of the surface itself.
        target: What was attacked.
        reliably_named: How many people the attacker names reliably.
    """
    verdict, faults = verdict_of(result.interval(), limit), []
    if not shuffled.passed:
        verdict, faults = "inconclusive", [_SHUFFLE_FAILED]
    elif result.interval(_SURELY_BELOW_BASELINE)[1] < 1 / target.problem.class_count:
        verdict, faults = "inconclusive", [_BELOW_BASELINE]
    if verdict != "leaks":
        faults += dict.fromkeys(doubt for version in own for doubt in version.doubts)
        faults += target.doubts
    if verdict != "within-limit":
        return verdict, faults, None
    faults += _others_over_limit(own, target.problem, limit) or _near_misses(result, target)
    if reliably_named:
        faults.append(
            f"The mean is within the limit, but it reliably names {reliably_named} of the people."
        )
    if faults:
        return "inconclusive", faults, None
    outcome = own[0].control()
    return "inconclusive" if outcome.doubts else verdict, outcome.doubts, outcome.planted


def _others_over_limit(own: Sequence[Evidence], problem: Problem, limit: float) -> list[str]:
    """Return a note if an attacker that was not chosen is clearly over the limit.

    The choice can go wrong on few rows. Intervals are widened for the number of attackers.
    """
    by_attacker = np.mean([version.outcome.ranks == 0 for version in own], 0)
    return [
        f"The {name} attacker, which was not the one chosen, reaches "
        f"{tally(hits, problem).value:.0%}, clearly over the limit."
        for name, hits in zip(own[0].outcome.attackers, by_attacker, strict=True)
        if clearly_over(hits, problem, limit, among=len(by_attacker))
    ][:1]


def _near_misses(result: Tally, target: Target) -> list[str]:
    """A surface that gives a region away names few of its postcodes, but more than chance."""
    count = target.problem.class_count
    if target.name == IDENTITY or count <= MOST_CLASSES:
        return []
    note = (
        "The attacker is clearly above the baseline, so a coarser form of these many values may "
        f"leak. {MERGE_VALUES}"
    )
    return [note] if result.interval()[0] > 1 / count else []


def little_enrolment(verdict: Verdict, target: Target) -> list[str]:
    """Return a note if a pass rests on few units of each class."""
    each = len(np.unique(target.problem.units)) // target.problem.class_count
    if verdict != "within-limit" or each >= _AMPLE_UNITS_PER_CLASS:
        return []
    return [
        f"The attacker had only about {each} {target.unit} of each class to learn from. "
        "One with more may pass the limit."
    ]


def shuffled_control(ranks: Sequence[np.ndarray], target: Target) -> Control:
    """Return whether an attack on shuffled labels matched the baseline, as it must.

    Args:
        ranks: For each version of a surface, the true class's rank as (shuffles, rows).
        target: Holds the shuffles.
    """
    correct = np.mean([version == 0 for version in ranks], 0)
    parts = [
        (hits[shuffle.tested], shuffle.units[shuffle.tested], shuffle.classes[shuffle.tested])
        for hits, shuffle in zip(correct, target.shuffled, strict=True)
    ]
    baseline = 1 / target.problem.class_count
    result = Tally.of(*map(np.concatenate, zip(*parts, strict=True)))
    result = replace(result, worth=target.problem.unit_worth)
    low, high = result.interval(CONTROL_CONFIDENCE)
    return Control(
        value=result.value,
        interval=result.interval(),
        passed=low <= baseline <= high,
        judged_on=(low, high),
    )
