"""`veilcam data`: a data set's summary, its plot and its label table."""

from contextlib import ExitStack
from pathlib import Path

from veilcam._errors import InputError, noting_warnings, shareable
from veilcam._files import check_writable, staged
from veilcam.data import Dataset, load_dataset, overview, table_text
from veilcam.formats import OVERVIEW_FILE, OVERVIEW_PLOT, DataOverview
from veilcam.report._data_plot import is_overview_plot, overview_png


def summarise_data(
    data: str | Path,
    *,
    split: str | None = None,
    table: str | Path | None = None,
    out: str | Path | None = None,
) -> DataOverview:
    """Check every row of a data set, and count its classes, people, cameras and sides.

    `split` names one of a public data set's splits, or is "none". `table` gets the rows as a label
    table, which every command takes as DATA. `out` gets `summary.json` and `summary.png`.
    """
    table = None if table is None else Path(table)
    out = None if out is None else Path(out)
    if table:
        _check_table(table, out)
    if out:
        _check_folder(out)
    with noting_warnings() as warnings:
        dataset = load_dataset(Path(data), require=(), split=split)
        found = overview(dataset)
    found.warnings = shareable(warnings)

    files: dict[Path, bytes] = {}
    if table:
        files[table] = table_text(dataset, table).encode()
        # A table may have been edited since, so only its exact copy can take its place.
        if table.exists() and table.read_bytes() != files[table]:
            raise InputError(f"{table}: exists, with other rows. Remove it or choose another name.")
    if out:
        _refuse_among_recordings(out, dataset)
        files[out / OVERVIEW_FILE] = f"{found.model_dump_json(indent=2)}\n".encode()
        files[out / OVERVIEW_PLOT] = overview_png(found)
    with ExitStack() as drafts:
        for path, content in files.items():
            drafts.enter_context(staged(path)).write_bytes(content)
    return found


def _check_table(table: Path, out: Path | None) -> None:
    if table.suffix.lower() != ".csv" or table.is_dir():
        raise InputError(f"{table}: the table is a CSV file. Give a file name that ends in .csv.")
    if out and out.resolve().is_relative_to(table.resolve()):
        raise InputError(f"{table}: cannot be both the table and a folder. Choose another name.")
    check_writable(table)


def _check_folder(out: Path) -> None:
    if out.is_file():
        raise InputError(f"{out}: is a file, and the output is a folder. Choose another name.")
    for name in (OVERVIEW_FILE, OVERVIEW_PLOT):
        check_writable(out / name)
    DataOverview.refuse_to_replace_others(out / OVERVIEW_FILE)
    plot = out / OVERVIEW_PLOT
    if plot.exists() and not is_overview_plot(plot):
        raise InputError(f"{plot}: the plot would replace this file. Choose another output folder.")


def _refuse_among_recordings(out: Path, dataset: Dataset) -> None:
    """In a folder of frames or of a class, the plot would become part of the data."""
    paths = {row.path for row in dataset.rows if row.path}
    if dataset.source.is_dir():
        paths |= {path.parent for path in paths} - {dataset.source.resolve()}
    if out.resolve() in paths:
        raise InputError(f"{out}: holds recordings of the data set. Choose another output folder.")
