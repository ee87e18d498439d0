"""An audit's work before it is done, and this machine's speed at it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from veilcam.audit._attack import attack
from veilcam.audit._cost import fit_seconds, risks_seconds, shows_images, target_work
from veilcam.audit._folds import Problem
from veilcam.audit._setup import AuditSetup
from veilcam.audit._surface import Surface
from veilcam.audit._surface_views import views_of
from veilcam.audit._targets import IDENTITY
from veilcam.audit._views import Views
from veilcam.audit.attackers._suite import ATTACKERS
from veilcam.core.rehearsal import Stopwatch
from veilcam.core.work import Work, total_work
from veilcam.data import Row

# Whether the result of the work with this name is remembered. Names start with the target.
IsDone = Callable[[tuple[object, ...]], bool]

_TIMED_ATTACKERS = ("linear", "pca-lda", "nearest", "gaussian", "mlp", "cnn")
_TIMED_ROWS, _TIMED_CLASSES = 96, 8


def example_views(surface: Surface, values: np.ndarray) -> Views:
    """Return the views that `surface` would have with rows like these. Nothing of it is loaded."""
    return views_of(replace(surface, versions=[lambda: values], per_version=()), 0, [])


def surface_work(
    setup: AuditSetup, views: Views, is_done: IsDone = lambda _: False, *, risks: bool = True
) -> Work:
    """Return the work of attacking every target on one version of a surface with such views."""
    left = [target for target in setup.targets if not is_done((target.name,))]
    parts = [target_work(views, target, setup.attackers) for target in left]
    has_risks = risks and setup.measures_risks and IDENTITY in {t.name for t in setup.targets}
    if has_risks and not is_done((IDENTITY, "risk", "inversion")):
        parts.append({"attacks": risks_seconds(views, len(setup.rows))})
    images = len(setup.rows) * bool(left and shows_images(views))
    return total_work([*parts, {"images": images}])


def view_seconds(setup: AuditSetup, surface: Surface, rows: Sequence[Row]) -> float:
    """Time how long this machine takes to make the attackers' views of a surface of a few rows."""
    watch, views = Stopwatch(), views_of(surface, 0, rows)
    views.make(attacker.view for attacker in setup.attackers.values())
    return watch.seconds


def attack_slowness() -> float:
    """Time a small attack on noise, as a multiple of the seconds that are counted for it."""
    order = np.arange(_TIMED_ROWS)
    problem = Problem(order, order % _TIMED_CLASSES, order, order * 4 // _TIMED_ROWS, (0,))
    views = Views(np.random.default_rng(0).random((_TIMED_ROWS, 32, 32, 3), np.float32))
    attackers = {name: ATTACKERS[name] for name in _TIMED_ATTACKERS}
    warm_up = {name: attacker for name, attacker in attackers.items() if not attacker.slow}
    attack(views, problem, warm_up, 0, nested=False)
    watch = Stopwatch()
    attack(views, problem, attackers, 0, nested=False)
    return watch.seconds / fit_seconds(views, attackers.values(), int(np.sum(~problem.tested)))
