"""The store's tables, and the check that a file has them."""

from __future__ import annotations

import sqlite3
from pathlib import Path

from hogd.core.errors import InputError

SCHEMA_VERSION = 1
APPLICATION_ID = int.from_bytes(b"hogd")

CREATE = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, run TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS events (
    id INTEGER PRIMARY KEY,
    stream TEXT NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs,
    seq INTEGER NOT NULL,
    time REAL NOT NULL,
    type TEXT NOT NULL,
    name TEXT NOT NULL,
    direction TEXT NOT NULL,
    label TEXT NOT NULL,
    message TEXT NOT NULL,
    snapshot_id INTEGER,
    UNIQUE (stream, run_id, seq)
);
CREATE INDEX IF NOT EXISTS events_by_time ON events (time);
CREATE TABLE IF NOT EXISTS totals (
    stream TEXT NOT NULL,
    type TEXT NOT NULL,
    name TEXT NOT NULL,
    direction TEXT NOT NULL,
    label TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (stream, type, name, direction, label)
) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    time REAL NOT NULL,
    jpeg BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS snapshots_by_time ON snapshots (time);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""
TOTALS = "SELECT stream, type, name, direction, label, count FROM totals"


def is_blank(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0


def check_schema(database: sqlite3.Connection, path: Path) -> None:
    if database.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise InputError(f"{path} is not a hogd event store")
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version != SCHEMA_VERSION:
        raise InputError(
            f"{path} is an event store of version {version}, and this hogd knows version {SCHEMA_VERSION}: "
            "upgrade hogd"
        )
