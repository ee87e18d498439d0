"""`veilcam data`: a data set's summary, its plot and its label table."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from veilcam.core.errors import InputError, noting_warnings, shareable
from veilcam.core.files import check_writable
from veilcam.data import Dataset, load_dataset, overview, table_text
from veilcam.formats import OVERVIEW_FILE, OVERVIEW_PLOT, DataOverview
from veilcam.media import is_made_by
from veilcam.outputs import Output
from veilcam.report.plots._data import PLOT_SOFTWARE, overview_png


def summarise_data(
    data: str | Path,
    *,
    split: str | None = None,
    table: str | Path | None = None,
    out: str | Path | None = None,
) -> DataOverview:
    """Check every row of a data set, and count its classes, people, cameras and sides.

    Args:
        data: A label table, or a folder in one of the layouts that veilcam reads.
        split: The name of one of a public data set's splits, or "none".
        table: A CSV file to write the rows to, as a label table that every command takes as DATA.
        out: A folder to write `summary.json` and `summary.png` to.

    Returns:
        The counts, with any warnings about the rows.
    """
    table = None if table is None else Path(table)
    out = None if out is None else Path(out)
    if table:
        _check_table(table, out)
    summary = out and Output.folder(
        out, "data", [OVERVIEW_FILE, OVERVIEW_PLOT], recognise=partial(_earlier_summary, out)
    )
    with noting_warnings() as warnings:
        dataset = load_dataset(Path(data), require=(), split=split)
        found = overview(dataset)
    found.warnings = shareable(warnings)

    if out and out.resolve() in _folders_of_recordings(dataset):
        raise InputError(f"{out}: holds recordings of the data set. Choose another output folder.")
    with ExitStack() as drafts:
        if table:
            rows = table_text(dataset, table).encode()
            draft = drafts.enter_context(_table_output(table, rows, dataset).writing())
            (draft / table.name).write_bytes(rows)
        if summary:
            draft = drafts.enter_context(summary.writing())
            found.save(draft / OVERVIEW_FILE)
            if found.subjects or found.attributes:
                (draft / OVERVIEW_FILE).chmod(0o600)  # it lists their ids and values
            (draft / OVERVIEW_PLOT).write_bytes(overview_png(found))
    return found


def _check_table(table: Path, out: Path | None) -> None:
    if table.suffix.lower() != ".csv" or table.is_dir():
        raise InputError(f"{table}: the table is a CSV file. Give a file name that ends in .csv.")
    if out and out.resolve().is_relative_to(table.resolve()):
        raise InputError(f"{table}: cannot be both the table and a folder. Choose another name.")
    check_writable(table)


def _table_output(table: Path, rows: bytes, dataset: Dataset) -> Output:
    """A table has no sidecar, so without a manifest only its exact copy can take its place."""
    if table.is_file() and table.read_bytes() == rows:
        return Output.files(table, None, "data", recognise=lambda: [table.name])
    return Output.files(table, None, "data", inputs=[dataset.source])


def _earlier_summary(out: Path) -> list[str]:
    if (out / OVERVIEW_FILE).exists():
        DataOverview.load(out / OVERVIEW_FILE)
    plots = [OVERVIEW_PLOT] if is_made_by(out / OVERVIEW_PLOT, PLOT_SOFTWARE) else []
    return [OVERVIEW_FILE, *plots]


def _folders_of_recordings(dataset: Dataset) -> set[Path]:
    """In a folder of frames or of a class, the plot would become part of the data."""
    paths = {row.path for row in dataset.rows if row.path}
    if dataset.source.is_dir():
        paths |= {path.parent for path in paths} - {dataset.source.resolve()}
    return paths
