"""Each audited surface of a study or an audit, in one form for tables and figures."""

from collections.abc import Mapping
from typing import NamedTuple

from veilcam.formats import AuditResults, Leak, Results, Risks, Setting, Standing
from veilcam.report._wording import IDENTITY


class AuditedSurface(NamedTuple):
    setting: str  # empty in an audit
    number: int  # of the setting, from 1; 0 in an audit
    name: str
    leaks: Mapping[str, Leak]
    risks: Risks
    standing: Standing


def audited_surfaces(results: Results | AuditResults) -> list[AuditedSurface]:
    if isinstance(results, AuditResults):
        return [
            AuditedSurface(
                "", 0, name, results.leakage.get(name, {}), results.risks(name), standing
            )
            for name, standing in results.standings.items()
        ]
    return [
        AuditedSurface(
            setting.name,
            number,
            name,
            leaks := setting.leakage[name],
            leaks[IDENTITY].risks if IDENTITY in leaks else {},
            standing,
        )
        for number, setting in enumerate(results.settings, 1)
        for name, standing in setting.standings.items()
    ]


def provenance(results: Results | AuditResults, setting: Setting | None = None) -> str:
    """Return what was not real in a study, or in one setting, for an export that is read alone."""
    if isinstance(results, AuditResults):
        return ""
    settings = [setting] if setting else results.settings
    said = ["The scenes are rendered."] * results.data.rendered
    if any(each.simulated for each in settings):
        captured = any(each.optic.startswith("captured") for each in settings)
        said.insert(0, f"The optics are simulated{', except captured' * captured}.")
    return " ".join(said)
