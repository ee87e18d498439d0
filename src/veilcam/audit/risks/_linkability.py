"""Linkability: can two rows be told to show the same person, when nobody enrolled that person?"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from veilcam.audit._folds import Problem, numbered
from veilcam.audit._intervals import CONTROL_CONFIDENCE
from veilcam.audit._views import Views
from veilcam.audit.risks._comparators import Comparators, Method
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._error_rates import ErrorRates
from veilcam.audit.risks._pairs import Comparison, Pairs, Sample, area_under_roc
from veilcam.data import Row
from veilcam.formats import Control, MeasuredRisk

PEOPLE_TO_SPLIT = 4
# Among two strangers, it cannot be told how much the AUC depends on who they are.
_PEOPLE_TO_TRAIN = 6
_TRAINING_ROWS, _COMPARED_ROWS = 4000, 800
_INNER_TRAINING_ROWS, _INNER_COMPARED_ROWS = 1200, 300
_TRAINING_VALUES, _FEWEST_TRAINING_ROWS = 4_000_000, 100
_ROWS_PER_PERSON = 5  # beyond a cap, people are left out before their rows get fewer than this
_CLEARLY_BELOW_CHANCE = 0.48
_BELOW_CHANCE = (
    "Rows of one person are clearly less alike than rows of different people, which is a fault of "
    "the protocol. Check `group` and `label`."
)


class Candidate(NamedTuple):
    name: str
    view: str
    method: Method


_CANDIDATES = (
    Candidate("plain cosine", "plain", Comparators.plain),
    Candidate("adapted cosine", "plain", Comparators.adapted),
    Candidate("PLDA", "plain", Comparators.plda),
    Candidate("PLDA on the leading components", "plain", Comparators.leading),
    Candidate("PLDA on the most telling columns", "ranks", Comparators.screened),
    Candidate("cosine without the label's mean", "centred", Comparators.plain),
    Candidate("adapted cosine without the label's mean", "centred", Comparators.adapted),
    Candidate(
        "PLDA on the most telling columns less the label's mean", "centred", Comparators.screened
    ),
    Candidate("cosine of digits", "digits", Comparators.plain),
    Candidate("cosine of token counts", "bag", Comparators.plain),
)


def linkability(context: RiskContext) -> MeasuredRisk | None:
    """The AUC for telling pairs of rows of one person from pairs of two, or None without people."""
    if context.identity is None:
        return None
    random = np.random.default_rng(context.seed)
    everyone = sample_of(context.rows, context.identity.problem, random)
    if everyone.people_count < 2:
        return None
    views, split = _views(context.views), everyone.people_count >= _PEOPLE_TO_TRAIN
    found, shuffled, names = [], [], []
    for training, strangers in compared_samples(everyone):
        chosen = _choose(views, training) if split else _CANDIDATES[0]
        scores = chosen.method(trained(views[chosen.view], training), strangers.rows)
        found.append(Pairs(strangers).compare(scores))
        shuffled.append(_shuffled(strangers, scores, random))
        names.append(chosen.name)

    area, control, rates = area_under_roc(found), area_under_roc(shuffled), ErrorRates(found)
    low, high = area_under_roc(shuffled, CONTROL_CONFIDENCE).interval
    backwards = area_under_roc(found, CONTROL_CONFIDENCE).interval[1] < _CLEARLY_BELOW_CHANCE
    comparator = (
        "a comparator that was chosen and trained on the other half of the people"
        if split
        else "a comparator that needs no training, since there are too few people to hold any out"
    )
    return MeasuredRisk(
        value=area.value,
        interval=area.interval,
        baseline=0.5,
        control=Control(**dict(control), passed=low <= 0.5 <= high, judged_on=(low, high)),
        method=f"Pairs of rows of {sum(len(part.mated_areas) for part in found):,} people, never "
        f"recorded together, are scored by {comparator}: {'; '.join(dict.fromkeys(names))}. The "
        "figure is the AUC: how often a pair of one person scores above a pair of two.",
        figures=rates.figures(),
        curves={"DET": rates.det_curve()},
        axes=("false match rate", "false non-match rate"),
        doubts=[_BELOW_CHANCE] * backwards,
    )


def sample_of(rows: Sequence[Row], problem: Problem, random: np.random.Generator) -> Sample:
    """The rows of the people who have two sessions, with both rows and people in random order."""
    used = [rows[index] for index in problem.rows.tolist()]
    labels, recordings = (
        numbered(row.label for row in used),
        numbered(row.recording for row in used),
    )
    sample = Sample(
        problem.rows,
        random.permutation(problem.class_count)[problem.classes],
        problem.units * (problem.folds.max() + 1) + problem.folds,
        # Under the protocols by time, a fold is a part of the day.
        np.stack([problem.folds, recordings, labels]),
    )
    return _in_two_sessions(sample[random.permutation(len(used))])


def compared_samples(everyone: Sample) -> list[tuple[Sample, Sample]]:
    """The `sides` or, with too few people to hold any out, everybody on both."""
    if everyone.people_count >= _PEOPLE_TO_TRAIN:
        return list(sides(everyone))
    return [(everyone, _at_most(everyone, _COMPARED_ROWS))]


def sides(everyone: Sample) -> Iterator[tuple[Sample, Sample]]:
    """People to train on and strangers to compare, each way round."""
    for half in (everyone.people % 2 == 0, everyone.people % 2 == 1):
        yield everyone[~half], _at_most(everyone[half], _COMPARED_ROWS)


def trained(view: np.ndarray, training: Sample, most: int = _TRAINING_ROWS) -> Comparators:
    affordable = max(_FEWEST_TRAINING_ROWS, _TRAINING_VALUES // view.shape[1])
    return Comparators(view, _at_most(training, min(most, affordable)))


def _views(views: Views) -> dict[str, np.ndarray]:
    found = {name: views[name] for name in ("ranks", "centred", "digits", "bag") if name in views}
    return {"plain": views.plain, "ranks": views.plain} | found


def _choose(views: dict[str, np.ndarray], training: Sample) -> Candidate:
    """By cross-validation among the training people or, if they are too few, among their takes."""
    candidates = [candidate for candidate in _CANDIDATES if candidate.view in views]
    split = training.people if training.people_count >= PEOPLE_TO_SPLIT else training.takes
    halves = [_in_two_sessions(training[split % 2 == half]) for half in (0, 1)]
    if min(half.people_count for half in halves) < 2:
        return candidates[0]
    areas = np.zeros(len(candidates))
    for known, held in (halves, halves[::-1]):
        held = _at_most(held, _INNER_COMPARED_ROWS)
        pairs = Pairs(held)
        fitted = {name: trained(view, known, _INNER_TRAINING_ROWS) for name, view in views.items()}
        areas += [
            pairs.compare(method(fitted[view], held.rows)).area for _, view, method in candidates
        ]
    return candidates[areas.round(9).argmax()]


def _in_two_sessions(sample: Sample) -> Sample:
    return sample[sample.in_two_sessions]


def _shuffled(strangers: Sample, scores: np.ndarray, random: np.random.Generator) -> Comparison:
    """The control. Where people share sessions, a shuffle may leave some with only one."""
    while True:
        dealt = strangers.shuffled(random)
        kept = dealt.in_two_sessions
        if dealt[kept].people_count > 1:
            return Pairs(dealt[kept]).compare(scores[np.ix_(kept, kept)])


def _at_most(sample: Sample, most: int) -> Sample:
    """Rows from each person, and from each of their takes, in turn."""
    if len(sample.rows) <= most:
        return sample
    needed = np.minimum(np.bincount(sample.people), _ROWS_PER_PERSON).cumsum()
    sample = sample[needed[sample.people] <= most]
    order = np.argsort(_turns(sample.takes), kind="stable")
    order = order[np.argsort(_turns(sample.people[order]), kind="stable")]
    return sample[np.sort(order[:most])]


def _turns(values: np.ndarray) -> np.ndarray:
    """How often each value has occurred before."""
    order = np.argsort(values, kind="stable")
    turns = np.empty_like(order)
    turns[order] = np.arange(len(order)) - np.searchsorted(values[order], values[order])
    return turns
