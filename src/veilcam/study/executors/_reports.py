"""Workers report their progress in small files, which works across machines too."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

from veilcam.core import work
from veilcam.core.cache_folder import frames_folder
from veilcam.core.files import PARTIAL_PREFIX, writing
from veilcam.core.meter import Meter
from veilcam.core.work import JobProgress

_WRITE_EVERY_S = 1.0


@contextmanager
def reports_folder() -> Iterator[Path]:
    """Yield a folder that every worker sees. Each job's file is named after its number."""
    parent = frames_folder().absolute()
    with writing(parent):
        made = tempfile.TemporaryDirectory("", PARTIAL_PREFIX, parent, ignore_cleanup_errors=True)
    with made as folder:
        yield Path(folder)


def reporting_to(file: Path) -> AbstractContextManager[None]:
    """In a worker, keep the progress of the block in `file`."""
    written = -_WRITE_EVERY_S

    def write(progress: JobProgress) -> None:
        nonlocal written
        if work.now() - written >= _WRITE_EVERY_S:
            written = work.now()
            with suppress(OSError):  # no job fails for want of a report
                file.write_text(json.dumps(asdict(progress)))

    return work.reporting(write)


def read_report(file: Path, meter: Meter) -> None:
    with suppress(OSError, ValueError):  # one that is half written is read next time
        meter.update(int(file.name), JobProgress(**json.loads(file.read_text())))


def read_reports(folder: Path, meter: Meter) -> None:
    for file in folder.glob("*"):
        read_report(file, meter)


def end_report(file: Path, meter: Meter) -> None:
    """Tell `meter` that the job has ended, with the last that it reported."""
    read_report(file, meter)
    meter.end(int(file.name))
    file.unlink(missing_ok=True)
