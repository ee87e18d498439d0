"""Each audited surface of a study or an audit, in one form for tables and figures."""

from collections.abc import Mapping
from typing import NamedTuple

from veilcam.formats import AuditResults, Leak, Results, Risks, Standing
from veilcam.report._wording import IDENTITY

MAY_LEAVE, NO_LEAK_FOUND, UNDECIDED, LEAKS = "may leave", "no leak found", "undecided", "leaks"


class AuditedSurface(NamedTuple):
    setting: str  # empty in an audit
    number: int  # of the setting, from 1; 0 in an audit
    name: str
    leaks: Mapping[str, Leak]
    risks: Risks
    standing: str  # one of the four above


def audited_surfaces(results: Results | AuditResults) -> list[AuditedSurface]:
    if isinstance(results, AuditResults):
        return [
            AuditedSurface(
                "", 0, name, results.leakage.get(name, {}), results.risks(name), _words(standing)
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
            _words(standing),
        )
        for number, setting in enumerate(results.settings, 1)
        for name, standing in setting.standings.items()
    ]


def _words(standing: Standing) -> str:
    if standing.no_leak_found:
        return MAY_LEAVE if standing.may_leave else NO_LEAK_FOUND
    return LEAKS if standing.verdict == "leaks" else UNDECIDED


def provenance(results: Results | AuditResults) -> str:
    """Return what in a study was not real, for a table or figure that is read alone."""
    if isinstance(results, AuditResults):
        return ""
    simulated = any(setting.simulated for setting in results.settings)
    return " ".join(
        ["The optics are simulated."] * simulated
        + ["The scenes are rendered."] * results.data.rendered
    )
