"""Event logs: a file of JSON lines for each day, removed when it is too old."""

import os
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from veilcam.core.files import check_writable
from veilcam.formats import Event, Scores
from veilcam.watch.outputs._delivery import Output

_ANY_DAY = "events-[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9].jsonl"


class DailyLogs(Output):
    def __init__(self, folder: Path, keep_days: float) -> None:
        self._folder, self._keep = folder, timedelta(keep_days)
        self._pruned: Path | None = None
        check_writable(self._file(date.min))
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)

    def send(self, event: Event) -> None:
        self._append(event.model_dump_json(), event.at)

    def send_scores(self, scores: Scores) -> None:
        self._append(scores.model_dump_json(), datetime.now(UTC))

    def idle(self) -> None:
        oldest = self._file((datetime.now(UTC) - self._keep).date())
        if oldest != self._pruned:
            for file in self._folder.glob(_ANY_DAY):
                if file.name < oldest.name:
                    file.unlink(missing_ok=True)
            self._pruned = oldest

    def close(self) -> None:
        with suppress(OSError):
            self.idle()

    def _append(self, line: str, at: datetime) -> None:
        with self._file(at.date()).open("a+b") as file:
            file.seek(max(0, file.tell() - 1))
            torn = file.read(1) not in (b"", b"\n")  # by a power cut or a full disk
            file.write(b"\n" * torn + line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def _file(self, day: date) -> Path:
        return self._folder / f"events-{day.isoformat()}.jsonl"
