"""Finding BVH files, and what a table beside them says of each."""

import csv
import hashlib
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np

from veilcam.core.cache_folder import made_cache_folder
from veilcam.core.errors import InputError, printable
from veilcam.core.files import staged
from veilcam.synth._geometry import Array
from veilcam.synth.capture._bvh import read_bvh
from veilcam.synth.capture._take import Take, poses_of

_TABLES = ("index.csv", "labels.csv")  # the later one overrules
Rows = dict[Path, dict[str, str]]


def load_takes(source: str | Path | Sequence[str | Path], *, cached: bool = True) -> list[Take]:
    """Read motion capture.

    Args:
        source: A folder, which is searched at every depth, a BVH file, or several of either.
        cached: Keep the retargeted takes in the cache folder, so that a second call is quick.

    Returns:
        The takes in the order given, and those of a folder by name.

    Raises:
        InputError: With every file that cannot be used, and why.
    """
    sources = [source] if isinstance(source, str | Path) else source
    found = [pair for path in sources for pair in _files(Path(path))]
    rows: Rows = {}
    for folder in sorted({folder for pair in found for folder in (pair[0], pair[1].parent)}):
        _read_tables(folder, rows)
    store = made_cache_folder() / "motions" if cached else None
    takes, faults = [], []
    for folder, file in found:
        try:
            takes.append(_take(file.relative_to(folder), _poses(file, store), rows.get(file, {})))
        except InputError as error:
            faults.append(f"\n  {file}: {error}.")
    if faults:
        raise InputError(
            f"{len(faults)} of {len(found)} motion files cannot be used. Export them again as BVH "
            f"of one whole human skeleton, or move them away.{''.join(faults)}"
        )
    return takes


def _files(source: Path) -> list[tuple[Path, Path]]:
    """Each file, after the folder that it is named from."""
    if source.is_file():
        return [(source.parent, source)]
    if not source.is_dir():
        raise InputError(f"{source}: there is no such folder or file. Check the path.")
    files = [
        (source, file)
        for file in sorted(source.rglob("*.[bB][vV][hH]"))
        if not file.is_dir() and not any(part[0] == "." for part in file.relative_to(source).parts)
    ]
    if not files:
        raise InputError(f"{source}: holds no .bvh file. Export the motions as BVH into it.")
    return files


def _read_tables(folder: Path, rows: Rows) -> None:
    for table in filter(Path.is_file, (folder / name for name in _TABLES)):
        try:
            with table.open(newline="", encoding="utf-8-sig") as file:
                reader = csv.DictReader(file, restval="")
                names = [name.strip().lower() for name in reader.fieldnames or ()]
                reader.fieldnames = names
                records = [{name: row[name].strip() for name in names} for row in reader]
        except (OSError, UnicodeError, csv.Error) as error:
            raise InputError(f"{table}: cannot be read ({error}). Save it as UTF-8 CSV.") from error
        if "path" not in names:
            raise InputError(f"{table}: has no column `path`. Add one that names each BVH file.")
        for record in records:
            row = rows.setdefault(folder / record["path"].replace("\\", "/"), {})
            row.update({name: value for name, value in record.items() if value})


def _take(path: Path, poses: Array, row: dict[str, str]) -> Take:
    name = printable(path.with_suffix("").as_posix())
    first, *deeper = name.split("/")
    unnumbered = re.sub(r"(?<=[^\W\d_])[\W\d_]*\d\)?$", "", first)
    keyword = row.get("keywords", "").partition(" ")[0]
    label = row.get("label") or (first if deeper else keyword or unnumbered)
    return Take(name, row.get("description") or row.get("label") or name, label, poses)


def _poses(file: Path, store: Path | None) -> Array:
    try:
        content = file.read_bytes()
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror})") from error
    if store is None:
        return poses_of(read_bvh(content))
    stored = store / f"{hashlib.sha256(_method() + content).hexdigest()}.npy"
    with suppress(OSError, ValueError, EOFError):
        return np.asarray(np.load(stored))
    poses = poses_of(read_bvh(content))
    with staged(stored) as draft:
        np.save(draft, poses)
    return poses


@cache
def _method() -> bytes:
    """Changes with the code that retargets, so that no stale take is used."""
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, modules))).digest()
