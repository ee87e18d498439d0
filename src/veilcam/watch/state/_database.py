"""An SQLite file that carries on in memory while its disk fails."""

import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from veilcam.core.errors import InputError
from veilcam.watch.state._files import make_folder, open_private, set_aside, sync_folder
from veilcam.watch.state._schema import FORMAT, format_of, is_whole, migrate, rescue

_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)
_LOCKED = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)
_BUSY_S = 0.5  # for another program's lock


class Database:
    """Not thread-safe.

    Attributes:
        trouble: Why the file cannot be written, or "" while it can.
        damaged: Whether the file was found damaged. It is then kept under another name.
        migrated: Whether it had an earlier format.
    """

    def __init__(self, file: Path | None) -> None:
        self._file = file
        self.trouble, self.damaged, self.migrated = "", False, False
        self._in_memory = True
        self._keep_file = False  # it holds what could not be read, so it must not be overwritten
        self._connection = _connect(None)
        if file:
            try:
                self._open(file)
            except (OSError, sqlite3.Error, UnicodeError) as error:
                self._leave_disk(error, rescuing=True)
        self.write(migrate)
        self.return_to_disk()

    def read(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        try:
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            if self._in_memory:
                raise
            self._leave_disk(error)
            return self.read(query, values)

    def write(self, change: Callable[[sqlite3.Connection], object]) -> None:
        """Make a change in one transaction. It is called again if the disk refuses it."""
        try:
            with self._connection as connection:
                connection.execute("BEGIN")
                change(connection)
        except sqlite3.Error as error:
            if self._in_memory:
                raise
            self._leave_disk(error)
            self.write(change)

    def return_to_disk(self) -> None:
        """Try to save what is only in memory. The file is replaced whole or not at all."""
        if not (self._file and self._in_memory):
            return
        try:
            if self._keep_file:
                set_aside(self._file)
                self._keep_file = False
            with closing(_connect(self._file)) as disk:
                self._connection.backup(disk, progress=_give_up_if_busy)
            disk = _connect(self._file)
        except (OSError, sqlite3.Error) as error:
            self.trouble = _reason(error)
            return
        self._connection.close()
        self._connection, self._in_memory, self.trouble = disk, False, ""

    def close(self) -> None:
        self.return_to_disk()
        self._connection.close()

    def _open(self, file: Path, *, past_locks: bool = False) -> None:
        self._connection.close()
        self._connection, self._in_memory = _connect(file, past_locks=past_locks), False
        if (found := format_of(self._connection)) > FORMAT:
            self._connection.close()
            raise InputError(f"{file}: format {found} is from a newer veilcam. Upgrade it.")
        self.migrated |= 0 < found < FORMAT
        if not is_whole(self._connection):
            raise sqlite3.DatabaseError("it is damaged")

    def _leave_disk(self, error: Exception, *, rescuing: bool = False) -> None:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF
        locked = code in _LOCKED
        rescuing = code in _DAMAGE or (rescuing and not locked)
        memory = _connect(None)
        if not rescuing:
            try:
                if locked and self._file:
                    self._open(self._file, past_locks=True)
                self._connection.backup(memory, progress=_give_up_if_busy)
            except (OSError, sqlite3.Error):
                rescuing = True
        if rescuing:
            rescue(self._connection, memory)
            self._keep_file = bool(self._file and _holds_data(self._file))
            self.damaged |= self._keep_file
        self._connection.close()
        self._connection, self._in_memory, self.trouble = memory, True, _reason(error)
        self.write(migrate)


def _connect(file: Path | None, *, past_locks: bool = False) -> sqlite3.Connection:
    """`past_locks` only reads, and what it reads has to be checked."""
    if file and not file.exists():
        make_folder(file.parent)
        os.close(open_private(file, os.O_CREAT | os.O_WRONLY))  # its journal gets the same mode
        sync_folder(file.parent)
    place = f"{file.absolute().as_uri()}?immutable=1" if file and past_locks else file
    connection = sqlite3.connect(
        place or ":memory:", _BUSY_S, check_same_thread=False, uri=past_locks
    )
    connection.text_factory = lambda text: text.decode(errors="replace")
    try:
        # EXTRA also syncs the folder when a commit removes the journal. macOS needs fullfsync.
        for pragma in ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {pragma}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def _give_up_if_busy(status: int, _remaining: int, _total: int) -> None:
    """`backup` would wait for ever."""
    if status in _LOCKED:
        raise sqlite3.OperationalError("another program has locked the database")


def _holds_data(file: Path) -> bool:
    with suppress(OSError):
        return file.stat().st_size > 0
    return False


def _reason(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
