"""How much work an attack is, counted from the shapes and the folds.

The unit is a second on one core of a Xeon, as measured on random arrays of 90 to 5,000 rows.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from veilcam.audit._folds import Problem
from veilcam.audit._targets import Target
from veilcam.audit._views import Views
from veilcam.audit.attackers import _networks as networks
from veilcam.audit.attackers._attacker import Attacker
from veilcam.core.work import Work, total_work

# Beyond these, enrolment is a sample: time then grows linearly and memory not at all.
MAX_ENROLLED_ROWS, MAX_ENROLLED_VALUES = 100_000, 60_000_000

_FIT_S, _FIT_VALUE_S = 3e-3, 5e-8
_MLP_STEP_S, _CNN_STEP_S = 1e-3, 6e-3
_WIDEST_VIEW = 4096
_RISKS_S, _RISKS_ROW_S, _MOST_RISK_ROWS = 0.5, 1.5e-3, 1500
_RELEASES_S, _RELEASES_VALUE_S = 0.08, 8e-7


def shows_images(views: Views) -> bool:
    return "frames" in views or "clothes" in views


def fit_seconds(views: Views, attackers: Iterable[Attacker], enrolled: int) -> float:
    """Return the cost of training each of `attackers` once, on so many rows."""
    width = _width(views)
    rows = max(1, min(enrolled, MAX_ENROLLED_ROWS, MAX_ENROLLED_VALUES // width))
    mlp = _MLP_STEP_S * networks.mlp_steps(rows)
    cnn = _CNN_STEP_S * networks.cnn_steps(rows * views.frames_per_row)
    training = [(networks.mlp, mlp), (networks.cnn, cnn), (networks.informed, mlp + 2 * cnn)]
    return sum(
        _FIT_S
        + _FIT_VALUE_S * rows * width
        + sum(seconds for enrol, seconds in training if enrol is attacker.enrol)
        for attacker in attackers
    )


def attack_work(views: Views, problem: Problem, attackers: Mapping[str, Attacker]) -> Work:
    """Return the work of `attack` on views that it has not read before."""
    suite = _usable(views, attackers)
    slow = [attacker for attacker in suite if attacker.slow]
    quick = [attacker for attacker in suite if not attacker.slow]
    fits = [(quick, held) for held, _ in problem.validations()]
    fits += [(slow, held) for held, _ in problem.validations(few=True)]
    fits += [(suite, problem.folds == fold) for fold in problem.test_folds]
    seconds = sum(fit_seconds(views, part, int(np.sum(~held))) for part, held in fits)
    steps = sum(attacker.steps for part, _ in fits for attacker in part)
    images = len(problem.rows) * shows_images(views)
    return total_work([{"attacks": seconds, "steps": steps, "images": images}])


def target_work(views: Views, target: Target, attackers: Mapping[str, Attacker]) -> Work:
    """Return the work of attacking a target, its shuffles and its releases, on ready views."""
    problem, suite = target.problem, _usable(views, attackers)
    rows = len(problem.rows)
    # Which attacker the shuffles get is not known beforehand.
    shuffled_fit = fit_seconds(views, suite, rows) / max(1, len(suite))
    shuffles = len(target.shuffled) * len(problem.test_folds) * shuffled_fit
    releases = _RELEASES_S + _RELEASES_VALUE_S * min(rows * _width(views), MAX_ENROLLED_VALUES)
    work: Work = {**attack_work(views, problem, attackers), "images": 0}
    return total_work([work, {"attacks": shuffles + releases}])


def risks_seconds(views: Views, rows: int) -> float:
    """Return the cost of linkability, inversion and singling out, which all sample the rows."""
    return (_RISKS_S + _RISKS_ROW_S * min(rows, _MOST_RISK_ROWS)) * (1 + shows_images(views))


def _usable(views: Views, attackers: Mapping[str, Attacker]) -> list[Attacker]:
    return [attacker for attacker in attackers.values() if attacker.view in views]


def _width(views: Views) -> int:
    return min(int(views.values[0].size), _WIDEST_VIEW)
