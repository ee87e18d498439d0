"""The tables of the outbox, the migration between its formats, and rescue from a damaged file."""

import json
import sqlite3
from contextlib import suppress

from veilcam.formats import Event

FORMAT = 2

_FORMAT_1 = (
    "CREATE TABLE IF NOT EXISTS events (number INTEGER PRIMARY KEY, at REAL, body TEXT)",
    "CREATE TABLE IF NOT EXISTS open (body TEXT)",
    "CREATE TABLE IF NOT EXISTS delivered (receiver TEXT PRIMARY KEY, output TEXT, number INTEGER)",
)
# `clock_s` is the time on the outbox's own clock, which setting the date does not move.
_TO_FORMAT_2 = (
    "ALTER TABLE events ADD id TEXT",
    "ALTER TABLE events ADD kind TEXT",
    "ALTER TABLE events ADD clock_s REAL",
    "UPDATE events SET id = json_extract(body, '$.id'), kind = json_extract(body, '$.kind'), "
    "clock_s = at - (SELECT MAX(at) FROM events)",
    "CREATE INDEX events_by_id ON events (id)",
    "CREATE TABLE receivers (receiver TEXT PRIMARY KEY, output TEXT, succeeded REAL)",
    "INSERT INTO receivers SELECT receiver, output, NULL FROM delivered",
    "CREATE TABLE queue (receiver TEXT, number INTEGER, refusal TEXT NOT NULL DEFAULT '', "
    "superseded INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (receiver, number))",
    "INSERT INTO queue (receiver, number) SELECT receiver, events.number FROM delivered "
    "JOIN events ON events.number > delivered.number",
    "DROP TABLE delivered",
    "CREATE TABLE gaps (start REAL PRIMARY KEY, end REAL, reason TEXT, clock_s REAL)",
    "CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT)",
    f"PRAGMA user_version = {FORMAT}",
)
_TABLES = {
    1: ("events", "open", "delivered"),
    2: ("events", "open", "receivers", "queue", "gaps", "notes"),
}


def format_of(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def migrate(database: sqlite3.Connection) -> None:
    """Call it within one transaction, so that a crash leaves the old format whole."""
    if format_of(database) < FORMAT:
        for statement in _FORMAT_1 + _TO_FORMAT_2:
            database.execute(statement)


def is_whole(database: sqlite3.Connection) -> bool:
    if database.execute("PRAGMA quick_check").fetchone()[0] != "ok":
        return False
    tables = _TABLES.get(format_of(database), ())
    found = {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
    return found.issuperset(tables) and all(
        _is_readable(table, row)
        for table in tables
        for row in database.execute(f"SELECT * FROM {table}")
    )


def rescue(damaged: sqlite3.Connection, rescued: sqlite3.Connection) -> None:
    """Copy the rows that can still be read, since an alarm may be waiting among them."""
    found = FORMAT
    with suppress(sqlite3.Error):
        found = 1 if format_of(damaged) == 1 else FORMAT
    for statement in _FORMAT_1 if found == 1 else _FORMAT_1 + _TO_FORMAT_2:
        rescued.execute(statement)
    for table in _TABLES[found]:
        with suppress(sqlite3.Error, UnicodeError):
            for row in damaged.execute(f"SELECT * FROM {table}"):
                if _is_readable(table, row):
                    marks = ", ".join("?" * len(row))
                    rescued.execute(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", row)
    rescued.commit()


def _is_readable(table: str, row: tuple[str, ...]) -> bool:
    try:
        if table in ("events", "open"):
            Event.model_validate_json(row[2 if table == "events" else 0])
        elif table == "notes":
            json.loads(row[1])
    except (ValueError, TypeError, IndexError):
        return False
    return True
