"""Events on disk, with how far each output has got, so that no crash or outage loses one."""

import sqlite3
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from veilcam._errors import InputError
from veilcam.formats import Event

_FORMAT = 1
_TABLES = f"""
CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, body TEXT);
CREATE TABLE IF NOT EXISTS open (camera TEXT, label TEXT, body TEXT, PRIMARY KEY (camera, label));
CREATE TABLE IF NOT EXISTS delivered (output TEXT PRIMARY KEY, number INTEGER);
PRAGMA user_version = {_FORMAT};
PRAGMA secure_delete = ON;
"""
_WAITING = "FROM events WHERE number > (SELECT MAX(number, ?) FROM delivered WHERE output = ?)"


class Journal:
    def __init__(self, file: Path | None, outputs: Collection[str]) -> None:
        """Without a file, it lasts as long as the process. A new output gets no earlier events."""
        self._lock = threading.Lock()
        self._outputs = list(outputs)
        try:
            self._database = sqlite3.connect(file or ":memory:", check_same_thread=False)
            if (found := self._database.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
                raise InputError(f"{file}: format {found} is from a newer veilcam. Upgrade it.")
            self._database.executescript(_TABLES)
            with self._writing() as database:
                database.executemany(
                    "INSERT OR IGNORE INTO delivered SELECT ?, IFNULL(MAX(number), 0) FROM events",
                    [(output,) for output in outputs],
                )
        except sqlite3.Error as error:
            raise InputError(f"{file}: cannot be used ({error}). Move it away.") from error

    def add(self, event: Event) -> None:
        body = event.model_dump_json()
        with self._writing() as database:
            database.execute("INSERT INTO events VALUES (NULL, ?, ?)", (event.at.timestamp(), body))
            place = (event.camera, event.label)
            database.execute("DELETE FROM open WHERE camera = ? AND label = ?", place)
            if event.type == "start":
                database.execute("INSERT INTO open VALUES (?, ?, ?)", (*place, body))

    def open_events(self, camera: str) -> list[Event]:
        return self._events("SELECT body FROM open WHERE camera = ? ORDER BY rowid", camera)

    def forget_open(self, camera: str) -> None:
        with self._writing() as database:
            database.execute("DELETE FROM open WHERE camera = ?", (camera,))

    def recent(self, count: int) -> list[Event]:
        return self._events("SELECT body FROM events ORDER BY number DESC LIMIT ?", count)

    def next_for(self, output: str, after: int = 0) -> tuple[int, Event] | None:
        rows = self._rows(f"SELECT number, body {_WAITING} ORDER BY number LIMIT 1", after, output)
        return (rows[0][0], Event.model_validate_json(rows[0][1])) if rows else None

    def waiting(self, output: str, after: int = 0) -> int:
        return int(self._rows(f"SELECT COUNT(*) {_WAITING}", after, output)[0][0])

    def delivered(self, output: str, number: int) -> None:
        with self._writing() as database:
            database.execute("UPDATE delivered SET number = ? WHERE output = ?", (number, output))

    def prune(self, before: datetime) -> None:
        """An event stays, however old, while an output is waiting for it."""
        marks = dict(self._rows("SELECT output, number FROM delivered"))
        taken = min((marks[output] for output in self._outputs), default=2**62)
        with self._writing() as database:
            database.execute(
                "DELETE FROM events WHERE at < ? AND number <= ?", (before.timestamp(), taken)
            )

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    def _events(self, query: str, *values: object) -> list[Event]:
        return [Event.model_validate_json(body) for (body,) in self._rows(query, *values)]
