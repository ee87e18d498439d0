"""A comparison of studies, as frames, tables and a figure."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from veilcam.core.errors import InputError
from veilcam.formats import ComparedStudies
from veilcam.report import (
    DataTable,
    IntervalPanel,
    interval_figure,
    write_comparison_page,
)
from veilcam.results._frames import frame_of, number_columns, text_columns, with_ends
from veilcam.results._stored import StoredResults, Summary
from veilcam.results.comparing._repeats import FIGURES
from veilcam.results.comparing._tables import differences_table, figure_name, studies_table

COMPARISON, PAGE = "comparison.json", "comparison.html"

_STUDY_COLUMNS = {
    **text_columns("study", "setting", "task", "metric"),
    **dict.fromkeys(("people", "n"), "int64"),
    **number_columns(*(name for f in FIGURES for name in (*with_ends(f), f"{f}_sd"))),
    **number_columns("baseline", "limit"),
    **text_columns("may_leave"),
    "preliminary": "bool",
}
_DIFFERENCE_COLUMNS = {
    **text_columns("study", "setting", "against_study", "against_setting", "figure"),
    **number_columns(*with_ends("difference")),
    "paired": "bool",
    **dict.fromkeys(("people", "rows"), "Int64"),
    **text_columns("notes"),
}


class ComparisonResults(StoredResults, ComparedStudies):
    """What `compare` found. Its attributes are the keys of comparison.json."""

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each study and setting. Repeats give their mean and spread."""
        return frame_of(studies_table(self).records(), _STUDY_COLUMNS)

    def differences_frame(self) -> pd.DataFrame:
        """Return a row for each pair of settings and figure. It is NaN if not comparable."""
        return frame_of(differences_table(self).records(), _DIFFERENCE_COLUMNS)

    def plot_frontier(self) -> Figure:
        """Return a Matplotlib figure of each setting's utility and identity at the sensor."""
        names = []
        panels: dict[tuple[int, str], IntervalPanel] = {}
        for study in self.studies:
            for setting in study.settings:
                names.append(name := f"{study.name}\n{setting.name}")
                for figure, mean in setting.figures.items():
                    label, metric = figure_name(figure, study.metric), study.metric
                    if figure != "utility":
                        panel = IntervalPanel(f"{label} at the sensor (balanced accuracy)")
                    elif metric and metric.unit not in ("%", ""):
                        panel = IntervalPanel(f"{label} ({metric.unit.strip()})", False)
                    else:
                        panel = IntervalPanel(label, bool(metric and metric.unit))
                    panel = panels.setdefault((FIGURES.index(figure), panel.label), panel)
                    panel.figures[name] = mean
                    if figure != "utility" and setting.baseline and setting.limit:
                        panel.baselines[name], panel.limits[name] = setting.baseline, setting.limit
        if not panels:
            raise InputError(
                "These studies measured neither utility nor identity. See their reports."
            )
        return interval_figure(names, [panels[key] for key in sorted(panels)])

    def tables(self) -> dict[str, DataTable]:
        """Return the table "studies" and, if there are any, "differences"."""
        tables = (studies_table(self), differences_table(self))
        return {table.name: table for table in tables if table.rows}

    def write(self, draft: Path) -> None:
        """Fill the draft of an `Output` with the page, its tables and figure, and the JSON file."""
        measured = any(setting.figures for study in self.studies for setting in study.settings)
        figure = self.plot_frontier() if measured else None
        write_comparison_page(list(self.tables().values()), figure, draft / PAGE)
        self.save(draft / COMPARISON)

    def _summary(self) -> Summary:
        found = sum(bool(pair.difference) for pair in self.differences)
        title = (
            f"Comparison of studies. Differences: {found}; not comparable: "
            f"{len(self.differences) - found}. See differences_frame()."
        )
        return Summary.of(title, studies_table(self))
