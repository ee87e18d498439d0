"""Leakage findings and their further analyses, whole at 80 columns."""

from collections.abc import Sequence

from rich.text import Text

from veilcam.formats import Leak, Leakage, Reconstruction, Verdict
from veilcam.report import _wording
from veilcam.report._risks import hidden_reason
from veilcam.report._wording import findings_of, percent, target_name
from veilcam.report.terminal._printer import Printer, figure_text, literal, table

COLOURS: dict[Verdict, str] = {"leaks": "red", "inconclusive": "yellow", "within-limit": "green"}
LEAKAGE_KEY = f"Leakage is balanced accuracy with its 95% interval. {_wording.FLOOR}"
_COLUMNS = ("surface", "leakage", "verdict", "plain", "attacker")


def print_leakage(leakage: Leakage) -> None:
    """Print a model's findings: a row for each surface and target, with notes below."""
    out = Printer()
    print_findings(out, leakage)
    print_remarks(out, leakage)
    out.lines(LEAKAGE_KEY)


def print_remarks(out: Printer, leakage: Leakage) -> None:
    for surface, target, leak in findings_of(leakage):
        if remarks := _wording.remarks(leak):
            out.lines(f"{surface}, {target_name(target)}: {' '.join(remarks)}")


def print_findings(out: Printer, leakage: Leakage, attacks: Sequence[Reconstruction] = ()) -> None:
    findings = findings_of(leakage)
    tables: dict[str, dict[str, list[list[str | Text]]]] = {}  # target -> title -> rows
    for surface, target, leak in findings:
        route = leak.attacker if leak.via == surface else _wording.route(leak, leakage, attacks)
        rows = tables.setdefault(target, {}).setdefault(_title(target, leak), [])
        plain = f"{percent(leak.accuracy):>4}"
        rows.append([surface, figure_text(leak), verdict_text(leak), plain, route])
    if _wording.IDENTITY not in tables:
        out.paragraph("identity: not measured")
    for titled in tables.values():
        for title, rows in titled.items():
            out.lines(title)
            out.print(table(_COLUMNS, rows, no_wrap=_COLUMNS[1:4]), "")
    out.paragraph(
        *(
            f"{surface}, {target_name(target)}: {said}."
            for surface, target, leak in findings
            if (said := hidden_reason(leak))
        )
    )
    for surface, target, leak in findings:
        for analysis in leak.analyses.values():
            out.heading(f"{surface}, {target_name(target)}: {analysis.title}")
            figures = [(name, figure_text(figure)) for name, figure in analysis.figures.items()]
            listing = table(["name", "figure"], figures, no_wrap=["figure"])
            listing.box, listing.show_header, listing.pad_edge = None, False, True
            listing.padding = (0, 0, 0, 2)
            if figures:
                out.print(listing)
            out.paragraph(analysis.summary)


def verdict_text(leak: Leak) -> Text:
    verdict = literal(_wording.VERDICTS[leak.verdict], COLOURS[leak.verdict])
    if not leak.shuffled.passed:
        verdict.append("\ncontrol failed", "bold red")
    return verdict


def _title(target: str, leak: Leak) -> str:
    """The figures that surfaces audited on the same rows share, said once to save columns."""
    commonest = f"commonest class {percent(leak.commonest)}"
    return f"{target_name(target)}: {_wording.bounds(leak)}, {commonest}"
