"""A study's output folder."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from veilcam._errors import InputError
from veilcam._files import PARTIAL_PREFIX, check_writable
from veilcam.data import Dataset
from veilcam.data.synth import is_rendered
from veilcam.formats import DataSummary, Results, Stored
from veilcam.models import Model

RESULTS, REPORT, WORK = "results.json", "report.html", "work"
_LONGEST_NAME = 80


def model_folders(specs: Sequence[str]) -> list[str]:
    """For each spec, a distinct folder relative to the output."""
    folders: list[str] = []
    for spec in specs:
        name = "models/" + re.sub(r"[^a-z0-9]+", "-", spec.lower())[:_LONGEST_NAME].strip("-")
        folders.append(name if name not in folders else f"{name}_{len(folders) + 1}")
    return folders


def refuse_foreign_output(out: Path, kind: type[Stored]) -> None:
    if out.is_file():
        raise InputError(f"{out}: is a file, and the output is a folder. Choose another name.")
    for name in (RESULTS, REPORT):
        check_writable(out / name)
    kind.refuse_to_replace_others(out / RESULTS)
    if (out / REPORT).exists() and not (out / RESULTS).exists():
        raise InputError(f"{out / REPORT}: is not from veilcam. Choose another output folder.")


@contextmanager
def claimed(out: Path, models: Sequence[str]) -> Iterator[None]:
    """Hold `out` for one study, having checked that it will replace only a study's files."""
    refuse_foreign_output(out, Results)
    for model in models:
        Model.refuse_to_replace_others(out / model)
    with locked(out):
        yield


@contextmanager
def locked(out: Path) -> Iterator[None]:
    try:
        (out / WORK).mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / WORK / "lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"{out}: another study is writing here. Wait, or choose another."
        ) from error
    except OSError as error:
        raise InputError(f"{out}: cannot write here ({error.strerror}). Choose another.") from error
    with lock:
        for folder in (out, out / WORK, out / "models"):
            for leftover in folder.glob(f"{PARTIAL_PREFIX}*"):
                shutil.rmtree(leftover)
        yield


def data_summary(dataset: Dataset) -> DataSummary:
    rows, source = dataset.rows, dataset.source
    return DataSummary(
        name=dataset.name,
        rows=len(rows),
        groups=len({row.group for row in rows}),
        people=len({row.subject for row in rows if row.subject}),
        labels=len({row.label for row in rows if row.label}),
        rendered=is_rendered(source if source.is_dir() else source.parent),
    )
