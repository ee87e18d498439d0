"""A study on stdout, whole at 80 columns."""

from collections.abc import Sequence

from rich.text import Text

from veilcam.formats import Goal, Results, Standing
from veilcam.report import _wording
from veilcam.report._answer import answer_heading, answer_setting, surface_decisions
from veilcam.report._controls import leading_warnings, other_warnings
from veilcam.report._galleries import gallery_key
from veilcam.report._scope import Scope
from veilcam.report._task import goal_of
from veilcam.report._warnings import MOST_WARNINGS, files_key, grouped_warnings
from veilcam.report._wording import QUALITY_COLUMNS, quality_figures
from veilcam.report.terminal._attacks import print_attack_keys, print_attacks
from veilcam.report.terminal._differences import print_differences
from veilcam.report.terminal._galleries import print_galleries
from veilcam.report.terminal._leakage import leakage_keys, print_findings, print_release_lists
from veilcam.report.terminal._printer import Printer, figure_text, literal, table
from veilcam.report.terminal._utility import print_utilities


def print_study(results: Results) -> None:
    """Print each setting's figures, then warnings, and last the answer."""
    out, settings, goal = Printer(), results.settings, goal_of(results)
    if results.preliminary:
        out.paragraph(_wording.PRELIMINARY, style="bold yellow")
    if goal:
        print_utilities(out, results, goal)
    if any(setting.quality for setting in settings):
        rows = [(setting.name, *quality_figures(setting.quality).values()) for setting in settings]
        out.print(table(["setting", *QUALITY_COLUMNS], rows, right=QUALITY_COLUMNS))
        out.paragraph(_wording.QUALITY_KEY)
    for setting in settings:
        out.heading(f"Leakage under {setting.name}")
        print_findings(out, setting.leakage, setting.attacks, results.data.rendered)
        if setting.attacks:
            print_attacks(out, setting)
        print_galleries(out, setting)
    out.paragraph(*gallery_key(settings))
    if attacks := [attack for setting in settings for attack in setting.attacks]:
        print_attack_keys(out, attacks)
    if any(setting.leakage for setting in settings):
        untested = "; ".join(gap.what for gap in Scope.of_study(results).gaps)
        out.paragraph(*leakage_keys(setting.leakage for setting in settings))
        out.paragraph(f"Not tested: {untested}. The report says how to test each.")
    print_differences(out, results, goal)
    _print_settings(out, results, goal)
    _print_safe_intervals(out, results, has_goal=bool(goal))
    _print_warnings(out, other_warnings(results))
    _print_answer(out, results)


def _print_safe_intervals(out: Printer, results: Results, has_goal: bool) -> None:
    rows = []
    for interval in results.safe_intervals:
        more = _wording.unsettled_values(interval), _wording.critical_rates(interval, has_goal)
        said = _wording.safe_values(interval), " ".join(filter(None, more))
        rows.append((interval.family, interval.surface, ". ".join(filter(None, said))))
    if rows:
        out.print(table(["optic", "surface", "safe tested values"], rows), "")


def _print_warnings(out: Printer, warnings: Sequence[str]) -> None:
    lines = grouped_warnings(warnings)
    for line in lines[:MOST_WARNINGS]:
        out.print(Text.assemble(("Warning: ", "bold yellow"), literal(line)), end="\n\n")
    if rest := len(lines[MOST_WARNINGS:]):
        more = _wording.counted(rest, "more warning")
        out.paragraph(f"The report lists {more}.", style="bold yellow")
    out.paragraph(files_key(warnings))


def _print_settings(out: Printer, results: Results, goal: Goal | None) -> None:
    """Print the task's figure and identity side by side, a row for each setting."""
    rows = []
    for setting in results.settings:
        row = [setting.name]
        if goal and (utility := setting.utility):
            row.append(
                f"{goal.metric.number(utility.value)} ({goal.metric.span(utility.interval)})"
            )
        leak = setting.leakage.get("sensor", {}).get(_wording.IDENTITY)
        cleared = [name for name, standing in setting.standings.items() if standing.may_leave]
        identity = figure_text(leak) if leak else _wording.NOT_MEASURED
        rows.append([*row, identity, ", ".join(cleared) or "nothing"])
    headers = ["setting", *([goal.metric.name] if goal else []), "identity, sensor", "may leave"]
    out.print(table(headers, rows, no_wrap=headers[1:-1]))
    out.paragraph(f"A surface is safe, and may leave the device, only if {Standing.MAY_LEAVE}.")


def _print_answer(out: Printer, results: Results) -> None:
    answer, setting = results.answer, answer_setting(results)
    out.paragraph(_wording.realism_caveat(results), _wording.attributes_key(results))
    out.paragraph(*leading_warnings(results), style="bold yellow")
    out.heading(answer_heading(results))
    policies = [found.policy.summary for found in results.settings if found.policy]
    out.lines(answer.reason, *policies, *[_wording.PRELIMINARY_ADVICE] * results.preliminary)
    if setting is None:
        return
    if answer.recommended is None:
        out.lines(f"For the closest setting, {answer.about} (not a recommendation):")
    print_release_lists(out, setting.standings, surface_decisions(setting, results))
