"""The results of `veilcam table`, as a frame, a table and a figure."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from veilcam import formats
from veilcam.core.errors import InputError
from veilcam.core.files import write_text
from veilcam.formats import Estimate, Table
from veilcam.report import EXPORTS, Column, DataTable, IntervalPanel, interval_figure
from veilcam.results._frames import frame_of, number_columns, text_columns
from veilcam.results._stored import StoredResults, Summary

_COLUMNS = text_columns("row", "column", "kind") | number_columns("value", "low", "high", "paper")


class TableResults(StoredResults, Table):
    """One table of Liu et al., as measured. Its attributes are the keys of table-N.json."""

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each cell, with the figure in `value` and the authors' in `paper`."""
        records = (
            {"row": row.name, "column": column, "kind": self.columns.get(column), **dict(figure)}
            | dict(zip(("low", "high"), figure.interval or (), strict=False))
            for row in self.rows
            for column, figure in row.figures.items()
        )
        return frame_of(records, _COLUMNS)

    def plot_frontier(self) -> Figure:
        """Return a Matplotlib figure with a panel for each column, and the paper's figures."""
        panels = {
            name: IntervalPanel(name, kind != "number") for name, kind in self.columns.items()
        }
        for row in self.rows:
            for column, figure in row.figures.items():
                if measured := _estimate(figure):
                    panels[column].figures[row.name] = measured
                if figure.paper is not None:
                    panels[column].published[row.name] = figure.paper
        if not (measured_panels := [panel for panel in panels.values() if panel.figures]):
            raise InputError(f"Table {self.number} has no measured figure to plot. See its notes.")
        return interval_figure([row.name for row in self.rows], measured_panels)

    def tables(self) -> dict[str, DataTable]:
        """Return the measured figures, without the paper's, under the name "measured"."""
        columns = [
            Column(
                name,
                name,
                kind,
                interval=any(
                    row.figures[name].interval for row in self.rows if name in row.figures
                ),
            )
            for name, kind in self.columns.items()
        ]
        rows = [
            {self.corner: row.name}
            | {
                name: _estimate(figure) if figure.interval else figure.value
                for name, figure in row.figures.items()
            }
            for row in self.rows
        ]
        caption = f"{self.title}. Shares are in per cent, with 95% intervals."
        names = Column(self.corner, self.corner, names_row=True)
        return {"measured": DataTable("measured", caption, [names, *columns], rows)}

    def to_csv(self, path: str | Path | None = None, *, table: str | None = None) -> str:
        """Return what table-N.csv holds, or one of `tables`, and write it to any `path`."""
        return super().to_csv(path, table=table) if table else self._export(".csv", path)

    def to_latex(self, path: str | Path | None = None, *, table: str | None = None) -> str:
        """Return what table-N.tex holds, or one of `tables`, and write it to any `path`."""
        return super().to_latex(path, table=table) if table else self._export(".tex", path)

    def _export(self, suffix: str, path: str | Path | None) -> str:
        text = EXPORTS[suffix](self)
        if path is not None:
            write_text(Path(path), text)
        return text

    def _summary(self) -> Summary:
        title = f"Table {self.number} of Liu et al.: {self.title}. Shares are in per cent."
        return Summary.of(title, self.tables()["measured"])


def _estimate(figure: formats.Figure) -> Estimate | None:
    if figure.value is None:
        return None
    return Estimate(value=figure.value, interval=figure.interval or (figure.value, figure.value))
