"""Event logs: a file of JSON lines for each day, removed when it is too old.

A file belongs to the monitor that its first line names. One that finds another's files in the
folder puts its id into the names of its own.
"""

import json
import math
import os
import re
import time
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from veilcam.core.errors import InputError
from veilcam.core.keys import key
from veilcam.formats import Event, Scores
from veilcam.watch.outputs._delivery import Output
from veilcam.watch.outputs._site import Site
from veilcam.watch.state._files import make_folder, open_private, restrict, sync_folder

_LOG = re.compile(r"events-(\d{4}-\d\d-\d\d)(\.[a-z0-9-]+)?\.jsonl")
_PRUNE_EVERY_S = 3600.0
_LONGEST_LINE = 1 << 16


class DailyLogs(Output):
    is_log = True

    def __init__(self, folder: Path, keep_days: float, site: Site, *, visitor: bool) -> None:
        """A `visitor` prunes nothing: it cannot know what the running monitor was told to keep."""
        self._folder, self._keep, self._site = folder, timedelta(keep_days), site
        self._prune_s = math.inf if visitor else -math.inf
        self._began, self._began_s = datetime.now(UTC), time.monotonic()
        self._files: dict[date, Path] = {}
        plain = re.fullmatch(r"[a-z0-9-]+", site.id)
        self._suffix = f".{site.id if plain else key(site.id)[:12]}"
        try:
            make_folder(folder)
        except (FileExistsError, NotADirectoryError):
            raise InputError(f"{folder}: is not a folder. Choose another place.") from None
        except OSError:
            pass  # the first event reports it
        restrict(folder, _LOG.fullmatch)

    def send(self, event: Event) -> None:
        self._append(event, event.at.astimezone(UTC).date())

    def send_scores(self, scores: Scores) -> None:
        self._append(scores, datetime.now(UTC).date())

    def idle(self) -> None:
        if time.monotonic() < self._prune_s:
            return
        now, running = datetime.now(UTC), timedelta(seconds=time.monotonic() - self._began_s)
        if running < self._keep:  # the date may have jumped ahead
            now = min(now, self._began + running)
        oldest = (now - self._keep).date().isoformat()
        young = self._site.outbox.days_younger_than(self._keep.total_seconds())
        owners = self._owners()
        # A log from before lines named their monitor may be the neighbour's.
        own = {self._site.id} if self._is_shared(owners) else {self._site.id, None}
        for file, owner in owners.items():
            day = file.name.removeprefix("events-")[:10]
            if owner in own and day < oldest and day not in map(date.isoformat, young):
                file.unlink(missing_ok=True)
        self._prune_s = time.monotonic() + _PRUNE_EVERY_S

    def close(self) -> None:
        with suppress(OSError):
            self.idle()

    def _append(self, item: Event | Scores, day: date) -> None:
        values = item.model_dump(mode="json") | {"monitor": self._site.id}
        line = json.dumps(values, ensure_ascii=False, separators=(",", ":"))
        make_folder(self._folder)
        if day not in self._files:
            self._files = {day: self._claim(day)}
        with open(self._files[day], "a+b", opener=open_private) as file:
            size = file.tell()
            file.seek(max(0, size - 1))
            torn = file.read(1) not in (b"", b"\n")  # by a power cut or a full disk
            file.write(b"\n" * torn + line.encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        if not size:
            sync_folder(self._folder)

    def _claim(self, day: date) -> Path:
        plain, own = (self._folder / f"events-{day}{end}.jsonl" for end in ("", self._suffix))
        owners = self._owners()
        held = any(
            owner == self._site.id and file.name.count(".") == 1 for file, owner in owners.items()
        )
        if own in owners or (self._is_shared(owners) and not held):
            return own
        try:
            os.close(open_private(plain, os.O_CREAT | os.O_EXCL | os.O_WRONLY))
        except FileExistsError:  # if it is empty, another monitor has only just made it
            if not plain.stat().st_size or _owner(plain) not in (self._site.id, None):
                return own
        return plain

    def _owners(self) -> dict[Path, str | None]:
        files = self._folder.glob("events-*.jsonl")
        return {file: _owner(file) for file in files if _LOG.fullmatch(file.name)}

    def _is_shared(self, owners: dict[Path, str | None]) -> bool:
        return bool(set(owners.values()) - {self._site.id, None})


def _owner(file: Path) -> str | None:
    """The first monitor that a log names. Earlier lines may be torn, or from before ids."""
    with suppress(OSError), file.open("rb") as stream:
        first = stream.readline(_LONGEST_LINE)
        stream.seek(max(0, file.stat().st_size - _LONGEST_LINE))
        for line in [first, *stream.read().splitlines()]:
            with suppress(ValueError, KeyError, TypeError):
                return str(json.loads(line)["monitor"])
    return None
