"""Results as tables on stdout, whole at 80 columns."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from veilcam.formats import (
    Analysis,
    Estimate,
    Leak,
    Leakage,
    Reconstruction,
    Results,
    Setting,
    Utility,
    Verdict,
)
from veilcam.report import _wording
from veilcam.report._attacks import in_order
from veilcam.report._galleries import gallery_key
from veilcam.report._metric import Metric, goal_of, metric_of
from veilcam.report._questions import QUESTION_COLUMNS, QUESTIONS_KEY, question_rows
from veilcam.report._warnings import MOST_SHOWN, files_key, grouped_warnings
from veilcam.report._wording import percent, span
from veilcam.report.terminal._galleries import gallery_lines

_COLOURS: dict[Verdict, str] = {"leaks": "red", "inconclusive": "yellow", "within-limit": "green"}
_LEAKAGE_KEY = f"Leakage is balanced accuracy with its 95% interval. {_wording.FLOOR}"


def print_study(results: Results) -> None:
    """Print each setting's figures, then warnings, and last the answer."""
    console = Console()
    if goal := goal_of(results):
        console.print(_utility_table(results, goal.metric))
        console.print(_text(f"A setting is useful if its {goal.rule}."), end="\n\n")
    for setting in results.settings:
        if lines := setting.utility and _wording.further_figures(setting.utility):
            console.print(_text(f"Trained under {setting.name}", "bold"))
            console.print(*map(_text, lines), sep="\n", end="\n\n")
    asked = {one.name: one.utility for one in results.settings if one.utility}
    _print_questions(console, {f"Answers under {optic}": one for optic, one in asked.items()})
    if any(setting.quality for setting in results.settings):
        console.print(_quality_table(results))
        console.print(_text(_wording.QUALITY_KEY), end="\n\n")
    for setting in results.settings:
        console.print(_text(f"Leakage under {setting.name}", "bold"))
        _print_findings(console, setting.leakage, setting.attacks)
        _print_analyses(console, setting.leakage)
        if setting.attacks:
            _print_attacks(console, setting)
        for line, style in gallery_lines(setting):
            console.print(_text(line, style))
    if lines := gallery_key(results.settings):
        console.print(*map(_text, lines), sep="\n", end="\n\n")
    _print_attack_keys(console, [row for setting in results.settings for row in setting.attacks])
    if any(setting.leakage for setting in results.settings):
        console.print(_text(_LEAKAGE_KEY), end="\n\n")
    if results.safe_intervals:
        console.print(_safe_table(results), "")
    _print_warnings(console, results.warnings)
    _print_answer(console, results)


def print_leakage(leakage: Leakage) -> None:
    """Print one row per surface and target, with further analyses and notes below."""
    console = Console()
    _print_findings(console, leakage)
    _print_analyses(console, leakage)
    for surface, leaks in leakage.items():
        for target, leak in leaks.items():
            if remarks := _remarks(leak):
                console.print(_text(f"{surface}, {_wording.target_name(target)}: {remarks}"))
    console.print(_text(_LEAKAGE_KEY))


def print_utility(utility: Utility) -> None:
    """Print a model's utility on one line, beside its baseline and control."""
    metric = metric_of(utility)
    fault = f" ({metric.control_fault})" if utility.still_gives_label_away else ""
    line = (
        f"{metric.name} {metric.number(utility.value)} ({metric.span(utility.interval)}) "
        f"on {utility.units} {utility.unit}; baseline {metric.number(utility.baseline)}, "
        f"{metric.control} {metric.number(utility.static_control)}{fault}"
    )
    for text in (line, *_wording.further_figures(utility)):
        Console().print(_text(text), soft_wrap=True)
    _print_questions(Console(), {"Answers": utility})


def _print_warnings(console: Console, warnings: Sequence[str]) -> None:
    lines = grouped_warnings(warnings)
    for line in lines[:MOST_SHOWN]:
        console.print(Text.assemble(("Warning: ", "bold yellow"), _text(line)), end="\n\n")
    if more := len(lines[MOST_SHOWN:]):
        rest = f"The report lists {_wording.counted(more, 'more warning')}."
        console.print(_text(rest, "bold yellow"), end="\n\n")
    if key := files_key(warnings):
        console.print(_text(key), end="\n\n")


def _print_questions(console: Console, utilities: Mapping[str, Utility]) -> None:
    asked = {title: utility for title, utility in utilities.items() if utility.questions}
    for title, utility in asked.items():
        table = _table("question", *QUESTION_COLUMNS)
        for question, cells in question_rows(utility).items():
            table.add_row(question, *(f"{one.figure:>4} ({one.interval})" for one in cells))
        console.print(_text(title, "bold"))
        console.print(table, "")
    if asked:
        console.print(_text(QUESTIONS_KEY), end="\n\n")


def _print_findings(
    console: Console, leakage: Leakage, attacks: Sequence[Reconstruction] = ()
) -> None:
    if not any(_wording.IDENTITY in leaks for leaks in leakage.values()):
        console.print(_text("identity: not measured"), end="\n\n")
    for target in dict.fromkeys(target for leaks in leakage.values() for target in leaks):
        tables: dict[str, dict[str, Leak]] = {}
        for surface, leaks in leakage.items():
            if target in leaks:
                tables.setdefault(_title(target, leaks[target]), {})[surface] = leaks[target]
        for title, found in tables.items():
            console.print(_text(title))
            console.print(_findings_table(found, leakage, attacks), "")


def _title(target: str, leak: Leak) -> str:
    """The figures that surfaces audited on the same rows share, said once to save columns."""
    return (
        f"{_wording.target_name(target)}: baseline {percent(leak.baseline)}, "
        f"limit {percent(leak.limit)}, commonest class {percent(leak.commonest)}"
    )


def _findings_table(
    found: dict[str, Leak], leakage: Leakage, attacks: Sequence[Reconstruction]
) -> Table:
    table = _table("surface", "leakage", "verdict", "plain", "attacker")
    for column in table.columns[1:4]:
        column.no_wrap = True
    for surface, leak in found.items():
        route = leak.attacker if leak.via == surface else _wording.route(leak, leakage, attacks)
        plain = _text(f"{percent(leak.accuracy):>4}")
        table.add_row(_text(surface), _share(leak), _verdict(leak), plain, _text(route))
    return table


def _share(found: Estimate) -> Text:
    return _text(f"{percent(found.value):>4} ({span(found.interval)})")


def _verdict(leak: Leak) -> Text:
    verdict = _text(_wording.VERDICTS[leak.verdict], _COLOURS[leak.verdict])
    if not leak.shuffled.passed:
        verdict.append("\ncontrol failed", "bold red")
    return verdict


def _quality_table(results: Results) -> Table:
    table = _table("setting", *_wording.QUALITY_COLUMNS)
    for column in table.columns[1:]:
        column.justify = "right"
    for setting in results.settings:
        figures = _wording.quality_figures(setting.quality).values()
        table.add_row(*map(_text, [setting.name, *figures]))
    return table


def _print_attacks(console: Console, setting: Setting) -> None:
    rows = in_order(setting)
    console.print(_text(f"Reconstruction attacks on {setting.name}", "bold"))
    console.print(_attacks_table(rows))
    for row in rows:
        remarks = [remark] if (remark := _wording.held_out_remark(row)) else []
        if row.tested_on:
            remarks.append(f"on another optic, {row.tested_on}, so not part of this leakage")
        if remarks:
            console.print(_text(f"* {row.name}: {'; '.join(remarks)}."))
    console.print()
    faces = _table("pictures", "face similarity", "chance", "verified")
    for row in rows:
        if match := row.faces:
            chance = "" if match.others is None else _wording.cosine(match.others)
            verified = f"{percent(match.verified):>4} of {match.faces}"
            faces.add_row(
                *map(_text, [row.name, _wording.cosine(match.similarity), chance, verified])
            )
    if faces.rows:
        console.print(faces, "")


def _attacks_table(rows: list[Reconstruction]) -> Table:
    has_accuracy = any(row.accuracy for row in rows)
    table = _table("", "pictures", "SSIM", "PSNR", *["accuracy"] * has_accuracy, "identity", "")
    table.padding = (0, 0)  # the box's own gap is all that 80 columns leave room for
    for column in table.columns[2:]:
        column.no_wrap = True
    missing = _text(_wording.NOT_MEASURED)
    for row in rows:
        figures, leak = _wording.quality_figures(row.quality), row.identity
        noted = row.tested_on or _wording.held_out_remark(row)
        words = row.level or "", row.name + "*" * bool(noted), figures["SSIM"], figures["PSNR"]
        table.add_row(
            *map(_text, words),
            *[_share(row.accuracy) if row.accuracy else missing] * has_accuracy,
            *([_share(leak), _verdict(leak)] if leak else [missing]),
        )
    return table


def _print_attack_keys(console: Console, rows: list[Reconstruction]) -> None:
    if not rows:
        return
    for level in sorted({row.level for row in rows if row.level}):
        console.print(_text(f"Level {level}: {_wording.LEVELS[level]}."))
    faces = dict.fromkeys(_wording.faces_key(row.faces) for row in rows if row.faces)
    console.print(_text(" ".join([_wording.ATTACKS_KEY, *faces])), end="\n\n")


def _print_analyses(console: Console, leakage: Leakage) -> None:
    for surface, leaks in leakage.items():
        for target, leak in leaks.items():
            for analysis in leak.analyses.values():
                title = f"{surface}, {_wording.target_name(target)}: {analysis.title}"
                console.print(_text(title, "bold"))
                if analysis.figures:
                    console.print(_figures_table(analysis))
                console.print(_text(analysis.summary), end="\n\n")


def _figures_table(analysis: Analysis) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    table.add_column(overflow="fold")
    table.add_column(no_wrap=True)
    for name, found in analysis.figures.items():
        table.add_row(_text(name), _share(found))
    return table


def _remarks(leak: Leak) -> str:
    settle = f"About {leak.units_to_settle} {leak.unit} in all would settle it."
    return " ".join([settle, *leak.notes] if leak.units_to_settle else leak.notes)


def _utility_table(results: Results, metric: Metric) -> Table:
    table = _table("setting", metric.name, "baseline", metric.control)
    for column in table.columns[1:]:
        column.no_wrap = True
    for setting in results.settings:
        utility = setting.utility
        assert utility
        table.add_row(
            _text(setting.name),
            _text(f"{metric.number(utility.value):>4} ({metric.span(utility.interval)})"),
            _text(metric.number(utility.baseline)),
            _text(metric.number(utility.static_control)),
        )
    return table


def _safe_table(results: Results) -> Table:
    table = _table("optic", "surface", "safe tested values")
    for interval in results.safe_intervals:
        said = (_wording.safe_values(interval), _wording.critical_rates(interval, results.task))
        cells = (interval.family, interval.surface, "\n".join(filter(None, said)))
        table.add_row(*map(_text, cells))
    return table


def _print_answer(console: Console, results: Results) -> None:
    answer = results.answer
    if caveat := _wording.realism_caveat(results):
        console.print(_text(caveat), end="\n\n")
    headline = f"Use {answer.recommended}" if answer.recommended else "No setting is recommended"
    console.print(_text(headline, "bold"))
    console.print(_text(answer.reason))
    for setting in results.settings:
        if setting.policy:
            console.print(_text(setting.policy.summary))
    if answer.about is None:
        return
    if answer.recommended is None:
        console.print(_text(f"For the closest setting, {answer.about} (not a recommendation):"))
    for verdict, heading, surfaces in _wording.release_lists(answer):
        if surfaces or results.task != "identity":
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
