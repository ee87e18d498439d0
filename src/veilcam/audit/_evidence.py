"""Every attack on one version of one surface. Each is remembered, so that a study can resume."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from veilcam.audit._attack import Outcome, attack, best_single
from veilcam.audit._cost import attack_work, risks_seconds
from veilcam.audit._coverage import familiar_fraction, unfamiliar_tokens
from veilcam.audit._positive_control import ControlOutcome, positive_control
from veilcam.audit._remember import BY_KEY, Arrays, Remember, prefixed, remembered
from veilcam.audit._setup import AuditSetup
from veilcam.audit._surface import Surface
from veilcam.audit._surface_views import as_read_best, views_of, views_of_values
from veilcam.audit._targets import IDENTITY, Target
from veilcam.audit._views import Views
from veilcam.audit._workload import surface_work
from veilcam.audit.analyses._context import Context
from veilcam.audit.analyses._registry import ANALYSES
from veilcam.audit.attackers._suite import ATTACKERS
from veilcam.audit.risks._context import RiskContext
from veilcam.audit.risks._judge import MEASURES
from veilcam.audit.risks._repeated import Attempt, attempt_at, counts_to_try
from veilcam.core.work import expect_work, report_work
from veilcam.formats import Analysis, MeasuredRisk, RiskName

_NO_RECOGNISER = "The off-the-shelf recogniser is not measured: it needs pretrained weights."


class Evidence(NamedTuple):
    """The attacks on one version of one surface."""

    surface: str
    outcome: Outcome
    shuffled: np.ndarray  # ranks, for each shuffle
    off_the_shelf: np.ndarray | None  # ranks
    seen: np.ndarray | None
    analyses: dict[str, Analysis]
    doubts: Sequence[str] = ()  # why a failed attack would show nothing
    notes: Sequence[str] = ()
    control: Callable[[], ControlOutcome] = ControlOutcome  # called only before a pass
    risks: Mapping[RiskName, MeasuredRisk] = MappingProxyType({})
    repeated: Sequence[Attempt] = ()  # from the most releases down


@dataclass(frozen=True)
class SurfaceAttack:
    setup: AuditSetup
    surface: Surface
    version: int
    remember: Remember

    def evidence(
        self, analyses: Sequence[str], nuisance: Callable[[], np.ndarray | None]
    ) -> Iterator[tuple[Target, Evidence]]:
        """Attack each target; for identity, also measure the risks and run `analyses`."""
        setup, surface = self.setup, self.surface
        for target in setup.targets:
            arrays = self.remember(self._name(target), partial(self._attack, target))
            outcome = Outcome(*(arrays[field] for field in Outcome._fields))
            familiar = arrays["familiar"].item() if "familiar" in arrays else 1.0
            unfamiliar = unfamiliar_tokens(familiar, setup.limit.max_advantage)
            skipped = surface.clear and target.name == IDENTITY and "resnet" not in setup.attackers
            readable = partial(as_read_best, lambda: self._views, outcome, setup.attackers)
            analysed = surface.analysed and target.name == IDENTITY
            found = Evidence(
                surface.name,
                outcome,
                arrays["shuffled"],
                arrays.get("off_the_shelf"),
                surface.seen[self.version][target.problem.rows] if surface.seen else None,
                self._analyses(analyses, readable, target, nuisance) if analysed else {},
                [*setup.doubts, *surface.doubts, *unfamiliar],
                [_NO_RECOGNISER] if skipped and not setup.preliminary else [],
                # A copy, so that the views' files need not outlive this attack.
                partial(replace(self)._positive_control, target),
            )
            if surface.analysed and setup.measures_risks:
                risks = self._risks(readable, target) if analysed else {}
                found = found._replace(risks=risks, repeated=self._repeated(readable, target))
            yield target, found

    def record_risks(self) -> dict[RiskName, MeasuredRisk]:
        """Measure the risks that need no enrolled person."""
        return self._risks(lambda: self._views, None)

    @cached_property
    def _views(self) -> Views:
        views = views_of(self.surface, self.version, self.setup.rows)
        expect_work(surface_work(self.setup, views, risks=self.surface.analysed))
        return views

    def _name(self, target: Target | None, *parts: object) -> tuple[object, ...]:
        return self.setup.name_of(self.surface, self.version, target and target.name, *parts)

    def _attack(self, target: Target) -> Arrays:
        surface, attackers, seed = self.surface, self.setup.attackers, self.setup.seed
        views, remember = self._views, prefixed(self.remember, *surface.prefix(self.version))
        run = partial(attack, views, seed=seed, remember=remember)

        def job() -> Arrays:
            return run(target.problem, attackers)._asdict()

        shared = surface.key and target.name == IDENTITY
        outcome = Outcome(**(self.remember((BY_KEY, surface.key), job) if shared else job()))
        best = best_single(outcome)
        controls = [
            run(shuffled, {best: attackers[best]}, nested=False).ranks[0]
            for shuffled in target.shuffled
        ]
        arrays = outcome._asdict() | {"shuffled": np.array(controls)}
        tokens = views.tokens if surface.tokens is None else surface.tokens
        if tokens is not None:
            arrays["familiar"] = np.array(familiar_fraction(tokens, target.problem))
        if surface.clear and target.name == IDENTITY and "resnet" in attackers:
            stock = {"stock": replace(ATTACKERS["nearest"], view="resnet")}
            clear = Views(surface.clear())
            fed = attack(clear, target.problem, stock, seed, tested_on=views, nested=False)
            arrays["off_the_shelf"] = fed.ranks[0]
        return arrays

    def _positive_control(self, target: Target) -> ControlOutcome:
        setup = self.setup
        limit = setup.limit.on_naming(1 / target.problem.class_count)
        view = partial(views_of_values, self.surface, setup.rows)

        def job() -> ControlOutcome:
            views = view(self.surface.versions[self.version]())
            expect_work(attack_work(views, target.problem, setup.attackers))
            return positive_control(views, view, target, setup.attackers, limit, setup.seed)

        name = self._name(target, "planted", limit)
        return remembered(self.remember, name, ControlOutcome, job) or ControlOutcome()

    def _risks(
        self, views: Callable[[], Views], identity: Target | None
    ) -> dict[RiskName, MeasuredRisk]:
        def measure(risk: RiskName) -> MeasuredRisk | None:
            def job() -> MeasuredRisk | None:
                context = self._context(views(), identity)
                measured = MEASURES[risk](context)
                seconds = risks_seconds(context.views, len(context.rows))
                report_work("attacks", seconds / len(wanted))
                return measured

            return remembered(self.remember, self._name(identity, "risk", risk), MeasuredRisk, job)

        wanted = [risk for risk in MEASURES if risk != "keys" or "keys" in self.setup.analyses]
        return {risk: measured for risk in wanted if (measured := measure(risk))}

    def _repeated(self, views: Callable[[], Views], target: Target) -> list[Attempt]:
        def job(count: int) -> Arrays:
            attempt = attempt_at(self._context(views(), None), target, count)
            return {"attempt": np.array(attempt)} if attempt else {}

        attempts = []
        for count in counts_to_try(self.setup.rows, target, self.setup.releases):
            if found := self.remember(self._name(target, "releases", count), partial(job, count)):
                attempts.append(Attempt(*found["attempt"].tolist()))
                if attempts[-1].settles(self.setup.limit):
                    break
        return attempts

    def _context(self, views: Views, identity: Target | None) -> RiskContext:
        return RiskContext(self.surface, views, self.setup.rows, identity, self.setup.seed)

    def _analyses(
        self,
        names: Sequence[str],
        views: Callable[[], Views],
        target: Target,
        nuisance: Callable[[], np.ndarray | None],
    ) -> dict[str, Analysis]:
        def analyse(name: str) -> Analysis | None:
            def job() -> Analysis | None:
                rows, seed = self.setup.rows, self.setup.seed
                context = Context(views(), rows, target.problem, seed, nuisance, self.surface)
                return ANALYSES[name][0](context)

            return remembered(self.remember, self._name(target, name), Analysis, job)

        return {name: found for name in names if (found := analyse(name))}
