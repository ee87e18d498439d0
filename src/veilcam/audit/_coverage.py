"""Whether an attack could have succeeded. One that could not earns no `within-limit`."""

import numpy as np

from veilcam.audit._folds import Problem

_WIDELY_SHARED = 10  # classes


def familiar_fraction(tokens: np.ndarray, problem: Problem) -> float:
    """The fraction of tested tokens that occur in enrolment, in the column where it is lowest.

    A token that many classes share counts as familiar: it names nobody. Without that, a
    surface of labels could never pass where whole labels are held out.

    Args:
        tokens: (rows, columns) of numbers from 0, which mean the same in every column.
        problem: Which rows are enrolled and tested.
    """
    tokens = tokens[problem.rows]
    count = int(tokens.max()) + 1
    pairs = np.unique(tokens * problem.class_count + problem.classes[:, None])
    holders = np.bincount(pairs // problem.class_count, minlength=count)
    familiar = (holders > min(problem.class_count / 2, _WIDELY_SHARED))[tokens]
    for fold in problem.test_folds:
        tested = problem.folds == fold
        enrolled = np.bincount(tokens[~tested].ravel(), minlength=count) > 0
        familiar[tested] |= enrolled[tokens[tested]]
    classes = problem.classes[problem.tested]
    weights = 1 / np.bincount(classes)[classes]
    return float(np.average(familiar[problem.tested], 0, weights).min())


def unfamiliar_tokens(fraction: float, max_advantage: float) -> list[str]:
    """A note, if so few tokens recur that even a total leak would stay near the limit."""
    if fraction >= (1 + max_advantage) / 2:
        return []
    return [
        f"Only {fraction:.0%} of the tested tokens occur in enrolment, so a failed attack shows "
        "little. If they encode numbers, audit those numbers; otherwise add rows."
    ]
