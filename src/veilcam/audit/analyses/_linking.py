"""Linking: can two rows be told to show the same person, when nobody enrolled that person?"""

import numpy as np
from sklearn.metrics import auc, roc_curve

from veilcam.audit.analyses._context import Context
from veilcam.audit.attackers._enrolment import Enrolment, sample_evenly
from veilcam.audit.attackers._probes import within_class_covariance
from veilcam.formats import Analysis, Estimate

_TRAINING_ROWS, _COMPARED_ROWS = 10_000, 600
_COMPARED_PEOPLE = 100
_RESAMPLES = 200
_FALSE_LINK_RATES = np.linspace(0, 1, 51)


def linking(context: Context) -> Analysis | None:
    problem, values = context.problem, context.views.plain
    if problem.class_count < 4:
        return None
    random = np.random.default_rng(context.seed)
    lot = random.permutation(problem.class_count)[problem.classes]
    half, compared = lot % 2, lot < 2 * _COMPARED_PEOPLE

    scores: dict[str, list[np.ndarray]] = {"plain": [], "adapted": []}
    pairs = []
    for side in (0, 1):
        known, strangers = (
            np.flatnonzero(among)[sample_evenly(problem.classes[among], most, context.seed)]
            for among, most in (
                (half != side, _TRAINING_ROWS),
                (compared & (half == side), _COMPARED_ROWS),
            )
        )
        classes = np.unique(problem.classes[known], return_inverse=True)[1]
        enrolled = Enrolment(np.array(values[problem.rows[known]]), classes)
        plain = enrolled.project(np.array(values[problem.rows[strangers]]))
        first, second = np.triu_indices(len(strangers), 1)
        # Two frames of one recording are alike for reasons other than the person.
        apart = problem.units[strangers[first]] != problem.units[strangers[second]]
        first, second = first[apart], second[apart]
        pairs.append(problem.classes[strangers[np.stack([first, second])]])
        for name, rows in (("plain", plain), ("adapted", _without_changes(enrolled, plain))):
            # A constant extra column keeps length in the comparison, which few dimensions need.
            rows = np.hstack([rows, np.ones((len(rows), 1))])
            rows /= np.linalg.norm(rows, axis=1, keepdims=True)
            scores[name].append((rows @ rows.T)[first, second])

    people = np.hstack(pairs)
    same = people[0] == people[1]
    if not same.any():
        return None
    draws = random.multinomial(
        problem.class_count, [1 / problem.class_count] * problem.class_count, _RESAMPLES
    )
    figures: dict[str, Estimate] = {}
    curves = {}
    for name, parts in scores.items():
        error_rate, area, curves[name] = _roc(np.concatenate(parts), people, draws)
        figures |= {f"equal error rate, {name}": error_rate, f"area under ROC, {name}": area}
    return Analysis(
        title="Linking people who were never enrolled",
        summary="Pairs of rows from different groups are scored by similarity: plain, and adapted "
        "on the other half of the people. Guessing has an equal error rate and an area of 50%; "
        "a lower rate is worse. Intervals resample people.",
        figures=figures,
        curves=curves,
        axes=("false links", "true links"),
    )


def _without_changes(enrolled: Enrolment, projected: np.ndarray) -> np.ndarray:
    """Shrink the directions in which one person's rows differ from one another."""
    scale, _, within = within_class_covariance(enrolled)
    return np.asarray(
        np.linalg.solve(np.linalg.cholesky(within), (projected[:, : len(scale)] / scale).T).T
    )


def _roc(
    scores: np.ndarray, people: np.ndarray, draws: np.ndarray
) -> tuple[Estimate, Estimate, list[tuple[float, float]]]:
    same = people[0] == people[1]
    false, true, _ = roc_curve(same, scores)
    curve = np.interp(_FALSE_LINK_RATES, false, true)

    # Resampling changes only the weights of the pairs, so their scores are binned once.
    edges = np.unique(np.quantile(scores, np.linspace(0, 1, 500)))
    bins = len(edges) - np.searchsorted(edges, scores, side="right")
    resampled = []
    for draw in draws:
        weights = draw[people[0]] * np.where(same, 1, draw[people[1]])
        counts = [np.bincount(bins + 1, weights * kind).cumsum() for kind in (~same, same)]
        if counts[0][-1] and counts[1][-1]:
            resampled.append(_rate_and_area(*(count / count[-1] for count in counts)))
    lows, highs = np.quantile(resampled, [0.025, 0.975], axis=0)
    error_rate, area = (
        Estimate(value=value, interval=(min(low, value), max(high, value)))
        for value, low, high in zip(_rate_and_area(false, true), lows, highs, strict=True)
    )
    return error_rate, area, list(zip(_FALSE_LINK_RATES.tolist(), curve.tolist(), strict=True))


def _rate_and_area(false: np.ndarray, true: np.ndarray) -> tuple[float, float]:
    return float(np.interp(1, false + true, false)), float(auc(false, true))
