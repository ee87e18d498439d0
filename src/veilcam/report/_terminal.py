"""Results as tables on stdout, whole at 80 columns."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from veilcam.formats import Leak, Leakage, Results, Verdict
from veilcam.report import _wording
from veilcam.report._wording import percent, span

_COLOURS: dict[Verdict, str] = {"leaks": "red", "inconclusive": "yellow", "within-limit": "green"}
_LEAKAGE_KEY = f"Leakage is balanced accuracy with its 95% interval. {_wording.FLOOR}"


def print_study(results: Results) -> None:
    """Print utility, leakage per setting and warnings, and last the answer."""
    console = Console()
    console.print(_utility_table(results), "")
    for setting in results.settings:
        console.print(_text(f"Leakage under {setting.optic}", "bold"))
        _print_findings(console, setting.leakage)
    if any(setting.leakage for setting in results.settings):
        console.print(_text(_LEAKAGE_KEY), end="\n\n")
    if results.safe_intervals:
        console.print(_safe_table(results), "")
    for warning in results.warnings:
        console.print(Text.assemble(("Warning: ", "bold yellow"), _text(warning)), end="\n\n")
    _print_answer(console, results)


def print_leakage(leakage: Leakage) -> None:
    """Print one row per surface and target, with the findings' notes below."""
    console = Console()
    _print_findings(console, leakage)
    for surface, leaks in leakage.items():
        for target, leak in leaks.items():
            if remarks := _remarks(leak):
                console.print(_text(f"{surface}, {_wording.target_name(target)}: {remarks}"))
    console.print(_text(_LEAKAGE_KEY))


def _print_findings(console: Console, leakage: Leakage) -> None:
    if not any(_wording.IDENTITY in leaks for leaks in leakage.values()):
        console.print(_text("identity: not measured"), end="\n\n")
    for target in dict.fromkeys(target for leaks in leakage.values() for target in leaks):
        tables: dict[str, dict[str, Leak]] = {}
        for surface, leaks in leakage.items():
            if target in leaks:
                tables.setdefault(_title(target, leaks[target]), {})[surface] = leaks[target]
        for title, found in tables.items():
            console.print(_text(title))
            console.print(_findings_table(found), "")


def _title(target: str, leak: Leak) -> str:
    """The figures that surfaces audited on the same rows share, said once to save columns."""
    return (
        f"{_wording.target_name(target)}: baseline {percent(leak.baseline)}, "
        f"limit {percent(leak.limit)}, commonest class {percent(leak.commonest)}"
    )


def _findings_table(found: dict[str, Leak]) -> Table:
    table = _table("surface", "leakage", "verdict", "plain", "attacker")
    for column in table.columns[1:4]:
        column.no_wrap = True
    for surface, leak in found.items():
        verdict = _text(_wording.VERDICTS[leak.verdict], _COLOURS[leak.verdict])
        if not leak.shuffled.passed:
            verdict.append("\ncontrol failed", "bold red")
        table.add_row(
            _text(surface),
            _text(f"{percent(leak.value):>4} ({span(leak.interval)})"),
            verdict,
            _text(f"{percent(leak.accuracy):>4}"),
            _text(leak.attacker if leak.via == surface else f"{leak.attacker} via {leak.via}"),
        )
    return table


def _remarks(leak: Leak) -> str:
    settle = f"About {leak.units_to_settle} {leak.unit} in all would settle it."
    return " ".join([settle, *leak.notes] if leak.units_to_settle else leak.notes)


def _utility_table(results: Results) -> Table:
    table = _table("setting", "accuracy", "baseline", "still frame")
    for column in table.columns[1:]:
        column.no_wrap = True
    for setting in results.settings:
        utility = setting.utility
        table.add_row(
            _text(setting.optic),
            _text(f"{percent(utility.value):>4} ({span(utility.interval)})"),
            _text(percent(utility.baseline)),
            _text(percent(utility.static_control)),
        )
    return table


def _safe_table(results: Results) -> Table:
    table = _table("optic", "surface", "safe tested values")
    for interval in results.safe_intervals:
        cells = (interval.family, interval.surface, _wording.safe_values(interval))
        table.add_row(*map(_text, cells))
    return table


def _print_answer(console: Console, results: Results) -> None:
    answer = results.answer
    if caveat := _wording.realism_caveat(results):
        console.print(_text(caveat), end="\n\n")
    headline = f"Use {answer.recommended}" if answer.recommended else "No setting is recommended"
    console.print(_text(headline, "bold"))
    console.print(_text(answer.reason))
    if answer.about is None:
        return
    if answer.recommended is None:
        console.print(_text(f"For the closest setting, {answer.about} (not a recommendation):"))
    for verdict, heading, surfaces in _wording.release_lists(answer):
        names = _text(", ".join(surfaces) or "nothing")
        console.print(Text.assemble((f"  {heading}: ", _COLOURS[verdict]), names))


def _table(*headers: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold")
    return table


def _text(words: str, style: str = "") -> Text:
    """Literal text: no Rich markup, and no escape codes smuggled in by a label."""
    return Text("".join(c if c.isprintable() else " " for c in words), style)
