"""Could the attack have found a leak of twice the limit's advantage? If not, it earns no pass."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
from pydantic import BaseModel

from veilcam.audit._attack import attack, clearly_over, strongest, tally
from veilcam.audit._folds import MANY_ROWS, Problem
from veilcam.audit._intervals import Tally
from veilcam.audit._planting import intraclass_correlation, plant_in_few_values, spread_leaks
from veilcam.audit._targets import Target
from veilcam.audit._views import Views
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._suite import ATTACKERS
from veilcam.formats import PositiveControl

_HIGHEST_IDEAL = 0.99
_QUICK = ("lookup", "columns", "column", "centroid")
_QUICK_ON_MANY_ROWS = (*_QUICK, "pca-lda", "nearest", "gaussian", "weighted", "digits")
_ONE_SIDED_95 = 1.645
_SIMULATED_UNITS, _MOST_SIMULATIONS = 2000, 10
_MOST_SIMULATED_VALUES = 50_000_000
_SAMPLED_COLUMNS = 32


class ControlOutcome(BaseModel):
    planted: PositiveControl | None = None  # None for a surface that never varies
    doubts: list[str] = []


def positive_control(
    views: Views,
    view: Callable[[np.ndarray], Views],
    target: Target,
    attackers: Mapping[str, Attacker],
    limit: float,
    seed: int,
) -> ControlOutcome:
    """Plant a leak in a few of the surface's values, then ask the same of one spread over all.

    Args:
        views: The surface.
        view: Makes the same views of other values.
        target: The signal follows its shuffled classes, so that no real leak can help to find it.
        attackers: The audit's.
        limit: On balanced accuracy.
        seed: For the signal and the attack.
    """
    problem = target.shuffled[0]
    wanted = min(2 * limit - 1 / problem.class_count, max(_HIGHEST_IDEAL, (1 + limit) / 2))
    planted = plant_in_few_values(views.values, views.regions, problem, wanted, seed)
    if planted is None:
        return ControlOutcome()
    result = _attack_planted(view(planted.values), problem, attackers, limit, seed)
    # A surface with very few distinct values cannot carry a leak that reaches the limit.
    passed = result.interval()[1] >= (min(limit, planted.ideal) if planted.exhaustive else limit)
    control = PositiveControl(
        value=result.value,
        interval=result.interval(),
        ideal=planted.ideal,
        planted_in=planted.carriers,
        passed=passed,
    )
    advice = f"Add {target.unit} of each class."
    if not passed:
        doubt = (
            f"The positive control failed. A signal was planted in {planted.carriers} of the "
            f"surface's values, on which an ideal attacker would reach {planted.ideal:.1%}. This "
            f"attack reached {result.value:.1%}, and would have passed that too. {advice}"
        )
        return ControlOutcome(planted=control, doubts=[doubt])
    if planted.ideal < wanted or _unlike_a_spread_leak(views, target.problem, wanted, seed):
        return ControlOutcome(planted=control)
    doubt = (
        "A leak of twice the limit's advantage, spread over all of the surface's values, would "
        f"look much like this to these attackers, so it cannot be ruled out. {advice}"
    )
    return ControlOutcome(planted=control, doubts=[doubt])


def _attack_planted(
    views: Views, problem: Problem, attackers: Mapping[str, Attacker], limit: float, seed: int
) -> Tally:
    def only(names: tuple[str, ...]) -> dict[str, Attacker]:
        return {name: attackers[name] for name in attackers if name in names}

    # Any one attacker that is clearly over the limit denies a pass, so the others need not run.
    if any(attacker.view in views for attacker in only(_QUICK).values()):
        for ranks in attack(views, problem, only(_QUICK), seed, nested=False).ranks:
            if clearly_over(ranks == 0, problem, limit, among=len(attackers) + 1):
                return tally(ranks == 0, problem)
    suite = {name: attacker for name, attacker in attackers.items() if not attacker.batches}
    if len(problem.rows) >= MANY_ROWS:
        suite = only(_QUICK_ON_MANY_ROWS) or suite
    outcome = attack(views, problem, suite or attackers, seed)
    over = (
        ranks
        for ranks in outcome.ranks
        if clearly_over(ranks == 0, problem, limit, among=len(outcome.ranks))
    )
    return tally(next(over, strongest([outcome], problem)[0]) == 0, problem)


def _unlike_a_spread_leak(views: Views, problem: Problem, accuracy: float, seed: int) -> bool:
    """Whether linear attackers rank the true class clearly lower than they would on such a leak.

    Screening finds a signal in a few values from far fewer rows than one in a random direction,
    which is how an embedding leaks. The true class's mean rank shows that long before accuracy.
    """
    values = views["ranks"] if views.regions else views.plain
    real = Views.of_vectors(np.asarray(values, np.float32) if views.regions else values)
    linear = {name: ATTACKERS[name] for name in ("centroid", "pca-lda")}
    found = attack(real, problem, linear, seed, nested=False).ranks

    varying = np.flatnonzero(np.ptp(values, axis=0))
    sampled = varying[:: 1 + len(varying) // _SAMPLED_COLUMNS]
    shared = intraclass_correlation(values[:, sampled][problem.rows], problem)
    own_rows = replace(problem, rows=np.arange(len(problem.rows)))
    width = min(len(varying), _MOST_SIMULATED_VALUES // len(problem.rows))
    draws = min(_MOST_SIMULATIONS, 1 + _SIMULATED_UNITS // len(np.unique(problem.units)))
    centroid = {"centroid": ATTACKERS["centroid"]}
    simulated = [
        attack(Views.of_vectors(surface), own_rows, centroid, seed, nested=False).ranks[0]
        for surface in islice(spread_leaks(own_rows, max(1, width), shared, accuracy, seed), draws)
    ]
    expected, variance = np.mean([_mean_rank(ranks, problem) for ranks in simulated], 0)
    margin = _ONE_SIDED_95 * np.sqrt(variance * (1 + 1 / draws))
    return all(_mean_rank(ranks, problem)[0] > expected + margin for ranks in found)


def _mean_rank(ranks: np.ndarray, problem: Problem) -> tuple[float, float]:
    """Return the true class's mean rank, from 0 for first to 1 for last, and its variance."""
    result = tally((ranks / (problem.class_count - 1)).clip(max=1), problem)
    variance = np.sum((result.weights * (result.rates - result.value)) ** 2)
    # Near chance, each pair of units counts twice where both are tested and enrolled.
    return result.value, float(variance * (2 if len(problem.test_folds) > 1 else 1))
