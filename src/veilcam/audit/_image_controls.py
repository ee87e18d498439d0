"""The controls on images: the same attack without the person, the recording, or the optic."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from veilcam.audit._attack import Outcome, attack, strongest
from veilcam.audit._findings import estimate_with_rows
from veilcam.audit._folds import Problem
from veilcam.audit._remember import BY_KEY, Arrays, Remember, prefixed
from veilcam.audit._surface import ControlName, ImageControl, Surface
from veilcam.audit._surface_views import views_of
from veilcam.audit.attackers._attacker import Attacker
from veilcam.data import Row
from veilcam.formats import Estimate, Leak

_ON_DEMAND: ControlName = "clear_person_only"
_TOO_FEW = (
    "The person could not be separated in enough of everybody's clips, so `{}` is not measured."
)


@dataclass(frozen=True)
class ImageControls:
    """Attacks the controls of surfaces, with the rows, folds and attackers of identity."""

    rows: Sequence[Row]
    problem: Problem
    attackers: Mapping[str, Attacker]
    seed: int
    remember: Remember
    _found: dict[str | None, Outcome] = field(default_factory=dict)

    def jobs(self, surfaces: Iterable[Surface]) -> dict[str | None, Callable[[], object]]:
        """Return a job for each attack, by a key that is equal wherever the attack is."""
        return {
            version.key: partial(self._outcome, version, problem)
            for version, problem in self.attacked(surfaces)
        }

    def attacked(self, surfaces: Iterable[Surface]) -> Iterator[tuple[Surface, Problem]]:
        """Yield each control of `surfaces` that is always attacked, with its rows and folds."""
        return (
            (version, problem)
            for surface in surfaces
            for name, control in surface.controls().items()
            if name != _ON_DEMAND and (problem := self._problem(control))
            for version in control.versions
        )

    def added_to(self, leak: Leak, surface: Surface, below: Sequence[Surface]) -> Leak:
        """Return `leak` with the surface's controls. As there, those `below` are chosen from."""
        figures: dict[str, Estimate] = {}
        notes = []
        for name, control in surface.controls().items():
            if name == _ON_DEMAND:
                continue
            notes.append(control.note)
            if control.is_finding:
                figures[name] = Estimate(value=leak.value, interval=leak.interval)
            elif figure := self.figure(name, [surface, *below]):
                figures[name] = figure
            elif control.versions:
                notes.append(_TOO_FEW.format(name))
        added = dict.fromkeys(filter(None, notes))
        leak = leak.model_copy(update={**figures, "notes": [*leak.notes, *added]})
        if leak.person_seems_hidden and _ON_DEMAND in surface.controls():
            return leak.model_copy(update={_ON_DEMAND: self.figure(_ON_DEMAND, [surface])})
        return leak

    def figure(self, name: ControlName, surfaces: Sequence[Surface]) -> Estimate | None:
        """Return a control of the first of `surfaces`. The others are computed from that one."""
        if not (problem := self._problem(surfaces[0].controls()[name])):
            return None
        controls = (surface.controls().get(name) for surface in surfaces)
        pool = [
            [self._outcome(version, problem) for version in control.versions]
            for control in controls
            if control and control.versions
        ]
        ranks = [
            strongest([outcomes[version % len(outcomes)] for outcomes in pool], problem)[0]
            for version in range(max(map(len, pool)))
        ]
        return estimate_with_rows((np.array(ranks) == 0).mean(0), problem)

    def _problem(self, control: ImageControl) -> Problem | None:
        """The control's rows in their usual folds, if everybody is still enrolled and tested."""
        whole = self.problem
        if control.rows is None or not control.versions:
            return whole if control.versions else None
        kept = np.isin(whole.rows, control.rows)
        rows, classes, folds = whole.rows[kept], whole.classes[kept], whole.folds[kept]
        test_folds = tuple(fold for fold in whole.test_folds if fold in folds)
        part = Problem(rows, classes, whole.units[kept], folds, test_folds)
        return part if _testable(part) >= _testable(whole) else None

    def _outcome(self, control: Surface, problem: Problem) -> Outcome:
        def job() -> Arrays:
            views = views_of(control, 0, self.rows)
            remember = prefixed(self.remember, *control.prefix(0))
            return attack(views, problem, self.attackers, self.seed, remember=remember)._asdict()

        assert control.key
        if control.key not in self._found:
            self._found[control.key] = Outcome(**self.remember((BY_KEY, control.key), job))
        return self._found[control.key]


def after_controls(leak: Leak, above: Sequence[Leak], below: Sequence[Leak]) -> Leak:
    """Deny a pass that the controls do not bear out.

    Args:
        leak: A surface's finding on identity.
        above: Those of the surfaces that it is computed from.
        below: Those of the surfaces that are computed from it.
    """
    if leak.verdict == "leaks":
        return leak
    notes = []
    failed = next((other for other in (leak, *above) if other.clear_fails), None)
    if leak.clear and failed and (figure := failed.clear_person_only or failed.clear):
        on_whom = "on the person alone " * bool(failed.clear_person_only)
        notes.append(
            f"The attackers fail {on_whom}with no optic too ({figure.value:.0%}), so their failure "
            "here shows nothing, and the optic gets no credit."
        )
    alone = [other.person_only.value for other in (leak, *below) if other.person_only]
    if max(alone, default=0) > leak.limit >= leak.value:
        notes.append(
            f"With the recording made independent of the person, attackers reach {max(alone):.0%}, "
            "which is over the limit."
        )
    if not notes:
        return leak
    unsettled = {"verdict": "inconclusive", "units_to_settle": None, "people_to_settle": None}
    said = {"notes": [*leak.notes, *notes], "doubts": [*leak.doubts, *notes]}
    return leak.model_copy(update={**unsettled, **said})


def _testable(problem: Problem) -> set[int]:
    """The classes that are tested in one fold and enrolled in another."""
    cells = np.unique(np.stack([problem.classes, problem.folds]), axis=1)
    enrolled = np.flatnonzero(np.bincount(cells[0]) > 1)
    return set(np.intersect1d(enrolled, problem.classes[problem.tested]).tolist())
