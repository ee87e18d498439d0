"""A surface's risks, arranged for the page."""

from collections.abc import Mapping
from dataclasses import dataclass

from veilcam.formats import AuditResults, Leak, Preview, Results, Risks, Standing
from veilcam.report._risks import RiskRow, risk_rows
from veilcam.report._wording import IDENTITY
from veilcam.report.html._preview import Drawing, draw
from veilcam.report.plots._risks import RiskChart, risk_charts

_MOST_REBUILT = 8


@dataclass(frozen=True)
class RiskSheet:
    leaks: Mapping[str, Leak]
    risks: Risks
    standing: Standing
    rows: list[RiskRow]
    charts: list[RiskChart]
    rebuilt: Drawing | None


def audit_sheets(results: AuditResults, rebuilt: Mapping[str, Preview]) -> dict[str, RiskSheet]:
    sheets = {}
    for name, standing in results.standings.items():
        leaks, risks = results.leakage.get(name, {}), results.risks(name)
        images = draw(name, rebuilt[name], [], _MOST_REBUILT) if name in rebuilt else None
        rows = risk_rows(name, leaks, risks)
        sheets[name] = RiskSheet(leaks, risks, standing, rows, risk_charts(risks), images)
    return sheets


def study_sheets(results: Results) -> dict[str, dict[str, RiskSheet]]:
    """By setting and surface. Only the answer's setting gets charts, to keep the page small."""
    sheets: dict[str, dict[str, RiskSheet]] = {setting.name: {} for setting in results.settings}
    for setting in results.settings:
        for name, standing in setting.standings.items():
            leaks = setting.leakage[name]
            risks = leaks[IDENTITY].risks if IDENTITY in leaks else {}
            charts = risk_charts(risks) if setting.name == results.answer.about else []
            rows = risk_rows(name, leaks, risks)
            sheets[setting.name][name] = RiskSheet(leaks, risks, standing, rows, charts, None)
    return sheets
