"""The differences between settings, whole at 80 columns."""

from veilcam.formats import Goal, Results
from veilcam.report._differences import change, differences_key, identity_reading, utility_reading
from veilcam.report.terminal._printer import Printer, table


def print_differences(out: Printer, results: Results, goal: Goal | None) -> None:
    for against in dict.fromkeys(found.against for found in results.differences):
        rows = []
        for found in results.differences:
            if found.against != against:
                continue
            figures = []
            if goal and found.utility:
                reading = utility_reading(found.utility, goal.metric)
                figures.append((goal.metric.name, change(found.utility, goal.metric), reading))
            if found.identity:
                figures.append(("identity", change(found.identity), identity_reading(found)))
            rows += [("" if place else found.setting, *row) for place, row in enumerate(figures)]
        out.heading(f"Differences from {against}")
        out.print(
            table(["setting", "in", "difference", "reading"], rows, no_wrap=["difference"]), ""
        )
    if results.differences:
        out.paragraph(differences_key(results))
