"""Attack a chain of surfaces, and turn the outcomes into findings."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np

from veilcam.audit._attack import Outcome, attack, best_single
from veilcam.audit._conclude import Conclusions
from veilcam.audit._coverage import familiar_fraction, unfamiliar_tokens
from veilcam.audit._findings import Evidence, finding
from veilcam.audit._image_controls import ImageControls
from veilcam.audit._limit import Limit
from veilcam.audit._positive_control import ControlOutcome, positive_control
from veilcam.audit._remember import BY_KEY, Arrays, Remember, remembered
from veilcam.audit._surface import Surface
from veilcam.audit._surface_views import as_read_best, views_of, views_of_values
from veilcam.audit._targets import IDENTITY, Target, find_targets, target_names
from veilcam.audit._views import Views
from veilcam.audit.analyses._context import Context
from veilcam.audit.analyses._registry import ANALYSES
from veilcam.audit.attackers._attacker import Attacker
from veilcam.audit.attackers._suite import ATTACKERS
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._judge import MEASURES
from veilcam.audit.risks._repeated import attempts
from veilcam.core.errors import warn
from veilcam.core.keys import key
from veilcam.core.progress import track
from veilcam.data import Row
from veilcam.formats import Analysis, Leakage, MeasuredRisk, Protocol, RiskName, Risks

_NO_RECOGNISER = "The off-the-shelf recogniser is not measured: it needs pretrained weights."


@dataclass(frozen=True)
class Audit:
    """The rows, and how they are attacked; the rules are those of docs/audit.md."""

    rows: Sequence[Row]
    attackers: Mapping[str, Attacker]
    limit: Limit = field(default_factory=Limit)
    seed: int = 0
    protocol: Protocol = "groups"
    analyses: Sequence[str] = ()
    nuisance: np.ndarray | None = None  # by default, six numbers from the first images
    releases: int = 25  # of one person, for the risk of repeated release
    measures_risks: bool = True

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
            has_identity = any(target.name == IDENTITY for target in self.targets)
            needs = (has_identity and ANALYSES[analysis][1]) or "people with several groups each"
            warn(f"The {analysis} analysis is left out: it needs {needs}.")
        leakage: Leakage = {surface.name: {} for surface in surfaces}
        conclusions = self._conclusions(surfaces)
        for target in self.targets:
            of_target = {name: evidence[name, target.name] for name in leakage}
            leaks = conclusions.findings(target, of_target)
            if target.name == IDENTITY and (controls := self.image_controls(remember)):
                leaks = conclusions.with_controls(leaks, controls)
            for name, leak in leaks.items():
                leakage[name][target.name] = leak
        return leakage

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
        for surface in (surface for surface in surfaces if surface.name in names):
            for target, found in self._evidence(surface, version, analyses, remember, nuisance):
                if version == 0:  # runs the positive control, if a pass is likely
                    finding([[found]], target, self.limit, people=0)

    def image_controls(self, remember: Remember) -> ImageControls | None:
        """Return what attacks the surfaces' controls, or None if identity is not measured."""
        identity = next((target for target in self.targets if target.name == IDENTITY), None)
        if identity is None:
            return None
        return ImageControls(self.rows, identity.problem, self.attackers, self.seed, remember)

    def record_risks(self, surfaces: Sequence[Surface]) -> dict[str, Risks]:
        """Return the risks that need no enrolled person, for rows that cannot show identity."""
        measured = {
            surface.name: self._risks(
                surface,
                cache(partial(views_of, surface, 0, self.rows)),
                None,
                (),
                lambda _, job: job(),
            )
            for surface in surfaces
        }
        return self._conclusions(surfaces).risks(measured)

    def _evidence(
        self,
        surface: Surface,
        version: int,
        wanted: Sequence[str],
        remember: Remember,
        nuisance: Callable[[], np.ndarray | None],
    ) -> Iterator[tuple[Target, Evidence]]:
        views = cache(partial(views_of, surface, version, self.rows))
        for target in self.targets:
            name = (surface.name, version, target.name)
            arrays = remember(name, partial(self._attack, surface, views, target, remember))
            outcome = Outcome(*(arrays[field] for field in Outcome._fields))
            familiar = arrays["familiar"].item() if "familiar" in arrays else 1.0
            doubts = unfamiliar_tokens(familiar, self.limit.max_advantage)
            skipped = surface.clear and target.name == IDENTITY and "resnet" not in self.attackers
            found = Evidence(
                surface.name,
                outcome,
                arrays["shuffled"],
                arrays.get("off_the_shelf"),
                surface.seen[version][target.problem.rows] if surface.seen else None,
                {},
                [*surface.doubts, *doubts],
                [_NO_RECOGNISER] if skipped else [],
                partial(self._positive_control, surface, version, target, remember),
            )
            readable = partial(as_read_best, views, outcome, self.attackers)
            if surface.analysed and self.measures_risks:
                repeated = self._repeated(surface, readable, target, name, remember)
                found = found._replace(repeated=repeated)
            if target.name == IDENTITY and surface.analysed:
                for analysis in wanted:
                    job = partial(self._analyse, analysis, surface, readable, target, nuisance)
                    if result := remembered(remember, (*name, analysis), Analysis, job):
                        found.analyses[analysis] = result
                if self.measures_risks:
                    risks = self._risks(surface, readable, target, name, remember)
                    found = found._replace(risks=risks)
            yield target, found

    def _positive_control(
        self, surface: Surface, version: int, target: Target, remember: Remember
    ) -> ControlOutcome:
        limit = self.limit.on_naming(1 / target.problem.class_count)
        view = partial(views_of_values, surface, self.rows)

        def job() -> ControlOutcome:
            views = view(surface.versions[version]())
            return positive_control(views, view, target, self.attackers, limit, self.seed)

        name = (surface.name, version, target.name, "planted", limit)
        return remembered(remember, name, ControlOutcome, job) or ControlOutcome()

    def _risks(
        self,
        surface: Surface,
        views: Callable[[], Views],
        identity: Target | None,
        name: tuple[object, ...],
        remember: Remember,
    ) -> dict[RiskName, MeasuredRisk]:
        def measure(risk: RiskName) -> MeasuredRisk | None:
            return MEASURES[risk](RiskContext(surface, views(), self.rows, identity, self.seed))

        found = {
            risk: remembered(remember, (*name, "risk", risk), MeasuredRisk, partial(measure, risk))
            for risk in MEASURES
            if risk != "keys" or "keys" in self.analyses
        }
        return {risk: measured for risk, measured in found.items() if measured}

    def _repeated(
        self,
        surface: Surface,
        views: Callable[[], Views],
        target: Target,
        name: tuple[object, ...],
        remember: Remember,
    ) -> np.ndarray:
        def job() -> Arrays:
            context = RiskContext(surface, views(), self.rows, None, self.seed)
            return {"attempts": attempts(context, target, self.releases, self.limit)}

        return remember((*name, "releases", self.releases, self.limit), job)["attempts"]

    def _attack(
        self, surface: Surface, views: Callable[[], Views], target: Target, remember: Remember
    ) -> Arrays:
        def job() -> Arrays:
            return attack(views(), target.problem, self.attackers, self.seed)._asdict()

        shared = surface.key and target.name == IDENTITY
        outcome = Outcome(**(remember((BY_KEY, surface.key), job) if shared else job()))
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
        target: Target,
        nuisance: Callable[[], np.ndarray | None],
    ) -> Analysis | None:
        context = Context(views(), self.rows, target.problem, self.seed, nuisance, surface)
        return ANALYSES[name][0](context)

    def _nuisance(self, surfaces: Sequence[Surface]) -> np.ndarray | None:
        if self.nuisance is not None:
            return self.nuisance
        every = (Views(surface.versions[0]()) for surface in surfaces)
        return next((views["statistics"] for views in every if "frames" in views), None)

    def _conclusions(self, surfaces: Sequence[Surface]) -> Conclusions:
        people = len({row.subject for row in self.rows} - {None})
        return Conclusions(surfaces, self.limit, self.releases, people)
