"""How well the task is done, whole at 80 columns."""

from collections.abc import Mapping

from veilcam.formats import Goal, Metric, Results, Utility
from veilcam.report._questions import QUESTION_COLUMNS, QUESTIONS_KEY, question_rows
from veilcam.report._wording import further_figures
from veilcam.report.terminal._printer import Printer, table
from veilcam.tasks import TASKS


def print_utility(utility: Utility, task: str) -> None:
    """Print the utility of a model for `task` on one line, beside its baseline and control."""
    metric = TASKS[task].metric.asking(utility.question)
    figure, baseline, control = _figures(utility, metric)
    fault = f" ({metric.control_fault})" if utility.still_gives_label_away else ""
    line = (
        f"{metric.name} {figure.lstrip()} on {utility.units} {utility.unit}; "
        f"baseline {baseline}, {metric.control} {control}{fault}"
    )
    Printer(soft_wrap=True).lines(line, *further_figures(utility))
    _print_questions(Printer(), {"Answers": utility})


def print_utilities(out: Printer, results: Results, goal: Goal) -> None:
    utilities = {setting.name: setting.utility for setting in results.settings if setting.utility}
    headers = ["setting", goal.metric.name, "baseline", goal.metric.control]
    rows = [(name, *_figures(utility, goal.metric)) for name, utility in utilities.items()]
    out.print(table(headers, rows, no_wrap=headers[1:]))
    out.paragraph(f"A setting is useful if its {goal.rule}.")
    for name, utility in utilities.items():
        if lines := further_figures(utility):
            out.heading(f"Trained under {name}")
            out.paragraph(*lines)
    _print_questions(out, {f"Answers under {name}": utility for name, utility in utilities.items()})


def _figures(utility: Utility, metric: Metric) -> tuple[str, str, str]:
    """The model's figure with its interval, the baseline and the control."""
    figure = f"{metric.number(utility.value):>4} ({metric.span(utility.interval)})"
    return figure, metric.number(utility.baseline), metric.number(utility.static_control)


def _print_questions(out: Printer, utilities: Mapping[str, Utility]) -> None:
    asked = {title: utility for title, utility in utilities.items() if utility.questions}
    for title, utility in asked.items():
        rows = [
            (question, *(f"{cell.figure:>4} ({cell.interval})" for cell in cells))
            for question, cells in question_rows(utility).items()
        ]
        out.heading(title)
        out.print(table(["question", *QUESTION_COLUMNS], rows), "")
    if asked:
        out.paragraph(QUESTIONS_KEY)
