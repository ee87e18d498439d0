"""Attack a chain of surfaces, and turn the outcomes into findings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

import numpy as np

from veilcam._progress import track
from veilcam.audit._attack import Outcome, attack
from veilcam.audit._findings import Evidence, finding, inherit
from veilcam.audit._ladder import ATTACKERS, Attacker
from veilcam.audit._targets import Target
from veilcam.audit._views import Views
from veilcam.formats import Leakage

Arrays = dict[str, np.ndarray]
# Given a name and a job, return the job's arrays; a study remembers them, to be able to resume.
Remember = Callable[[tuple[object, ...], Callable[[], Arrays]], Arrays]


@dataclass(frozen=True)
class Surface:
    name: str
    # The values, loaded when needed: one version, or one for each model behind the surface.
    versions: Sequence[Callable[[], np.ndarray]]
    parent: str | None = None
    # For each version, whether its model was trained on the row's person.
    seen: Sequence[np.ndarray] = field(default_factory=list)
    # The same rows before the optic, to enrol an off-the-shelf recogniser on.
    clear: Callable[[], np.ndarray] | None = None


def audit_surfaces(
    surfaces: Sequence[Surface],
    targets: Sequence[Target],
    attackers: Mapping[str, Attacker],
    *,
    max_advantage: float,
    seed: int,
    remember: Remember = lambda _, job: job(),
    description: str = "Attacking",
) -> Leakage:
    """Audit `surfaces`, listed with parents first, under the rules in docs/audit.md."""
    if not targets:
        return {}
    evidence: dict[tuple[str, str], list[Evidence]] = {}
    total = len(targets) * sum(len(surface.versions) for surface in surfaces)
    for surface, version, views, target in track(_jobs(surfaces, targets), description, total):
        job = partial(_gather, surface, views, target, attackers, seed)
        arrays = remember((surface.name, version, target.name), job)
        seen = surface.seen[version][target.problem.rows] if surface.seen else None
        evidence.setdefault((surface.name, target.name), []).append(
            Evidence(
                surface.name,
                Outcome(arrays["attackers"], arrays["ranks"], arrays["merit"]),
                arrays["shuffled"],
                arrays.get("off_the_shelf"),
                seen,
            )
        )

    leakage: Leakage = {surface.name: {} for surface in surfaces}
    for surface in reversed(surfaces):
        below = _descendants(surface.name, surfaces)
        for target in targets:
            pool = [evidence[name, target.name] for name in (surface.name, *below)]
            own = finding(pool, target, max_advantage)
            leakage[surface.name][target.name] = inherit(
                own, [leakage[name][target.name] for name in below]
            )
    return leakage


def _jobs(
    surfaces: Sequence[Surface], targets: Sequence[Target]
) -> Iterator[tuple[Surface, int, Callable[[], Views], Target]]:
    for surface in surfaces:
        for version, load in enumerate(surface.versions):
            views = cache(partial(_views, load))
            for target in targets:
                yield surface, version, views, target


def _views(load: Callable[[], np.ndarray]) -> Views:
    return Views(load())


def _gather(
    surface: Surface,
    views: Callable[[], Views],
    target: Target,
    attackers: Mapping[str, Attacker],
    seed: int,
) -> Arrays:
    outcome = attack(views(), target.problem, attackers, seed)
    best = str(outcome.attackers[outcome.merit.mean(1).argmax()])
    controls = [
        attack(views(), shuffled, {best: attackers[best]}, seed, nested=False).ranks[0]
        for shuffled in target.shuffled
    ]
    arrays = outcome._asdict() | {"shuffled": np.array(controls)}
    if surface.clear and target.name == "subject":
        view = "resnet" if "resnet" in attackers else "vector"
        stock = {"stock": Attacker(view, ATTACKERS["nearest"].enrol, "")}
        clear = Views(surface.clear())
        fed = attack(clear, target.problem, stock, seed, tested_on=views(), nested=False)
        arrays["off_the_shelf"] = fed.ranks[0]
    return arrays


def _descendants(name: str, surfaces: Sequence[Surface]) -> list[str]:
    children = [surface.name for surface in surfaces if surface.parent == name]
    return [one for child in children for one in (child, *_descendants(child, surfaces))]
