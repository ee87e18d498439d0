"""The results of an audit of features or of a model, as frames, tables and a figure."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from veilcam.formats import AuditResults
from veilcam.report import (
    DataTable,
    audit_headline,
    audit_tables,
    early_release_caveat,
    frontier_figure,
    percent,
    span,
)
from veilcam.results._frames import (
    LEAKAGE_COLUMNS,
    RISK_COLUMNS,
    Record,
    frame_of,
    leakage_records,
    risk_records,
)
from veilcam.results._predictions import IDENTITY
from veilcam.results._stored import StoredResults, Summary


class FeatureAuditResults(StoredResults, AuditResults):
    """What `audit` found. Its attributes are the keys of results.json."""

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each surface and target, in the columns of a study's frame."""
        records = leakage_records(self.leakage, self.standings, early_release_caveat(self))
        return frame_of((record | self._columns for record in records), LEAKAGE_COLUMNS)

    def risks_frame(self) -> pd.DataFrame:
        """Return a row for each surface, target and risk that was tested."""
        records = risk_records(self.leakage, self.record_risks)
        return frame_of((record | self._columns for record in records), RISK_COLUMNS)

    def plot_frontier(self, surfaces: str | Sequence[str] | None = None) -> Figure:
        """Return a Matplotlib figure of each surface's leakage. An audit measures no utility.

        Args:
            surfaces: Those to show. By default all are.
        """
        return frontier_figure(self, surfaces)

    def tables(self) -> dict[str, DataTable]:
        """Return every table that has rows, by name. The main one is "surfaces"."""
        return audit_tables(self)

    @property
    def _columns(self) -> Record:
        return {"setting": self.source, "preliminary": False}

    def _summary(self) -> Summary:
        rows = []
        for surface, standing in self.standings.items():
            leak = self.leakage.get(surface, {}).get(IDENTITY)
            figure = f"{percent(leak.value)} ({span(leak.interval)})" if leak else "not measured"
            rows.append([surface, figure, percent(leak.baseline) if leak else "", standing.words])
        title = f"Audit of {self.source}. {audit_headline(self)}. {early_release_caveat(self)}"
        return Summary(title.strip(), ["surface", "identity", "chance", "standing"], rows)
