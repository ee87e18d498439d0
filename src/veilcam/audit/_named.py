"""How many people an attacker names reliably, which a mean over many people would hide."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc

from veilcam.audit._folds import Problem, numbered

_RELIABLE_LEAD = 0.5
_FALSE_ALARM_RATE = 0.002  # that anybody at all is counted by luck


def reliably_named(guesses: Sequence[np.ndarray], problem: Problem) -> int:
    """Count those who are named far more often than others are taken for them, and not by luck.

    Args:
        guesses: For each model behind the surface, the class that was guessed for each row.
        problem: The rows' true classes and units.
    """
    count, tested = problem.class_count, problem.tested
    truth, guessed = problem.classes[tested], np.array(guesses)[:, tested]
    cells = numbered(zip(problem.units[tested].tolist(), truth.tolist(), strict=True))
    weights = 1 / np.bincount(cells)[cells]  # each of a person's units counts once
    units = np.bincount(truth, weights, count)
    recall = np.bincount(truth, weights * (guessed == truth).mean(0), count) / units.clip(min=1)
    wrong = guessed != truth
    taken_for = np.bincount(guessed[wrong], np.broadcast_to(weights, wrong.shape)[wrong], count)
    false_rate = taken_for[:count] / len(guessed) / (units.sum() - units).clip(min=1)

    trials = units * problem.unit_worth
    hits = (recall * trials).clip(1e-9)
    luck = betainc(hits, trials - hits + 1, false_rate.clip(1 / count, 1))  # a binomial tail
    return int(((recall - false_rate >= _RELIABLE_LEAD) & (luck < _FALSE_ALARM_RATE / count)).sum())
