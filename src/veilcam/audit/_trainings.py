"""The trainings of video attackers, listed beforehand so that each can be a job of its own.

`attack` finds their results remembered. A result is the order in which the attacker puts the
classes for each held-out row. The attacker itself is never kept.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import NamedTuple

from veilcam.audit._attack import training_name, training_result
from veilcam.audit._folds import Problem
from veilcam.audit._remember import Arrays
from veilcam.audit._views import Views
from veilcam.audit.attackers._attacker import Attacker


class Training(NamedTuple):
    """One training of one attacker, with its test on the rows that were held out."""

    name: tuple[object, ...]  # under which its result is to be remembered
    steps: int
    run: Callable[[], Arrays]


def video_trainings(
    views: Callable[[], Views],
    problem: Problem,
    attackers: Mapping[str, Attacker],
    seed: int,
    *,
    prefix: tuple[object, ...] = (),
    nested: bool = True,
) -> Iterator[Training]:
    """Yield every training of a video model that `attack` does with the same arguments.

    Args:
        views: Loads the surface.
        problem: Its rows' classes and folds.
        attackers: By name. Those without `steps` are quick, and are left out.
        seed: For sampling and training.
        prefix: Starts each name, to tell this surface from others.
        nested: Whether the attack cross-validates within each fold's enrolment rows.
    """
    for attacker in (attacker for attacker in attackers.values() if attacker.steps):
        validated = [held for held, _ in problem.validations(few=attacker.slow)] if nested else []
        for held in (*validated, *(problem.folds == fold for fold in problem.test_folds)):
            yield Training(
                (*prefix, *training_name(problem, attacker, held, seed)),
                attacker.steps,
                partial(training_result, views, problem, attacker, held, seed),
            )
