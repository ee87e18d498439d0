"""Repeated release: telling a person, or an attribute, from as many outputs as real use gives."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from veilcam.audit._attack import strongest, tally
from veilcam.audit._bundles import (
    AGGREGATORS,
    LEAST_FRACTION_OF_PEOPLE,
    TOKEN_VOTE,
    attack_bundles,
    bundle,
    runs_of_releases,
)
from veilcam.audit._folds import Problem
from veilcam.audit._intervals import CONTROL_CONFIDENCE
from veilcam.audit._limit import Limit
from veilcam.audit._targets import IDENTITY, Target
from veilcam.audit.risks._context import RiskContext
from veilcam.data import Row
from veilcam.formats import Control, Estimate, MeasuredRisk

_COUNTS = (100, 50, 25, 10, 5, 2)
_VOTES = [name for name in AGGREGATORS if name.startswith("vote")]
_RELEASES_TO_SEE_CHANGE = 5
_SURE = 0.999  # several counts and aggregators are tried, and any of them can deny a pass


class Attempt(NamedTuple):
    """The attack at one number of releases, as numbers that can be averaged over models."""

    releases: float
    baseline: float
    value: float
    low: float
    high: float
    surely_above: float  # the highest low end of any aggregator, at a stricter confidence
    shuffled: float
    shuffled_low: float
    shuffled_high: float
    shuffled_passed: float
    judged_low: float = 0.0  # these two: the wider interval that judges the control
    judged_high: float = 1.0

    def can_tell(self, limit: Limit) -> bool:
        """Whether there are enough bundles to tell guessing from the limit."""
        width = self.shuffled_high - self.shuffled_low
        return self.baseline + width < limit.on_naming(self.baseline)

    def settles(self, limit: Limit) -> bool:
        """Whether it is within the limit, so that fewer releases need not be tried."""
        return self.can_tell(limit) and self.high < limit.on_naming(self.baseline)


def counts_to_try(rows: Sequence[Row], target: Target, wanted: int) -> list[int]:
    """Return `wanted` or the most releases that the rows allow, then a few lower counts."""
    runs = _runs(rows, target)
    if target.name == IDENTITY:
        most = min(wanted, _longest_bundle(runs, _in_halves(target.problem)))
    else:
        most = min(wanted, _longest_run(runs))
    return [most, *(count for count in _COUNTS if count < most)] if most > 1 else []


def attempt_at(context: RiskContext, target: Target, count: int) -> Attempt | None:
    """Attack bundles of `count` releases, unless too few people have that many."""
    runs, real_and_shuffled = _runs(context.rows, target), (target.problem, target.shuffled[0])
    # More folds leave more rows to enrol on, and two leave room for longer bundles.
    for problems in (real_and_shuffled, map(_in_halves, real_and_shuffled)):
        # An attribute's units are people already, so its runs are whole visits.
        real, control = (
            bundle(_visits(runs, problem) if target.name == IDENTITY else runs, problem, count)
            for problem in problems
        )
        if real:
            return _attempt(context, real, control or _permuted(real, context.seed))
    return None


def repeated_release(
    versions: Sequence[Sequence[Attempt]], wanted: int, limit: Limit
) -> MeasuredRisk | None:
    """Return the count that decides, or None if the data can settle nothing beyond one release.

    That is the fewest releases that are over the limit. If none is, it is the most at which
    the bundles can tell guessing from the limit, as the width of the control's interval shows.
    """
    shared = min(map(len, versions))
    means = np.mean([version[:shared] for version in versions], 0)
    tried = [Attempt(*row) for row in means[::-1].tolist()]
    limits = {attempt: limit.on_naming(attempt.baseline) for attempt in tried}
    over = [attempt for attempt in tried if attempt.surely_above > limits[attempt]]
    above_chance = [attempt for attempt in tried if attempt.surely_above > attempt.baseline]
    clear = [attempt for attempt in above_chance if attempt.low > limits[attempt]]
    likely = [
        attempt
        for attempt in tried
        if attempt.value > limits[attempt] and attempt.low > attempt.baseline
    ]
    decidable = [
        attempt
        for attempt in reversed(tried)
        if attempt.can_tell(limit)
        and (attempt.high < limits[attempt] or attempt.low > attempt.baseline)
    ]
    chosen = next(iter([*clear, *over, *likely, *decidable]), None)
    if chosen is None:
        return None
    count = round(chosen.releases)
    method = (
        f"The attacker sees {count} releases of one person together, and chooses on enrolment "
        "rows how to combine them."
    )
    if count < wanted and chosen not in [*clear, *over, *likely]:
        method += f" The data is too little to settle {wanted}."
    doubt = "An aggregator that was not the one chosen is clearly over the limit."
    return MeasuredRisk(
        value=chosen.value,
        interval=(chosen.low, chosen.high),
        baseline=chosen.baseline,
        control=Control(
            value=chosen.shuffled,
            interval=(chosen.shuffled_low, chosen.shuffled_high),
            passed=chosen.shuffled_passed > 0.5,
            judged_on=(chosen.judged_low, chosen.judged_high),
        ),
        method=method,
        releases=count,
        doubts=[doubt] * bool(over and not clear),
        figures={
            f"{attempt.releases:.0f} releases": Estimate(
                value=attempt.value, interval=(attempt.low, attempt.high)
            )
            for attempt in tried
        },
        curves={"strongest": [(attempt.releases, attempt.value) for attempt in tried]},
        axes=("releases seen", "leakage"),
    )


def _attempt(
    context: RiskContext, real: tuple[np.ndarray, Problem], control: tuple[np.ndarray, Problem]
) -> Attempt:
    values, (members, problem), count = context.views.plain, real, real[0].shape[1]
    names = [*_VOTES, *["mean and change"] * (count >= _RELEASES_TO_SEE_CHANGE)]
    aggregators = {name: AGGREGATORS[name] for name in names}
    outcome = attack_bundles(values, members, problem, aggregators, context.seed)
    outcomes = [outcome]
    if "bag" in context.views:  # the integers may be tokens, whose order means nothing
        counting = {"vote on tokens": TOKEN_VOTE}
        outcomes += [attack_bundles(context.views["bag"], members, problem, counting, context.seed)]
    result = tally(strongest(outcomes, problem)[0] == 0, problem)
    every = (ranks for outcome in outcomes for ranks in outcome.ranks)
    surely = max(tally(ranks == 0, problem).interval(_SURE)[0] for ranks in every)
    vote = {"vote": AGGREGATORS["vote"]}
    ranks = attack_bundles(values, *control, vote, context.seed, nested=False).ranks[0]
    shuffled = tally(ranks == 0, control[1])
    low, high = shuffled.interval(CONTROL_CONFIDENCE)
    return Attempt(
        count,
        1 / problem.class_count,
        result.value,
        *result.interval(),
        surely,
        shuffled.value,
        *shuffled.interval(),
        low <= 1 / control[1].class_count <= high,
        low,
        high,
    )


def _runs(rows: Sequence[Row], target: Target) -> list[np.ndarray]:
    return runs_of_releases([rows[index] for index in target.problem.rows.tolist()], target.problem)


def _visits(runs: Sequence[np.ndarray], problem: Problem) -> list[np.ndarray]:
    """Join each person's runs within a fold: an attacker may collect them over several groups."""
    joined = defaultdict(list)
    for run in runs:
        joined[problem.classes[run[0]], problem.folds[run[0]]].append(run)
    return [np.concatenate(parts) for parts in joined.values()]


def _in_halves(problem: Problem) -> Problem:
    if len(problem.test_folds) < 3:
        return problem
    halves = np.searchsorted(problem.test_folds, problem.folds) % 2
    return replace(problem, folds=halves, test_folds=(0, 1))


def _longest_bundle(runs: Sequence[np.ndarray], problem: Problem) -> int:
    """Return the most releases that enough people have both in a test fold and in another."""
    sizes = np.zeros((problem.class_count, problem.folds.max() + 2), int)
    for run in runs:
        sizes[problem.classes[run[0]], problem.folds[run[0]]] += len(run)
    each = np.minimum(np.sort(sizes)[:, -2], sizes[:, problem.test_folds].max(1))
    return int(np.sort(each)[-int(np.ceil(LEAST_FRACTION_OF_PEOPLE * len(each)))])


def _longest_run(runs: Sequence[np.ndarray]) -> int:
    return sorted(map(len, runs))[-int(np.ceil(LEAST_FRACTION_OF_PEOPLE * len(runs)))]


def _permuted(bundles: tuple[np.ndarray, Problem], seed: int) -> tuple[np.ndarray, Problem]:
    """Swap the classes of whole bundles, where shuffled groups are too uneven to fill bundles."""
    members, problem = bundles
    lots = np.random.default_rng(seed).random(len(members))
    classes = problem.classes.copy()
    classes[np.argsort(problem.folds, kind="stable")] = classes[np.lexsort((lots, problem.folds))]
    return members, replace(problem, classes=classes)
