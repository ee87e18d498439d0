"""FEATURES as the user names it to the columns of each surface."""

import zipfile
import zlib
from pathlib import Path
from tokenize import TokenError

import numpy as np

from veilcam.core.errors import InputError
from veilcam.data.features._column import Surfaces
from veilcam.data.features._csv import read_csv
from veilcam.data.features._parquet import read_parquet
from veilcam.data.features._python import surfaces_of

_DAMAGE = (ValueError, EOFError, SyntaxError, TokenError, zipfile.BadZipFile, zlib.error)
_SPARSE_MEMBERS = {"format", "shape", "data"}


def read_features(path: Path, rows: int | None = None) -> Surfaces:
    """Return each surface's columns, with no value rounded and no column left out.

    Args:
        path: A .npy, .npz, CSV or Parquet file.
        rows: The label table's row count, which settles whether a CSV's first line and its empty
            rows count.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    try:
        if path.is_dir():
            raise InputError(f"{path}: is a folder. Name one file of features.")
        if path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty. Save it again.")
        if suffix in (".npy", ".npz"):
            return surfaces_of(_read_numpy(path))
        if suffix in (".csv", ".tsv", ".txt"):
            return {path.stem: read_csv(path, rows)}
        if suffix in (".parquet", ".pq"):
            return {path.stem: read_parquet(path)}
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: cannot be read ({cause}). Check the path.") from error
    except MemoryError as error:
        raise InputError(f"{path}: too large for memory. Save it as .npy, or cut it.") from error
    raise InputError(f"{path}: not a known format. Save features as .npy, .npz, .csv or .parquet.")


def _read_numpy(path: Path) -> dict[str, np.ndarray]:
    with path.open("rb") as stream:
        magic = stream.read(len(np.lib.format.MAGIC_PREFIX))
    try:
        if magic == np.lib.format.MAGIC_PREFIX:
            arrays = {path.stem: np.load(path, mmap_mode="r", allow_pickle=False)}
        elif magic.startswith(b"PK"):
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
                arrays = {name: archive[name] for name in archive.files}
        else:
            raise ValueError("it is in another format")
    # zipfile raises RuntimeError for passwords and for compression that it lacks.
    except (*_DAMAGE, RuntimeError) as error:
        if "object" in str(error).lower():
            raise InputError(
                f"{path}: holds Python objects, which are never unpickled. "
                "Save numbers or strings, with sequences padded to one length."
            ) from error
        raise InputError(
            f"{path}: not a whole NumPy file ({error}). "
            "Copy it again, or save it with numpy.save or numpy.savez."
        ) from error
    if not arrays:
        raise InputError(f"{path}: holds no arrays. Save one for each surface with numpy.savez.")
    if arrays.keys() >= _SPARSE_MEMBERS:
        raise InputError(f"{path}: is a sparse matrix. Save its .toarray() with numpy.save.")
    for name, array in arrays.items():
        if not isinstance(array, np.ndarray):
            raise InputError(
                f"{path}: {name!r} is not a plain array. Save numbers or strings with numpy.save."
            )
    return arrays
