"""Events on disk, with how far each output has got, so that no crash or outage loses one."""

import sqlite3
import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from veilcam.core.errors import InputError
from veilcam.formats import Event

_FORMAT = 1
_TABLES = f"""
CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, at REAL, body TEXT);
CREATE TABLE IF NOT EXISTS open (body TEXT);
CREATE TABLE IF NOT EXISTS delivered (receiver TEXT PRIMARY KEY, output TEXT, number INTEGER);
PRAGMA user_version = {_FORMAT};
PRAGMA secure_delete = ON;
"""


class Outbox:
    """What the disk refuses is held in memory, in its order, and written with the next event."""

    def __init__(self, file: Path | None, receivers: Mapping[str, str]) -> None:
        """`receivers` has a key to the address of each output, by its name.

        Without a file, the outbox lasts as long as the process.
        """
        self._lock, self._receivers = threading.Lock(), receivers
        self._unsaved: dict[int, Event] = {}
        try:
            self._database = sqlite3.connect(file or ":memory:", check_same_thread=False)
            if (found := self._database.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
                raise InputError(f"{file}: format {found} is from a newer veilcam. Upgrade it.")
            self._database.executescript(_TABLES)
            self._last = self._database.execute(
                "SELECT IFNULL(MAX(number), 0) FROM "
                "(SELECT number FROM events UNION ALL SELECT number FROM delivered)"
            ).fetchone()[0]
            bodies = self._database.execute("SELECT body FROM open ORDER BY rowid")
            self._open = [Event.model_validate_json(body) for (body,) in bodies]
            self._marks = self._resumed_marks()
        except sqlite3.Error as error:
            raise InputError(f"{file}: cannot be used ({error}). Move it away.") from error

    def add(self, event: Event) -> None:
        """Raises sqlite3.Error if it is only in memory."""
        with self._lock:
            self._last += 1
            self._unsaved[self._last] = event
            place = (event.camera, event.label)
            self._open = [other for other in self._open if (other.camera, other.label) != place]
            self._open += [event] * (event.type == "start")
            self._save()

    def open_events(self, camera: str) -> list[Event]:
        with self._lock:
            return [event for event in self._open if event.camera == camera]

    def forget_open(self, camera: str) -> None:
        with self._lock:
            self._open = [event for event in self._open if event.camera != camera]

    def recent(self, count: int) -> list[Event]:
        """The newest first."""
        with self._lock:
            saved = self._saved("ORDER BY number DESC LIMIT ?", count)
            return [*reversed(self._unsaved.values()), *(event for _, event in saved)][:count]

    def next_for(self, output: str) -> tuple[int, Event] | None:
        with self._lock:
            mark = self._marks[output]
            saved = self._saved("WHERE number > ? ORDER BY number LIMIT 1", mark)
            return next((row for row in [*saved, *self._unsaved.items()] if row[0] > mark), None)

    def waiting(self, output: str) -> int:
        with self._lock:
            mark, query = self._marks[output], "SELECT COUNT(*) FROM events WHERE number > ?"
            saved = int(self._database.execute(query, (mark,)).fetchone()[0])
            return saved + sum(number > mark for number in self._unsaved)

    def delivered(self, output: str, number: int) -> None:
        with self._lock, suppress(sqlite3.Error), self._database:  # at worst it is sent again
            self._marks[output] = number
            self._database.execute(
                "UPDATE delivered SET number = ? WHERE receiver = ?",
                (number, self._receivers[output]),
            )

    def prune(self, before: datetime) -> None:
        """An event stays, however old, while an output is waiting for it."""
        with self._lock, self._database:
            taken = min(self._marks.values(), default=self._last)
            self._database.execute(
                "DELETE FROM events WHERE at < ? AND number <= ?", (before.timestamp(), taken)
            )

    def close(self) -> None:
        with self._lock:
            if self._unsaved:
                with suppress(sqlite3.Error):
                    self._save()
            self._database.close()

    def _resumed_marks(self) -> dict[str, int]:
        """By address, or else by name: events still wait after an address is corrected.

        A new output gets no earlier events. One that is left out is remembered while any wait.
        """
        database, marks = self._database, {}
        query = "SELECT receiver, output, number FROM delivered"
        rows = {receiver: (output, number) for receiver, output, number in database.execute(query)}
        for output, receiver in self._receivers.items():
            if receiver in rows:
                marks[output] = rows.pop(receiver)[1]
        for receiver, (output, number) in list(rows.items()):
            if output in self._receivers and output not in marks:
                marks[output] = number
                del rows[receiver]
        marks = dict.fromkeys(self._receivers, self._last) | marks
        rows = {receiver: row for receiver, row in rows.items() if row[1] < self._last}
        rows |= {self._receivers[output]: (output, number) for output, number in marks.items()}
        with database:
            database.execute("DELETE FROM delivered")
            database.executemany(
                "INSERT INTO delivered VALUES (?, ?, ?)", [(key, *row) for key, row in rows.items()]
            )
        return marks

    def _save(self) -> None:
        with self._database as database:
            database.executemany(
                "INSERT INTO events VALUES (?, ?, ?)",
                [
                    (number, event.at.timestamp(), event.model_dump_json())
                    for number, event in self._unsaved.items()
                ],
            )
            database.execute("DELETE FROM open")
            database.executemany(
                "INSERT INTO open VALUES (?)", [(event.model_dump_json(),) for event in self._open]
            )
        self._unsaved.clear()

    def _saved(self, condition: str, value: int) -> list[tuple[int, Event]]:
        rows = self._database.execute(f"SELECT number, body FROM events {condition}", (value,))
        return [(number, Event.model_validate_json(body)) for number, body in rows]
