"""An audit of features on stdout, whole at 80 columns."""

from rich.text import Text

from veilcam.formats import AuditResults, Risk
from veilcam.report._controls import leading_warnings
from veilcam.report._decisions import Explainer
from veilcam.report._headline import audit_headline, what_is_unsettled
from veilcam.report._risks import RiskRow, risk_rows
from veilcam.report._scope import Scope
from veilcam.report._wording import limit_of, percent
from veilcam.report.terminal._leakage import (
    COLOURS,
    leakage_keys,
    print_findings,
    print_release_lists,
    print_remarks,
)
from veilcam.report.terminal._printer import Printer, figure_text, literal, table

_COLUMNS = ("risk", "figure", "guess", "limit", "control", "verdict")


def print_audit(results: AuditResults) -> None:
    """Print the findings, a row for each risk and the scope, and last the headline.

    Args:
        results: What the audit found.
    """
    out, scope = Printer(), Scope.of_audit(results)
    explainer = Explainer(list(results.standings), results.not_measured)
    print_findings(out, results.leakage)
    for surface, leaks, risks in scope.surfaces:
        if risks or any(leak.planted for leak in leaks.values()):
            _print_risks(out, surface, risk_rows(surface, leaks, risks, explainer))
    print_remarks(out, results.leakage)
    out.paragraph(*leakage_keys([results.leakage]))
    out.paragraph(" ".join(scope.knowledge))
    out.heading("Not tested")
    out.paragraph(*(f"- {gap.what}: {gap.how}" for gap in scope.gaps))
    reasons = {surface.name: explainer.surface(*surface) for surface in scope.surfaces}
    print_release_lists(out, results.standings, reasons)
    out.lines("")
    out.paragraph(what_is_unsettled(results))
    out.paragraph(*leading_warnings(results), style="bold yellow")
    out.lines(audit_headline(results), style=f"bold {COLOURS[results.verdict]}")


def _print_risks(out: Printer, surface: str, rows: list[RiskRow]) -> None:
    cells: list[list[str | Text]] = [
        [
            row.name,
            figure_text(row.found),
            percent(row.found.baseline),
            limit_of(row.found),
            percent(row.control.value) if row.control.passed else literal("failed", "bold red"),
            literal(row.verdict_words, COLOURS[row.verdict] if row.verdict else ""),
        ]
        for row in rows
    ]
    out.heading(f"Risks of {surface}")
    out.print(table(_COLUMNS, cells, no_wrap=_COLUMNS[1:5]), "")
    for row in rows:
        # Without the page's folds, a doubt has no other place to be read.
        said, doubts = row.facts, []
        if isinstance(row.found, Risk):  # a finding's reason stands under its own table
            said, doubts = [row.reason, *row.facts], row.found.doubts
        if facts := " ".join([f"{'; '.join(said)}."] * bool(said) + doubts):
            out.lines(f"{row.name} - {facts}")
    out.lines("")
