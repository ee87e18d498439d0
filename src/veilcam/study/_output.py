"""A study's output folder."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from veilcam.core.errors import InputError
from veilcam.core.files import PARTIAL_PREFIX
from veilcam.data import Dataset
from veilcam.formats import AuditResults, DataSummary, DesignedOptic, Results
from veilcam.outputs import PRIVATE_PREDICTIONS, PRIVATE_WARNINGS, Output, described_by
from veilcam.report import linked_exports
from veilcam.study._record import REPEAT_SCRIPT
from veilcam.synth import is_rendered
from veilcam.tasks.base.model import Model

RESULTS, REPORT, ARTIFACTS = "results.json", "report.html", "work"
OPTICS, OPTIC_DESCRIPTION = "optics", "optic.json"
# Users keep their own files in tables/ and figures/, so only these are claimed before the work.
_EXPORTS = ("tables/leakage.csv", "figures/frontier.pdf")
_FILES = (RESULTS, REPORT, PRIVATE_WARNINGS, REPEAT_SCRIPT, *_EXPORTS)
_LONGEST_NAME = 80


def model_folders(specs: Sequence[str]) -> list[str]:
    """For each spec, a distinct folder relative to the output."""
    folders: list[str] = []
    for spec in specs:
        name = "models/" + re.sub(r"[^a-z0-9]+", "-", spec.lower())[:_LONGEST_NAME].strip("-")
        folders.append(name if name not in folders else f"{name}_{len(folders) + 1}")
    return folders


def audit_output(out: Path, inputs: Iterable[Path] = ()) -> Output:
    others = REPORT, REPEAT_SCRIPT, *linked_exports(out / REPORT)
    recognise = described_by(out / RESULTS, AuditResults, *others)
    return Output.folder(out, "audit", _FILES, inputs=inputs, recognise=recognise)


def study_output(out: Path, folders: Sequence[str], inputs: Iterable[Path] = ()) -> Output:
    """Check that a study may write its results to `out`, and models or optics to `folders`."""
    recognise = partial(_earlier_study, out, folders)
    names = [*_FILES, PRIVATE_PREDICTIONS, *folders]
    return Output.folder(out, "study", names, inputs=inputs, recognise=recognise)


def _earlier_study(out: Path, folders: Sequence[str]) -> list[str]:
    names, models = [], [*folders]
    if (out / RESULTS).exists():
        settings = Results.load(out / RESULTS).settings
        names += [RESULTS, REPORT, PRIVATE_PREDICTIONS, REPEAT_SCRIPT]
        names += linked_exports(out / REPORT)
        models += [setting.model for setting in settings if setting.model]
    for folder in models:
        with suppress(InputError):
            names += [f"{folder}/{name}" for name in Model.files_in(out / folder)]
    for description in out.glob(f"{OPTICS}/*/{OPTIC_DESCRIPTION}"):
        with suppress(InputError):
            files = [OPTIC_DESCRIPTION, *DesignedOptic.load(description).files]
            for name in files:
                path = description.parent / name
                members = sorted(path.glob("[0-9]*.png")) if path.is_dir() else [path]
                names += [member.relative_to(out).as_posix() for member in members]
    return names


@contextmanager
def locked(artifacts: Path) -> Iterator[None]:
    """Hold an output's artifact cache. Only its owner may enter: it has results for each row."""
    out = artifacts.parent
    try:
        artifacts.mkdir(mode=0o700, parents=True, exist_ok=True)
        if (artifacts / "lock").exists():  # version 0.1 left the folder open to all
            with suppress(PermissionError):
                artifacts.chmod(0o700)
        lock = FileLock(artifacts / ".veilcam-lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"{out}: another study is writing here. Wait, or choose another."
        ) from error
    except OSError as error:
        raise InputError(f"{out}: cannot write here ({error.strerror}). Choose another.") from error
    with lock:
        for leftover in artifacts.glob(f"{PARTIAL_PREFIX}*"):
            shutil.rmtree(leftover)
        yield


def data_summary(dataset: Dataset) -> DataSummary:
    rows, source = dataset.rows, dataset.source
    return DataSummary(
        name=f"{len(rows):,} rows",  # the folder may be named after a person or a ward
        rows=len(rows),
        groups=len({row.group for row in rows}),
        people=len({row.subject for row in rows if row.subject}),
        labels=len({row.label for row in rows if row.label}),
        rendered=is_rendered(source if source.is_dir() else source.parent),
    )
