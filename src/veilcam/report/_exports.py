"""A report's tables and figures as files beside it."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from veilcam.formats import AuditResults, Results
from veilcam.report.plots._images import data_uri, encoded
from veilcam.report.plots._results import charts_of
from veilcam.report.tables._results import audit_tables, study_tables
from veilcam.report.tables._table import DataTable

EXPORT_FOLDERS = _TABLES, _FIGURES = "tables", "figures"
_WIDEST_IMAGE_IN = 4.5  # whose text can still be read on a phone
# Any other table is in the section of its own name.
_SECTIONS = {
    "surfaces": "settings",
    "safe-intervals": "settings",
    "attackers": "leakage",
    "other-optics": "classes",
    "task-control": "controls",
}


@dataclass(frozen=True)
class Export:
    """One table or figure that was written.

    Attributes:
        name: The stem of its files.
        title: What it shows, in a few words.
        links: Each format's name -> its file, relative to the output folder.
        image: A figure's SVG as a data URI, if it is narrow enough for a page to show.
        description: A figure in words, for a reader who cannot see it.
    """

    name: str
    title: str
    links: dict[str, str]
    image: str = ""
    description: str = ""


def write_exports(results: Results | AuditResults, folder: Path) -> dict[str, list[Export]]:
    """Write every table as CSV and LaTeX, and every figure as PDF and SVG.

    Args:
        results: What a study or an audit found.
        folder: The draft of an `Output`, which keeps a user's own files from being replaced.

    Returns:
        What was written, by the report's section.
    """
    tables = study_tables(results) if isinstance(results, Results) else audit_tables(results)
    exports: dict[str, list[Export]] = {}
    for section, chart in charts_of(results):
        export = write_figure(chart.figure, chart.name, chart.title, folder, chart.description)
        exports.setdefault(section, []).append(export)
    for name, table in tables.items():
        exports.setdefault(_SECTIONS.get(name, name), []).append(write_table(table, folder))
    return exports


def write_table(table: DataTable, folder: Path) -> Export:
    """Write `tables/NAME.csv` and `tables/NAME.tex`.

    Args:
        table: Its name is that of the files.
        folder: The draft of an output.
    """
    links = {"CSV": f"{_TABLES}/{table.name}.csv", "LaTeX": f"{_TABLES}/{table.name}.tex"}
    (folder / _TABLES).mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / links["CSV"])
    table.to_latex(folder / links["LaTeX"])
    return Export(table.name, table.title, links)


def write_figure(
    figure: Figure, name: str, title: str, folder: Path, description: str = ""
) -> Export:
    """Write `figures/NAME.pdf` and `figures/NAME.svg`.

    Args:
        figure: What to write.
        name: The stem of the files.
        title: What it shows, in a few words.
        folder: The draft of an output.
        description: The figure in words; by default, its title.
    """
    links = {"PDF": f"{_FIGURES}/{name}.pdf", "SVG": f"{_FIGURES}/{name}.svg"}
    svg = encoded(figure, "svg")
    (folder / _FIGURES).mkdir(parents=True, exist_ok=True)
    (folder / links["PDF"]).write_bytes(encoded(figure, "pdf"))
    (folder / links["SVG"]).write_bytes(svg)
    image = data_uri("image/svg+xml", svg) if figure.get_figwidth() <= _WIDEST_IMAGE_IN else ""
    return Export(name, title, links, image, description or title)
