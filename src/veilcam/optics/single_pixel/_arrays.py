"""Arrays of numbers from .npy, .mat and CSV files."""

import re
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from veilcam.core.errors import InputError
from veilcam.core.table_file import TableFile

_TABLES = (".csv", ".tsv", ".txt")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAY_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_NOT_FINITE = re.compile(r"[+-]?(nan|inf)", re.IGNORECASE)
_MISSING = ("", "NA", "N/A", "#N/A")


def split_variable(path: Path) -> tuple[Path, str | None]:
    """`scan.mat:W` names the variable W of the file `scan.mat`."""
    name, _, variable = path.name.rpartition(":")
    return (path.with_name(name), variable) if name.lower().endswith(".mat") else (path, None)


def read_arrays(path: Path, usual: str) -> dict[str, np.ndarray]:
    """By name. Of a .mat file's variables: the one named, or else `usual`, or else all."""
    file, variable = split_variable(path)
    suffix = file.suffix.lower()
    if suffix not in (".npy", ".mat", *_TABLES):
        raise InputError(f"{file}: not a format for {usual}. Save them as .npy, .csv or .mat.")
    try:
        if suffix in _TABLES:
            return {usual: _read_table(file)}
        with file.open("rb") as stream:
            found = loadmat(stream) if suffix == ".mat" else {usual: np.load(file, mmap_mode="r")}
    except InputError:
        raise
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{file}: cannot be read ({cause}). Check the path.") from error
    except Exception as error:  # damage shows as almost any type
        fix = {".mat": "with save -v7", ".npy": "with numpy.save"}.get(suffix, "as CSV UTF-8")
        raise InputError(f"{file}: cannot be read ({error}). Save it {fix}.") from error
    arrays = {
        name: array
        for name, array in found.items()
        if isinstance(array, np.ndarray) and array.dtype.kind in "biufc" and array.size
        if not name.startswith("__")
    }
    if not arrays:
        raise InputError(f"{file}: holds no array of numbers. Save the {usual} as one.")
    if variable is not None and variable not in arrays:
        raise InputError(f"{file}: has no array {variable!r}. Name one of {', '.join(arrays)}.")
    name = variable or usual
    return {name: arrays[name]} if name in arrays else arrays


def _read_table(path: Path) -> np.ndarray:
    """Lines above the first row of numbers are a title or a header."""
    table = TableFile(path, comments=True)
    header: list[str] = []
    rows: dict[int, list[str]] = {}
    for line, record in table:
        cells = [cell.replace("\N{MINUS SIGN}", "-") for cell in record]
        while cells and not cells[-1]:
            cells.pop()
        if not cells or cells == header:
            continue
        if rows or _holds_readings(cells):
            rows[line] = cells
        else:
            header = cells
    if not rows:
        raise InputError(f"{path}: holds no rows of numbers. Save a row for each frame.")
    _check_cells(path, rows, "," if table.delimiter == ";" else ".")
    values = np.array([[cell.replace(",", ".") for cell in row] for row in rows.values()], float)
    # Spreadsheets and pandas number their rows and columns.
    if len(values) > 1 and _counts(values[0]):
        values = values[1:]
    unnamed = len(header) == values.shape[1] and not header[0]
    if values.shape[1] > 1 and _counts(values[:, 0], least=1 if unnamed else 3):
        return values[:, 1:]
    if table.delimiter == "," and len(header) != 2 and all(map(_is_split_number, rows.values())):
        raise InputError(
            f"{path}: {','.join(rows[max(rows)])!r} may be one number or two. "
            "Use decimal points, or add a header that names both columns."
        )
    return values


def _holds_readings(cells: list[str]) -> bool:
    """Mostly numbers, and not the numbers of the columns beside an index."""
    if not _is_numeric(cells[0]) and cells[1:4] in (["0", "1", "2"], ["1", "2", "3"]):
        return False
    if cells in (["", "0"], ["", "0", "1"]):
        return False
    numbers = sum(map(_is_numeric, cells))
    return 2 * numbers > len(cells) or 0 < numbers == sum(cell not in _MISSING for cell in cells)


def _counts(values: np.ndarray, least: int = 3) -> bool:
    return len(values) >= least and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _is_split_number(cells: list[str]) -> bool:
    return len(cells) == 2 and bool(_NUMBER.fullmatch(",".join(cells)))


def _is_numeric(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or _NOT_FINITE.fullmatch(cell))


def _check_cells(path: Path, rows: dict[int, list[str]], usual_mark: str) -> None:
    """Other cells settle whether the mark in `1,234` is a decimal mark."""
    sure = "".join(c for row in rows.values() for c in row if not _MAY_BE_THOUSANDS.fullmatch(c))
    marks = [mark for mark in ".," if mark in sure] or [usual_mark]
    first, width = next((line, len(row)) for line, row in rows.items())
    for line, row in rows.items():
        if len(row) != width:
            raise InputError(
                f"{path}, line {line}: {len(row)} cells where line {first} has {width}. "
                "Give every row the same number of readings, and remove other lines."
            )
        for cell in row:
            if not _NUMBER.fullmatch(cell) or (
                _MAY_BE_THOUSANDS.fullmatch(cell) and cell[-4] not in marks
            ):
                raise InputError(
                    f"{path}, line {line}: {cell!r} is not a plain number. "
                    "Write it like 1234.5, with no unit or thousands separator."
                )
