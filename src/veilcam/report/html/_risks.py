"""A surface's risks, arranged for the page."""

from collections.abc import Mapping
from dataclasses import dataclass

from veilcam.formats import AuditResults, Leak, Preview, Results, Standing
from veilcam.report._answer import explainer_of, surface_decisions
from veilcam.report._decisions import Decision, Explainer
from veilcam.report._risks import RiskRow, risk_rows
from veilcam.report._wording import IDENTITY
from veilcam.report.html._preview import Drawing, draw

_MOST_REBUILT = 8


@dataclass(frozen=True)
class RiskSheet:
    leaks: Mapping[str, Leak]
    standing: Standing
    decisions: list[Decision]
    rows: list[RiskRow]
    rebuilt: Drawing | None = None


def audit_sheets(results: AuditResults, rebuilt: Mapping[str, Preview]) -> dict[str, RiskSheet]:
    sheets, explainer = {}, Explainer(list(results.standings), results.not_measured)
    for name, standing in results.standings.items():
        leaks, risks = results.leakage.get(name, {}), results.risks(name)
        images = draw(name, rebuilt[name], [], _MOST_REBUILT) if name in rebuilt else None
        decisions = explainer.surface(name, leaks, risks)
        rows = risk_rows(name, leaks, risks, explainer)
        sheets[name] = RiskSheet(leaks, standing, decisions, rows, images)
    return sheets


def study_sheets(results: Results) -> dict[str, dict[str, RiskSheet]]:
    """By setting and surface."""
    sheets: dict[str, dict[str, RiskSheet]] = {setting.name: {} for setting in results.settings}
    for setting in results.settings:
        explainer, decisions = explainer_of(setting, results), surface_decisions(setting, results)
        for name, standing in setting.standings.items():
            leaks = setting.leakage[name]
            risks = leaks[IDENTITY].risks if IDENTITY in leaks else {}
            rows = risk_rows(name, leaks, risks, explainer)
            sheets[setting.name][name] = RiskSheet(leaks, standing, decisions[name], rows)
    return sheets
