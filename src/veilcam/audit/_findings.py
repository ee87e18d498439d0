"""From what attackers achieved to a figure, an interval and a verdict."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from veilcam.audit._attack import strongest, tally
from veilcam.audit._evidence import Evidence
from veilcam.audit._folds import Problem
from veilcam.audit._guards import earned_verdict, little_enrolment, shuffled_control
from veilcam.audit._limit import Limit
from veilcam.audit._named import reliably_named
from veilcam.audit._targets import IDENTITY, Target
from veilcam.formats import (
    SEVERITY,
    Estimate,
    Leak,
    RowScores,
)

_TOP_K = (2, 3, 5)


class Finding(NamedTuple):
    leak: Leak
    hits: np.ndarray  # (models, rows)


def finding(
    pool: Sequence[Sequence[Evidence]], target: Target, limits: Limit, people: int
) -> Finding:
    """Return the figure and verdict of the strongest attack on a surface.

    `pool` holds the evidence on its versions, then that on each of its descendants.
    `people` is the number of those in the data, or 0 if nobody is named.
    """
    problem, own = target.problem, pool[0]
    all_ranks, guesses, winners = [], [], Counter[tuple[int, str]]()
    # Each model is attacked on its own, and the figures are averaged: pooled features of
    # different models would tell the attacker which fold a person is in.
    for version in range(max(map(len, pool))):
        outcomes = [versions[version % len(versions)].outcome for versions in pool]
        candidates = [
            (place, str(name))
            for place, outcome in enumerate(outcomes)
            for name in outcome.attackers
        ]
        ranks, chosen = strongest(outcomes, problem)
        all_ranks.append(ranks)
        firsts = [outcome._replace(ranks=outcome.guesses) for outcome in outcomes]
        guesses.append(strongest(firsts, problem)[0])
        winners.update(candidates[index] for index in chosen)
    place, attacker = winners.most_common(1)[0][0]
    hits = np.array(all_ranks) == 0
    correct = hits.mean(0)
    result = tally(correct, problem)

    tested = problem.classes[problem.tested]
    baseline = 1 / problem.class_count
    limit = limits.on_naming(baseline)
    control = shuffled_control([version.shuffled for version in pool[place]], target)
    by_attacker = np.mean([version.outcome.ranks == 0 for version in own], 0)
    named = reliably_named(guesses, problem) if target.name == IDENTITY else None
    verdict, faults, planted = earned_verdict(result, limit, control, own, target, named or 0)
    to_settle = result.units_to_exclude(limit) if verdict == "inconclusive" and not faults else None
    reciprocal_rank = tally((1 / (1 + np.array(all_ranks))).mean(0), problem).estimate()
    stock = own[0].off_the_shelf
    leak = Leak(
        value=result.value,
        interval=result.interval(),
        baseline=baseline,
        attacker=attacker,
        via=pool[place][0].surface,
        verdict=verdict,
        advantage=(result.value - baseline) / (1 - baseline),
        limit=limit,
        accuracy=correct[problem.tested].mean(),
        commonest=np.bincount(tested).max() / len(tested),
        classes=problem.class_count,
        rows=len(tested),
        units=len(result.rates),
        unit=target.unit,
        protocol=target.protocol,
        ladder={
            str(name): tally(hit, problem).value
            for name, hit in zip(own[0].outcome.attackers, by_attacker, strict=True)
        },
        shuffled=control,
        planted=planted,
        reliably_named=named,
        units_to_settle=to_settle,
        people_to_settle=as_people(to_settle, len(result.rates), people, target, limits),
        seen=_among(hits, [version.seen for version in own], problem),
        unseen=_among(
            hits, [None if version.seen is None else ~version.seen for version in own], problem
        ),
        off_the_shelf=None if stock is None else tally(stock == 0, problem).estimate(),
        # The gallery has one entry for each person, so average precision is 1 / rank.
        mean_average_precision=reciprocal_rank if target.name == IDENTITY else None,
        top_k={
            k: tally((np.array(all_ranks) < k).mean(0), problem).estimate()
            for k in _TOP_K
            if k < problem.class_count
        },
        notes=[*target.notes, *faults, *little_enrolment(verdict, target), *own[0].notes],
        doubts=faults,
    )
    return Finding(leak.with_row_scores(_row_scores(correct, problem)), hits)


def estimate_with_rows(correct: np.ndarray, problem: Problem) -> Estimate:
    """Return the balanced accuracy, which keeps each row's result for paired comparisons."""
    return tally(correct, problem).estimate().with_row_scores(_row_scores(correct, problem))


def _row_scores(correct: np.ndarray, problem: Problem) -> RowScores:
    fields = (problem.rows, correct, problem.units, problem.classes)
    rows, scores, units, classes = (field[problem.tested] for field in fields)
    return RowScores(rows, scores, units, classes, problem.unit_worth)


def difference(first: Finding, other: Finding, problem: Problem) -> Estimate:
    """Paired by row, so that units which are easy on both surfaces do not widen the interval."""
    halfway = tally((1 + first.hits.mean(0) - other.hits.mean(0)) / 2, problem)
    low, high = halfway.interval()
    return Estimate(value=2 * halfway.value - 1, interval=(2 * low - 1, 2 * high - 1))


def inherit(own: Finding, below: Sequence[Finding]) -> Finding:
    """A surface is never judged more kindly than one that can be computed from it."""
    worse = [
        other
        for other in below
        if SEVERITY[other.leak.verdict] > SEVERITY[own.leak.verdict]
        and (other.leak.interval[1] >= other.leak.limit or other.leak.reliably_named)
    ]
    if not worse:
        return own
    worst = max(worse, key=lambda other: (SEVERITY[other.leak.verdict], other.leak.value))
    note = (
        f"The attacker chosen for this surface reached {own.leak.value:.0%}. "
        "The figure is that of a surface computed from it, whose verdict is worse."
    )
    kept = {name: getattr(own.leak, name) for name in ("ladder", "off_the_shelf", "seen", "unseen")}
    notes = list(dict.fromkeys([*own.leak.notes, note, *worst.leak.doubts]))
    return Finding(worst.leak.model_copy(update=kept | {"notes": notes}), worst.hits)


def as_people(
    needed: int | None, units: int, people: int, target: Target, limits: Limit
) -> int | None:
    """Among very many people the limit on identity tightens, so then only more groups settle it."""
    if not (needed and people):
        return None
    count = math.ceil(people * needed / units)
    return count if target.name != IDENTITY or limits.holds_among(count) else None


def _among(
    hits: np.ndarray, masks: Sequence[np.ndarray | None], problem: Problem
) -> Estimate | None:
    """The figure when each row counts only under the models that its mask picks."""
    if masks[0] is None:
        return None
    picked = np.array(masks)
    counts = picked.sum(0)
    if not (problem.tested & (counts > 0)).any():
        return None
    correct = (hits * picked).sum(0) / counts.clip(min=1)
    rows = problem.tested & (counts > 0)
    scores = correct[rows], problem.units[rows], problem.classes[rows], problem.unit_worth
    found = tally(correct, problem, rows).estimate()
    return found.with_row_scores(RowScores(problem.rows[rows], *scores))
