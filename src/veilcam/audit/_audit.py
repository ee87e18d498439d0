"""Attack a chain of surfaces, and turn the outcomes into findings."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from veilcam.audit._attack import Outcome, attack, best_single, tally
from veilcam.audit._coverage import familiar_fraction, unfamiliar_tokens
from veilcam.audit._findings import Evidence, Finding, difference, finding, inherit
from veilcam.audit._folds import numbered
from veilcam.audit._surface import Surface
from veilcam.audit._targets import IDENTITY, Target, find_targets, target_names
from veilcam.audit._views import Views
from veilcam.audit.analyses._context import Context
from veilcam.audit.analyses._registry import ANALYSES, averaged
from veilcam.audit.analyses._repeated import conclude
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._suite import ATTACKERS
from veilcam.core.errors import warn
from veilcam.core.keys import key
from veilcam.core.progress import track
from veilcam.data import Row
from veilcam.formats import Analysis, Leakage, Protocol

Arrays = dict[str, np.ndarray]
# Given a name and a job, return the job's arrays; a study remembers them, to be able to resume.
Remember = Callable[[tuple[object, ...], Callable[[], Arrays]], Arrays]

_CLEAR_LEAD = 0.1  # in balanced accuracy
_NO_RECOGNISER = "The off-the-shelf recogniser is not measured: it needs pretrained weights."


@dataclass(frozen=True)
class Audit:
    """The rows, and how they are attacked; the rules are those of docs/audit.md."""

    rows: Sequence[Row]
    attackers: Mapping[str, Attacker]
    max_advantage: float = 0.15
    seed: int = 0
    protocol: Protocol = "groups"
    analyses: Sequence[str] = ()
    nuisance: np.ndarray | None = None  # by default, six numbers from the first images
    releases: int = 25

    @cached_property
    def targets(self) -> list[Target]:
        return find_targets(self.rows, self.seed, self.protocol)

    @property
    def not_measured(self) -> list[str]:
        measured = {target.name for target in self.targets}
        return [name for name in target_names(self.rows) if name not in measured]

    @cached_property
    def key(self) -> str:
        """Changes with anything that the attacks, though not the verdicts, depend on."""
        rows = [
            (row.subject, row.group, row.label, row.recording, row.time, row.attrs)
            for row in self.rows
        ]
        nuisance = None if self.nuisance is None else self.nuisance.tobytes()
        attackers = [(name, attacker.settings) for name, attacker in self.attackers.items()]
        return key(rows, attackers, self.seed, self.protocol, nuisance)

    def run(
        self,
        surfaces: Sequence[Surface],
        remember: Remember = lambda _, job: job(),
        description: str = "Attacking",
    ) -> Leakage:
        """Attack every target on each of `surfaces`, which lists parents first."""
        if not self.targets:
            return {}
        nuisance = cache(partial(self._nuisance, surfaces))
        evidence: dict[tuple[str, str], list[Evidence]] = {}
        total = len(self.targets) * sum(len(surface.versions) for surface in surfaces)
        every = (
            pair
            for surface in surfaces
            for version in range(len(surface.versions))
            for pair in self._evidence(surface, version, self.analyses, remember, nuisance)
        )
        for target, found in track(every, description, total):
            evidence.setdefault((found.surface, target.name), []).append(found)
        done = {name for versions in evidence.values() for name in versions[0].analyses}
        for analysis in sorted(set(self.analyses) - done):
            needs = ANALYSES[analysis][1] or "a `subject` column"
            warn(f"The {analysis} analysis is left out: it needs {needs}.")
        return self._conclude(surfaces, evidence)

    def run_part(
        self, surfaces: Sequence[Surface], names: Collection[str], version: int, remember: Remember
    ) -> None:
        """Only attack one version of the named surfaces, for `run` to find it remembered."""
        nuisance = cache(
            partial(self._nuisance, [surface for surface in surfaces if not surface.seen])
        )
        # If the nuisance has to come from a model, it is the first one's, which only `run` has.
        analyses = [
            name for name in self.analyses if name != "residualised" or nuisance() is not None
        ]
        for surface in surfaces:
            if surface.name in names:
                list(self._evidence(surface, version, analyses, remember, nuisance))

    def _evidence(
        self,
        surface: Surface,
        version: int,
        wanted: Sequence[str],
        remember: Remember,
        nuisance: Callable[[], np.ndarray | None],
    ) -> Iterator[tuple[Target, Evidence]]:
        views = cache(partial(self._views, surface, version))
        for target in self.targets:
            name = (surface.name, version, target.name)
            arrays = remember(name, partial(self._attack, surface, views, target))
            outcome = Outcome(arrays["attackers"], arrays["ranks"], arrays["merit"])
            analyses = {}
            for analysis in wanted if target.name == IDENTITY and surface.analysed else ():
                job = partial(self._analyse, analysis, surface, views, outcome, target, nuisance)
                for text in remember((*name, analysis), job).values():
                    analyses[analysis] = Analysis.model_validate_json(text.item())
            familiar = arrays["familiar"].item() if "familiar" in arrays else 1.0
            doubts = unfamiliar_tokens(familiar, self.max_advantage)
            skipped = surface.clear and target.name == IDENTITY and "resnet" not in self.attackers
            found = Evidence(
                surface.name,
                outcome,
                arrays["shuffled"],
                arrays.get("off_the_shelf"),
                surface.seen[version][target.problem.rows] if surface.seen else None,
                analyses,
                [*surface.doubts, *doubts],
                [_NO_RECOGNISER] if skipped else [],
            )
            yield target, found

    def _views(self, surface: Surface, version: int) -> Views:
        labels = numbered(row.label for row in self.rows)
        views = Views(surface.versions[version](), labels, any_encoding=surface.any_encoding)
        if surface.restored:
            views.add_restored(surface.restored)
        return views

    def _attack(self, surface: Surface, views: Callable[[], Views], target: Target) -> Arrays:
        outcome = attack(views(), target.problem, self.attackers, self.seed)
        best = best_single(outcome)
        alone = {best: self.attackers[best]}
        controls = [
            attack(views(), shuffled, alone, self.seed, nested=False).ranks[0]
            for shuffled in target.shuffled
        ]
        arrays = outcome._asdict() | {"shuffled": np.array(controls)}
        tokens = views().tokens if surface.tokens is None else surface.tokens
        if tokens is not None:
            arrays["familiar"] = np.array(familiar_fraction(tokens, target.problem))
        if surface.clear and target.name == IDENTITY and "resnet" in self.attackers:
            stock = {"stock": replace(ATTACKERS["nearest"], view="resnet")}
            clear = Views(surface.clear())
            fed = attack(clear, target.problem, stock, self.seed, tested_on=views(), nested=False)
            arrays["off_the_shelf"] = fed.ranks[0]
        return arrays

    def _analyse(
        self,
        name: str,
        surface: Surface,
        views: Callable[[], Views],
        outcome: Outcome,
        target: Target,
        nuisance: Callable[[], np.ndarray | None],
    ) -> Arrays:
        context = Context(
            views().as_digits() if _is_packed(outcome, self.attackers) else views(),
            self.rows,
            target.problem,
            self.seed,
            nuisance,
            surface,
        )
        found = ANALYSES[name][0](context)
        return {"analysis": np.array([found.model_dump_json()])} if found else {}

    def _nuisance(self, surfaces: Sequence[Surface]) -> np.ndarray | None:
        if self.nuisance is not None:
            return self.nuisance
        every = (Views(surface.versions[0]()) for surface in surfaces)
        return next((views["statistics"] for views in every if "frames" in views), None)

    def _conclude(
        self, surfaces: Sequence[Surface], evidence: Mapping[tuple[str, str], list[Evidence]]
    ) -> Leakage:
        leakage: Leakage = {surface.name: {} for surface in surfaces}
        for target in self.targets:
            found: dict[str, Finding] = {}
            for surface in reversed(surfaces):
                below = _descendants(surface.name, surfaces)
                pool = [evidence[name, target.name] for name in (surface.name, *below)]
                own = finding(pool, target, self.max_advantage)
                found[surface.name] = inherit(own, [found[name] for name in below])
            for surface in surfaces:
                own = found[surface.name]
                differences = {
                    name: difference(own, found[name], target.problem)
                    for name in leakage
                    if name != surface.name
                }
                analyses = _analyses(surface, evidence[surface.name, target.name], own, target)
                update = {"differences": differences, "analyses": analyses}
                leakage[surface.name][target.name] = own.leak.model_copy(update=update)
        return leakage


def _is_packed(outcome: Outcome, attackers: Mapping[str, Attacker]) -> bool:
    """Whether the attackers that read digits clearly beat those that read quantities."""
    readers = [name for name in attackers if attackers[name].view in ("ranks", "digits")]
    reads_digits = np.isin(outcome.attackers, readers)
    merit = outcome.merit.mean(1)
    best = [merit[side].max(initial=0) for side in (reads_digits, ~reads_digits)]
    return bool(best[0] > best[1] + _CLEAR_LEAD)


def _analyses(
    surface: Surface, versions: Sequence[Evidence], found: Finding, target: Target
) -> dict[str, Analysis]:
    analyses = {
        name: averaged([version.analyses[name] for version in versions if name in version.analyses])
        for name in versions[0].analyses
    }
    if "repeated" in analyses:
        analyses["repeated"] = conclude(analyses["repeated"], found.leak)
    if len(set(surface.seeds)) > 1:
        seeds = np.array(surface.seeds)
        analyses["encoders"] = Analysis(
            title="Encoder seeds",
            summary="Each fold's model is trained from several seeds. The headline is their mean.",
            figures={
                f"seed {seed}": tally(found.hits[seeds == seed].mean(0), target.problem).estimate()
                for seed in dict.fromkeys(surface.seeds)
            },
        )
    return analyses


def _descendants(name: str, surfaces: Sequence[Surface]) -> list[str]:
    children = [surface.name for surface in surfaces if surface.parent == name]
    return [
        descendant for child in children for descendant in (child, *_descendants(child, surfaces))
    ]
