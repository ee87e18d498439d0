"""The state folder of one monitor: its lock, its identity and its references."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from veilcam.core.errors import InputError
from veilcam.core.files import PARTIAL_PREFIX, writing
from veilcam.formats import ClearedAlarms, Identity, References, Stored
from veilcam.formats.watch import WatchSettings
from veilcam.watch._log import log
from veilcam.watch.outputs._outbox import Outbox
from veilcam.watch.state._cleared import CLEARED_ALARMS, ClearedRecord
from veilcam.watch.state._files import make_folder, restrict, save, set_aside, sync_folder
from veilcam.watch.state._identity import (
    IDENTITY,
    current_identity,
    receiver_keys,
    released_folder,
    state_folder,
    unsaved_id,
)
from veilcam.watch.state._schema import FORMAT, format_of

_REFERENCES, _OUTBOX, _LOCK = "references.json", "events.sqlite", "lock"

File = TypeVar("File", bound=Stored)


class State:
    """Without `held`, it can be read and given references beside a monitor that is running.

    Attributes:
        kept: Whether anything is stored. Recordings that are only printed or logged leave nothing.
        damaged: The names of the files that were found damaged.
    """

    def __init__(self, settings: WatchSettings) -> None:
        self._settings, self.folder = settings, state_folder(settings)
        self.kept = settings.live or bool(receiver_keys(settings).keys() - {"log"})
        self.outbox = self.folder / _OUTBOX if self.kept else None
        self.damaged: list[str] = []
        self._held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """Have it alone, as a running monitor does. A disk that fails does not prevent that."""
        if not self.kept:
            yield
            return
        with suppress(OSError):
            make_folder(self.folder)
        with _locked(self.folder):
            self._held = True
            if (released := released_folder(self._settings)) and not _exists(self.folder / _OUTBOX):
                with suppress(OSError):
                    self._adopt(released)
            ours = (_REFERENCES, _OUTBOX, _LOCK, IDENTITY, CLEARED_ALARMS, PARTIAL_PREFIX)
            restrict(self.folder, lambda name: name.startswith(ours))
            yield

    def monitor_id(self) -> str:
        """The name that the user stated, or else one that no other monitor has."""
        settings = self._settings
        if not self.kept:
            return unsaved_id(settings) if settings.named_after else settings.name
        stored = self._load(Identity, self.folder / IDENTITY)
        identity = current_identity(settings, stored)
        if identity != stored and (self._held or not _exists(self.folder / IDENTITY)):
            try:
                save(identity, self.folder / IDENTITY)
            except OSError:
                identity.id = stored.id if stored else unsaved_id(settings)
        return identity.id if settings.named_after else settings.name

    def references(self) -> dict[str, float]:
        found = self._load(References, self.folder / _REFERENCES)
        if not found and not self.kept and (released := released_folder(self._settings)):
            found = self._load(References, released / _REFERENCES)
        return found.sharpness if found else {}

    def save_references(self, sharpness: Mapping[str, float]) -> None:
        references = References(sharpness=self.references() | dict(sharpness))
        with writing(self.folder):
            if _REFERENCES in self.damaged:
                set_aside(self.folder / _REFERENCES)
            save(references, self.folder / _REFERENCES)
        self.monitor_id()  # so that the references follow a file that is moved before its first run

    def cleared(self, outbox: Outbox) -> ClearedRecord:
        if not self.kept:
            return ClearedRecord(outbox)
        file = self.folder / CLEARED_ALARMS
        return ClearedRecord(outbox, file, self._load(ClearedAlarms, file))

    def _load(self, kind: type[File], file: Path) -> File | None:
        if not _exists(file):
            return None
        try:
            return kind.load(file)
        except InputError as error:
            if error.__cause__ is None:  # it is whole, but from a newer veilcam
                raise
        self.damaged.append(file.name)
        if self._held:
            with suppress(OSError):
                set_aside(file)
        return None

    def _adopt(self, released: Path) -> None:
        """Take over format 1. The database moves last, so a crash leaves it to the next run."""
        if not released.is_dir():
            return
        restrict(released, lambda name: name.startswith((_REFERENCES, _OUTBOX, _LOCK)))
        if old := self._load(References, released / _REFERENCES):
            references = References(sharpness=old.sharpness | self.references())
            with suppress(OSError):
                save(references, self.folder / _REFERENCES)
        if not (released / _OUTBOX).exists() or (released / IDENTITY).exists():
            return  # with an identity, it belongs to a monitor whose stated name this is
        if not self._wrote(released / _OUTBOX):
            log.warning(
                f"{released} holds the events of an earlier version, for other cameras or "
                "receivers. If they are this monitor's, name that folder as its `state`."
            )
            return
        with _locked(released):
            self.outbox = released / _OUTBOX  # where it is read if it cannot be moved
            self.outbox = self.outbox.rename(self.folder / _OUTBOX)
        for folder in (self.folder, released):
            sync_folder(folder)

    def _wrote(self, outbox: Path) -> bool:
        """Whether it was last used with one of these webhooks, if any, and one of these cameras."""
        try:
            with closing(sqlite3.connect(outbox)) as database:
                table = "delivered" if format_of(database) < FORMAT else "receivers"
                webhooks, cameras = (
                    {value for (value,) in database.execute(query)}
                    for query in (
                        f"SELECT receiver FROM {table} WHERE output LIKE 'webhook %'",
                        "SELECT json_extract(body, '$.camera') FROM "
                        "(SELECT body FROM events UNION ALL SELECT body FROM open) "
                        "WHERE json_valid(body)",
                    )
                )
        except sqlite3.Error:
            self.damaged.append(outbox.name)
            return False
        own_webhooks = webhooks.intersection(receiver_keys(self._settings).values())
        own_cameras = cameras.intersection(camera.name for camera in self._settings.camera)
        return bool((own_webhooks or not webhooks) and (own_cameras or not cameras))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(FileLock(folder / _LOCK, 0, mode=0o600, thread_local=False))
        except Timeout:
            raise InputError(
                f"{folder}: another veilcam watch is using it. Stop that, or choose another name."
            ) from None
        except OSError:
            pass  # the outbox will report the disk
        yield


def _exists(file: Path) -> bool:
    with suppress(OSError):
        return file.exists()
    return False
