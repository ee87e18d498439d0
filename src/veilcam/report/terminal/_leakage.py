"""Leakage findings and their further analyses, whole at 80 columns."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from rich.padding import Padding
from rich.text import Text

from veilcam.formats import Estimate, Leak, Leakage, Reconstruction, Standing, Verdict
from veilcam.report import _wording
from veilcam.report._controls import (
    RANKS_KEY,
    control_figures,
    control_remarks,
    controls_key,
    rank_figures,
)
from veilcam.report._decisions import Decision, Explainer
from veilcam.report._wording import findings_of, percent, target_name
from veilcam.report.terminal._printer import Printer, figure_text, literal, table

COLOURS: dict[Verdict, str] = {"leaks": "red", "inconclusive": "yellow", "within-limit": "green"}
_LEAKAGE_KEY = (
    "Leakage is balanced accuracy with its 95% interval. Each fold chooses its own attacker, and "
    f'"mostly" names the commonest choice. {_wording.FLOOR}'
)
_COLUMNS = ("surface", "leakage", "verdict", "plain", "attacker")


def print_leakage(leakage: Leakage) -> None:
    """Print a model's findings: a row for each surface and target, with notes below."""
    out = Printer()
    print_findings(out, leakage)
    print_remarks(out, leakage)
    out.lines(*leakage_keys([leakage]))


def print_release_lists(
    out: Printer, standings: Mapping[str, Standing], reasons: Mapping[str, Sequence[Decision]]
) -> None:
    """Print what may leave the device and what must not, with the figure that decided each."""
    for advice, heading, surfaces in _wording.release_lists(standings):
        out.lines(f"{heading}:" + " nothing" * (not surfaces), style=COLOURS[advice])
        for surface in surfaces:
            said = literal(f"{surface}: {reasons[surface][0].words}.")
            out.print(Padding(said, (0, 0, 0, 2), expand=False))


def leakage_keys(leakages: Iterable[Leakage]) -> list[str]:
    """Return the explanation of each kind of figure that the findings have."""
    leaks = [leak for leakage in leakages for _, _, leak in findings_of(leakage)]
    keys = controls_key(leaks), RANKS_KEY * any(map(rank_figures, leaks)), _LEAKAGE_KEY
    return list(filter(None, keys))


def print_remarks(out: Printer, leakage: Leakage) -> None:
    for surface, target, leak in findings_of(leakage):
        printed = control_remarks(leak)  # with the findings
        if remarks := [remark for remark in _wording.remarks(leak) if remark not in printed]:
            out.lines(f"{surface}, {target_name(target)}: {' '.join(remarks)}")


def print_findings(
    out: Printer, leakage: Leakage, attacks: Sequence[Reconstruction] = (), rendered: bool = False
) -> None:
    findings, explainer = findings_of(leakage), Explainer(list(leakage), rendered=rendered)
    tables: dict[str, dict[str, list[list[str | Text]]]] = {}  # target -> title -> rows
    for surface, target, leak in findings:
        route = _wording.route(surface, leak, leakage, attacks)
        rows = tables.setdefault(target, {}).setdefault(_title(target, leak), [])
        plain = f"{percent(leak.accuracy):>4}"
        rows.append([surface, figure_text(leak), verdict_text(leak), plain, route])
    if _wording.IDENTITY not in tables:
        out.paragraph("identity: not measured")
    for target, titled in tables.items():
        for title, rows in titled.items():
            out.lines(title)
            out.print(table(_COLUMNS, rows, no_wrap=_COLUMNS[1:4]), "")
        out.paragraph(
            *(
                f"{surface}: {explainer.finding(surface, target, leak)}."
                for surface, found, leak in findings
                if found == target
            )
        )
        if target == _wording.IDENTITY:
            _print_beside(out, {name: leak for name, found, leak in findings if found == target})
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


def _print_beside(out: Printer, identities: dict[str, Leak]) -> None:
    """Print the controls and the rank figures that go with each surface's identity."""
    kinds: tuple[Callable[[Leak], dict[str, Estimate]], ...] = control_figures, rank_figures
    for figures_of in kinds:
        found = {
            name: figures for name, leak in identities.items() if (figures := figures_of(leak))
        }
        columns = list(dict.fromkeys(column for figures in found.values() for column in figures))
        rows = [
            [name, *(figure_text(figures[key]) if key in figures else "" for key in columns)]
            for name, figures in found.items()
        ]
        if rows:
            out.print(table(["surface", *columns], rows, no_wrap=columns), "")
    about: dict[str, list[str]] = {}  # remark -> surfaces
    for name, leak in identities.items():
        for remark in control_remarks(leak):
            about.setdefault(remark, []).append(name)
    out.paragraph(*(f"{', '.join(names)}: {remark}" for remark, names in about.items()))


def verdict_text(leak: Leak) -> Text:
    verdict = literal(_wording.VERDICTS[leak.verdict], COLOURS[leak.verdict])
    if not leak.shuffled.passed:
        verdict.append("\ncontrol failed", "bold red")
    return verdict


def _title(target: str, leak: Leak) -> str:
    """The figures that surfaces audited on the same rows share, said once to save columns."""
    commonest = f"commonest class {percent(leak.commonest)}"
    return f"{target_name(target)}: {_wording.bounds(leak)}, {commonest}"
