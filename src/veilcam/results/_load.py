"""Open a results file of any kind."""

import json
from pathlib import Path

from veilcam.core.errors import InputError
from veilcam.core.files import expand_home, reading
from veilcam.results._audit import FeatureAuditResults
from veilcam.results._study import StudyResults
from veilcam.results._table import TableResults
from veilcam.results.comparing._results import COMPARISON, ComparisonResults

AnyResults = StudyResults | FeatureAuditResults | TableResults | ComparisonResults

# A key that only this kind of file has.
_KINDS: dict[str, type[AnyResults]] = {
    "answer": StudyResults,
    "source": FeatureAuditResults,
    "corner": TableResults,
    "studies": ComparisonResults,
}
_FIX = "Give the output folder of study, harden, audit, table or compare, or the JSON file in it."


def load_results(path: str | Path) -> AnyResults:
    """Open the results of `study`, `demo`, `harden`, `audit`, `table` or `compare`.

    Args:
        path: A results.json, table-N.json or comparison.json of any release, or its folder.

    Returns:
        The object that the command's Python function returns. Its attributes are the file's keys,
        and it has `to_frame`, `plot_frontier`, `tables`, `to_csv` and `to_latex`.

    >>> results = load_results("out/")  # doctest: +SKIP
    >>> results.to_frame().query("surface == 'sensor'")  # doctest: +SKIP
    """
    path = expand_home(str(path))
    file = _file_in(path) if path.is_dir() else path
    with reading(file), file.open("rb") as stream:
        # A glance first, so that a video given by mistake is not read whole.
        is_object = stream.read(1024).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    if not is_object:
        raise InputError(f"{file}: is not a results file. {_FIX}")
    try:
        keys = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: damaged ({error}). Restore it or make it again.") from error
    for key, kind in _KINDS.items():
        if key in keys and "format" in keys:
            return kind.load(file)
    raise InputError(f"{file}: is not a results file. {_FIX}")


def _file_in(folder: Path) -> Path:
    with reading(folder):
        if (folder / "results.json").exists():
            return folder / "results.json"
        files = sorted([*folder.glob("table-*.json"), *folder.glob(COMPARISON)])
    if not files:
        raise InputError(f"{folder}: holds no results.json. {_FIX}")
    if len(files) > 1:
        names = ", ".join(file.name for file in files)
        raise InputError(f"{folder}: holds several results: {names}. Name one of those files.")
    return files[0]
