"""Attack a chain of surfaces, and turn the outcomes into findings."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from veilcam.audit._conclude import Conclusions
from veilcam.audit._evidence import Evidence, SurfaceAttack
from veilcam.audit._findings import finding
from veilcam.audit._folds import Problem
from veilcam.audit._image_controls import ImageControls
from veilcam.audit._remember import Remember
from veilcam.audit._setup import AuditSetup
from veilcam.audit._surface import Surface
from veilcam.audit._surface_views import views_of
from veilcam.audit._targets import IDENTITY
from veilcam.audit._trainings import Training, video_trainings
from veilcam.audit._views import Views
from veilcam.audit.analyses._registry import ANALYSES
from veilcam.core.errors import warn
from veilcam.core.meter import Meter
from veilcam.formats import Leakage, Risks


@dataclass(frozen=True)
class Audit(AuditSetup):
    """Attacks surfaces, and judges them; docs/guide/verdicts.md explains the rules."""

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
        parts = [(surface, n) for surface in surfaces for n in range(len(surface.versions))]
        # The last job has work only if it runs a positive control.
        meter = Meter(description, [*[None] * len(parts), {}])
        with meter.shown():
            for number, part in enumerate(parts):
                with meter.running(number):
                    every = SurfaceAttack(self, *part, remember).evidence(self.analyses, nuisance)
                    for target, found in every:
                        evidence.setdefault((found.surface, target.name), []).append(found)
            with meter.running(len(parts)):
                return self._judge(surfaces, evidence, remember)

    def _judge(
        self,
        surfaces: Sequence[Surface],
        evidence: Mapping[tuple[str, str], list[Evidence]],
        remember: Remember,
    ) -> Leakage:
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
            attacked = SurfaceAttack(self, surface, version, remember)
            for target, found in attacked.evidence(analyses, nuisance):
                if version == 0:  # runs the positive control, if a pass is likely
                    finding([[found]], target, self.limit, people=0)

    def trainings(self, surface: Surface, problem: Problem | None = None) -> Iterator[Training]:
        """Yield each training of a video attacker on a surface that has one version.

        Args:
            surface: What it reads.
            problem: That of a control. By default, those of all targets.
        """
        views, prefix = partial(views_of, surface, 0, self.rows), surface.prefix(0)
        for each in [problem] if problem else [target.problem for target in self.targets]:
            yield from video_trainings(views, each, self.attackers, self.seed, prefix=prefix)

    def image_controls(self, remember: Remember) -> ImageControls | None:
        """Return what attacks the surfaces' controls, or None if identity is not measured."""
        identity = next((target for target in self.targets if target.name == IDENTITY), None)
        if identity is None:
            return None
        return ImageControls(self.rows, identity.problem, self.attackers, self.seed, remember)

    def record_risks(self, surfaces: Sequence[Surface]) -> dict[str, Risks]:
        """Return the risks that need no enrolled person, for rows that cannot show identity."""
        measured = {
            surface.name: SurfaceAttack(self, surface, 0, lambda _, job: job()).record_risks()
            for surface in surfaces
        }
        return self._conclusions(surfaces).risks(measured)

    def _nuisance(self, surfaces: Sequence[Surface]) -> np.ndarray | None:
        if self.nuisance is not None:
            return self.nuisance
        every = (Views(surface.versions[0]()) for surface in surfaces)
        return next((views["statistics"] for views in every if "frames" in views), None)

    def _conclusions(self, surfaces: Sequence[Surface]) -> Conclusions:
        people = len({row.subject for row in self.rows} - {None})
        return Conclusions(surfaces, self.limit, self.releases, people, self.doubts)
