"""The one record: events, what each output still has to get, and the periods not watched."""

import json
import math
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from veilcam.formats import Event, Kind
from veilcam.watch.state._database import Database

GapReason = Literal["stopped", "crashed", "paused"]
MIGRATED = "outbox/migrated"  # a note, until what an earlier version left on a broker is withdrawn

# Between two runs only the date tells how much time has passed, and it may be years out.
_LONGEST_DOWNTIME_S = 86_400.0
_CLOCK, _SINCE = "outbox/clock", "outbox/since"
_SET_NOTE = "INSERT OR REPLACE INTO notes VALUES (?, ?)"
_ONE_MESSAGE = "WHERE receiver = ? AND number = ?"


class Gap(NamedTuple):
    start: datetime
    end: datetime
    reason: GapReason


class Queued(NamedTuple):
    number: int
    event: Event
    refusal: str
    superseded: bool  # it was refused, and a newer event of its label has arrived since


class Outbox:
    """Thread-safe. While the disk fails it goes on in memory, and `trouble` says why."""

    def __init__(self, file: Path | None, receivers: Mapping[str, str]) -> None:
        """`receivers` has a key to the address of each output, by its name.

        Without a file, the outbox lasts as long as the process.
        """
        self._lock, self._receivers = threading.RLock(), receivers
        self._database = Database(file)
        wall, clock_s = self.recall(_CLOCK, (time.time(), 0))
        downtime_s = min(max(time.time() - wall, 0), _LONGEST_DOWNTIME_S)
        self._clock_ahead_s: float = clock_s + downtime_s - time.monotonic()
        self._open = self._events("open ORDER BY rowid")
        [(self._last,)] = self._read(
            "SELECT IFNULL(MAX(number), 0) FROM "
            "(SELECT number FROM events UNION ALL SELECT number FROM queue)"
        )
        self._write(self._match_receivers)
        if self._database.migrated:
            self.remember(MIGRATED, True)
        if self.recall(_SINCE) is None:
            self.remember(_SINCE, time.time())

    @property
    def trouble(self) -> str:
        return self._database.trouble

    @property
    def damaged(self) -> bool:
        return self._database.damaged

    @property
    def since(self) -> datetime:
        """From when the record is complete."""
        return _moment(self.recall(_SINCE, time.time()))

    def add(self, event: Event) -> None:
        def insert(database: sqlite3.Connection) -> None:
            row = (event.at.timestamp(), event.model_dump_json(), event.id, event.kind)
            database.execute(
                "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)", (self._last, *row, self._clock_s)
            )
            database.execute(
                "INSERT INTO queue (receiver, number) SELECT receiver, ? FROM receivers",
                (self._last,),
            )
            self._save_open(database)

        with self._lock:
            self._last += 1
            place = (event.camera, event.label)
            self._open = [other for other in self._open if (other.camera, other.label) != place]
            self._open += [event] * (event.type == "start")
            self._write(insert)

    def open_events(self, camera: str | None = None) -> list[Event]:
        """Of one camera or of all, the oldest first."""
        with self._lock:
            return [event for event in self._open if camera in (event.camera, None)]

    def forget_open(self, camera: str) -> None:
        with self._lock:
            self._open = [event for event in self._open if event.camera != camera]
            self._write(self._save_open)

    def find(self, event_id: str) -> Event | None:
        found = self.open_events() + self._events("events WHERE id = ?", event_id)
        return next((event for event in found if event.id == event_id), None)

    def end_of(self, start_id: str) -> Event | None:
        found = self._events("events WHERE json_extract(body, '$.refers_to') = ?", start_id)
        return found[0] if found else None

    def history(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        kinds: Collection[Kind] | None = None,
        limit: int | None = None,
    ) -> list[Event]:
        """The last recorded first, whatever the clock said."""
        of_kind = "" if kinds is None else f"AND kind IN ({', '.join('?' * len(kinds))})"
        return self._events(
            f"events WHERE at >= ? AND at < ? {of_kind} ORDER BY number DESC LIMIT ?",
            since.timestamp() if since else -math.inf,
            until.timestamp() if until else math.inf,
            *(kinds or ()),
            -1 if limit is None else limit,
        )

    def days_younger_than(self, age_s: float) -> set[date]:
        """The dates, by UTC, on events that are truly so young."""
        query = "SELECT DISTINCT date(at, 'unixepoch') FROM events WHERE clock_s >= ?"
        return {date.fromisoformat(day) for (day,) in self._read(query, self._clock_s - age_s)}

    def add_gap(self, gap: Gap) -> None:
        """It replaces one that has the same start."""
        row = (gap.start.timestamp(), gap.end.timestamp(), gap.reason, self._clock_s)
        self._execute("INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?)", *row)

    def gaps(self, since: datetime | None = None) -> list[Gap]:
        """The periods in which `watch` did not run, the latest first."""
        query = "SELECT start, end, reason FROM gaps WHERE end >= ? ORDER BY start DESC"
        rows = self._read(query, since.timestamp() if since else -math.inf)
        return [Gap(_moment(start), _moment(end), reason) for start, end, reason in rows]

    def recall(self, key: str, default: Any = None) -> Any:
        rows = self._read("SELECT value FROM notes WHERE key = ?", key)
        return json.loads(rows[0][0]) if rows else default

    def remember(self, key: str, value: object) -> None:
        """Keep any JSON value across restarts. None deletes it."""
        if value is None:
            self._execute("DELETE FROM notes WHERE key = ?", key)
        else:
            self._execute(_SET_NOTE, key, json.dumps(value))

    def queued(self, output: str, after: int = 0) -> list[Queued]:
        """What an output has not taken, the oldest first."""
        rows = self._read(
            "SELECT number, body, refusal, superseded FROM queue JOIN events USING (number) "
            "WHERE receiver = ? AND number > ? ORDER BY number",
            self._receivers[output],
            after,
        )
        return [
            Queued(number, Event.model_validate_json(body), refusal, bool(superseded))
            for number, body, refusal, superseded in rows
        ]

    def dequeue(self, output: str, numbers: Iterable[int], superseded: Iterable[int] = ()) -> None:
        """The `superseded` were refused: they stay on record, but are not offered again."""
        receiver = self._receivers[output]
        done, stale = ([(receiver, number) for number in some] for some in (numbers, superseded))

        def remove(database: sqlite3.Connection) -> None:
            database.executemany(f"DELETE FROM queue {_ONE_MESSAGE}", done)
            database.executemany(f"UPDATE queue SET superseded = 1 {_ONE_MESSAGE}", stale)

        self._write(remove)

    def set_refusal(self, output: str, number: int, refusal: str) -> None:
        query = f"UPDATE queue SET refusal = ? {_ONE_MESSAGE}"
        self._execute(query, refusal, self._receivers[output], number)

    def succeeded(self, output: str) -> None:
        query = "UPDATE receivers SET succeeded = ? WHERE receiver = ?"
        self._execute(query, time.time(), self._receivers[output])

    def last_success(self, output: str) -> datetime | None:
        query = "SELECT succeeded FROM receivers WHERE receiver = ? AND succeeded IS NOT NULL"
        rows = self._read(query, self._receivers[output])
        return _moment(rows[0][0]) if rows else None

    def prune(self, keep_s: float) -> None:
        """Forget what is older. An event stays while it is open or an output waits for it."""
        before_s, receivers = self._clock_s - keep_s, list(self._receivers.values())

        def delete(database: sqlite3.Connection) -> None:
            database.execute(
                "DELETE FROM queue WHERE number IN (SELECT number FROM events WHERE clock_s < ?) "
                f"AND (refusal != '' OR receiver NOT IN ({', '.join('?' * len(receivers))}))",
                (before_s, *receivers),
            )
            database.execute(
                "DELETE FROM events WHERE clock_s < ? AND number NOT IN (SELECT number FROM queue)",
                (before_s,),
            )
            database.execute("DELETE FROM gaps WHERE clock_s < ?", (before_s,))

        self._write(delete)
        if before_s > 0:
            self.remember(_SINCE, time.time() - keep_s)

    def return_to_disk(self) -> None:
        with self._lock:
            self._database.return_to_disk()

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @property
    def _clock_s(self) -> float:
        """Ages are read from this clock, so that setting the date prunes nothing."""
        return time.monotonic() + self._clock_ahead_s

    def _match_receivers(self, database: sqlite3.Connection) -> None:
        """By address, or else by name: events still wait after an address is corrected.

        A new output gets no earlier events. One that is left out is remembered while any wait.
        """
        known = dict(database.execute("SELECT receiver, output FROM receivers"))
        own = set(self._receivers.values())
        left_out = {output: receiver for receiver, output in known.items() if receiver not in own}
        for output, receiver in self._receivers.items():
            if receiver not in known and output in left_out:
                query = "UPDATE OR REPLACE queue SET receiver = ? WHERE receiver = ?"
                database.execute(query, (receiver, left_out[output]))
            database.execute(
                "INSERT INTO receivers VALUES (?, ?, NULL) "
                "ON CONFLICT (receiver) DO UPDATE SET output = excluded.output",
                (receiver, output),
            )
        database.executemany(
            "DELETE FROM receivers WHERE receiver = ? "
            "AND receiver NOT IN (SELECT receiver FROM queue WHERE NOT superseded)",
            [(receiver,) for receiver in known.keys() - own],
        )

    def _save_open(self, database: sqlite3.Connection) -> None:
        database.execute("DELETE FROM open")
        bodies = [(event.model_dump_json(),) for event in self._open]
        database.executemany("INSERT INTO open VALUES (?)", bodies)

    def _events(self, source: str, *values: object) -> list[Event]:
        rows = self._read(f"SELECT body FROM {source}", *values)
        return [Event.model_validate_json(body) for (body,) in rows]

    def _read(self, query: str, *values: object) -> list[Any]:
        with self._lock:
            return self._database.read(query, values)

    def _execute(self, statement: str, *values: object) -> None:
        self._write(lambda database: database.execute(statement, values))

    def _write(self, change: Callable[[sqlite3.Connection], object]) -> None:
        def with_clock(database: sqlite3.Connection) -> None:
            change(database)
            database.execute(_SET_NOTE, (_CLOCK, json.dumps([time.time(), self._clock_s])))

        with self._lock:
            self._database.write(with_clock)


def _moment(timestamp: float) -> datetime:
    return datetime.fromtimestamp(timestamp, UTC)
