"""From the evidence on every surface to the findings, with leakage flowing upstream."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from veilcam.audit._attack import tally
from veilcam.audit._evidence import Evidence
from veilcam.audit._findings import Finding, difference, finding, inherit
from veilcam.audit._image_controls import ImageControls, after_controls
from veilcam.audit._limit import Limit
from veilcam.audit._surface import Surface
from veilcam.audit._targets import IDENTITY, Target
from veilcam.audit.analyses._registry import averaged, over_the_limit
from veilcam.audit.analyses._repeated import conclude
from veilcam.audit.risks._judge import averaged_risk, inherited_risks, judged, with_risks
from veilcam.audit.risks._repeated import repeated_release
from veilcam.formats import Analysis, Leak, MeasuredRisk, RiskName, Risks


@dataclass(frozen=True)
class Conclusions:
    """The surfaces, parents first, and what they are judged against."""

    surfaces: Sequence[Surface]
    limit: Limit
    releases: int
    people: int
    doubts: Sequence[str] = ()  # why a failed attack would show nothing, on any of them

    def findings(self, target: Target, evidence: Mapping[str, list[Evidence]]) -> dict[str, Leak]:
        """Return each surface's finding on `target`, given the evidence on each of its versions."""
        found: dict[str, Finding] = {}
        for surface in reversed(self.surfaces):
            below = self._descendants(surface.name)
            pool = [evidence[name] for name in (surface.name, *below)]
            own = finding(pool, target, self.limit, self.people)
            found[surface.name] = inherit(own, [found[name] for name in below])
        risks = self.risks({name: self._measured(versions) for name, versions in evidence.items()})
        leaks = {}
        for surface in self.surfaces:
            own = found[surface.name]
            differences = {
                other.name: difference(own, found[other.name], target.problem)
                for other in self.surfaces
                if other is not surface
            }
            analyses = _analyses(surface, evidence[surface.name], own, target)
            leak = own.leak.model_copy(update={"differences": differences, "analyses": analyses})
            leaks[surface.name] = with_risks(leak, risks[surface.name])
        return self._after_analyses(leaks) if target.name == IDENTITY else leaks

    def with_controls(self, leaks: Mapping[str, Leak], controls: ImageControls) -> dict[str, Leak]:
        """Return the findings on identity with their controls, and the verdicts those allow."""
        named = {surface.name: surface for surface in self.surfaces}
        below = {name: self._descendants(name) for name in named}
        leaks = {
            name: controls.added_to(leak, named[name], [named[other] for other in below[name]])
            for name, leak in leaks.items()
        }
        return {
            name: after_controls(
                leak,
                [leaks[other] for other in leaks if name in below[other]],
                [leaks[other] for other in below[name]],
            )
            for name, leak in leaks.items()
        }

    def risks(self, measured: Mapping[str, Mapping[RiskName, MeasuredRisk]]) -> dict[str, Risks]:
        """Return each surface's risks with their verdicts."""
        doubts = {surface.name: [*self.doubts, *surface.doubts] for surface in self.surfaces}
        own = {
            surface: {
                name: judged(
                    name, _doubted(risk, doubts[surface]), surface, self.limit, self.people
                )
                for name, risk in risks.items()
            }
            for surface, risks in measured.items()
        }
        return {
            surface: inherited_risks(risks, [own[name] for name in self._descendants(surface)])
            for surface, risks in own.items()
        }

    def _measured(self, versions: Sequence[Evidence]) -> dict[RiskName, MeasuredRisk]:
        risks: dict[RiskName, MeasuredRisk] = {}
        tried = [version.repeated for version in versions]
        if repeated := repeated_release(tried, self.releases, self.limit):
            risks["repeated"] = repeated
        for name in dict.fromkeys(name for version in versions for name in version.risks):
            each = [version.risks[name] for version in versions if name in version.risks]
            risks[name] = averaged_risk(each)
        return risks

    def _after_analyses(self, leaks: Mapping[str, Leak]) -> dict[str, Leak]:
        """Deny a pass where a further analysis is over the limit, here or further down."""
        judged_again = dict(leaks)
        for surface, leak in leaks.items():
            notes = [
                note
                for name in (surface, *self._descendants(surface))
                for note in over_the_limit(leaks[name].analyses, leaks[name].limit, name)
            ]
            if notes and leak.verdict == "within-limit":
                said = {"notes": [*leak.notes, notes[0]], "doubts": notes[:1]}
                judged_again[surface] = leak.model_copy(update={"verdict": "inconclusive", **said})
        return judged_again

    def _descendants(self, name: str) -> list[str]:
        children = [surface.name for surface in self.surfaces if surface.parent == name]
        return [found for child in children for found in (child, *self._descendants(child))]


def _doubted(risk: MeasuredRisk, doubts: Sequence[str]) -> MeasuredRisk:
    """What makes a failed attack on a surface show nothing does so for each of its risks."""
    return risk.model_copy(update={"doubts": [*doubts, *risk.doubts]})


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
