"""The statements that change the store."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from hogd.core.messages import Message, encode
from hogd.outputs.store import schema
from hogd.outputs.store.counting import CountKey

_LOCK_WAIT = 1.0
_DELETED_AT_ONCE = 2000
_LOG_BYTES = 4 << 20

_INSERT = """
    INSERT OR IGNORE INTO events (stream, type, name, direction, label, run_id, seq, time, message)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"""
_COUNT = """
    INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (stream, type, name, direction, label) DO UPDATE SET count = count + excluded.count"""


class StoreWriter:
    """One run's connection, for one thread at a time. Each method is one transaction."""

    def __init__(self, path: Path, run: str) -> None:
        self._database = database = sqlite3.connect(path, timeout=_LOCK_WAIT, check_same_thread=False)
        try:
            if schema.is_blank(database):
                database.executescript(schema.CREATE)
            schema.check_schema(database, path)
            self._path, self._file = path, path.stat()
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            database.execute(f"PRAGMA journal_size_limit = {_LOG_BYTES}")
            with database:
                database.execute("INSERT OR IGNORE INTO runs (run) VALUES (?)", (run,))
            self._run_id = self._value("SELECT id FROM runs WHERE run = ?", run)
            self._snapshot_bytes = self._value("SELECT coalesce(sum(length(jpeg)), 0) FROM snapshots")
            totals = database.execute("SELECT stream, type, name, direction, label, count FROM totals")
            self.earlier_totals = Counter({CountKey(*key): count for *key, count in totals})
        except BaseException:
            database.close()
            raise

    @property
    def displaced(self) -> bool:
        """Its file has been deleted, moved or replaced, so nobody would find what is written."""
        try:
            return not os.path.samestat(self._file, self._path.stat())
        except FileNotFoundError:
            return True

    def add(self, events: Sequence[Message]) -> None:
        added: Counter[CountKey] = Counter()
        with self._database as database:
            for event in events:
                key = CountKey.of(event)
                row = (*key, self._run_id, event["seq"], event["time"], encode(event).decode())
                added[key] += database.execute(_INSERT, row).rowcount
            database.executemany(_COUNT, [(*key, count) for key, count in added.items()])

    def add_snapshot(self, events: Sequence[Message], jpeg: bytes, cap: int) -> None:
        """The oldest snapshots give way so that all of them take at most `cap` bytes."""
        if len(jpeg) > cap:
            return
        with self._database as database:
            kept = self._trim_snapshots(cap - len(jpeg))
            insert = "INSERT INTO snapshots (time, jpeg) VALUES (?, ?)"
            snapshot_id = database.execute(insert, (events[0]["time"], jpeg)).lastrowid
            database.executemany(
                "UPDATE events SET snapshot_id = ? WHERE stream = ? AND run_id = ? AND seq = ?",
                [(snapshot_id, event["stream"], self._run_id, event["seq"]) for event in events],
            )
        self._snapshot_bytes = kept + len(jpeg)

    def prune(self, before: float, snapshot_cap: int) -> bool:
        """Deletes some of what is older than `before`. Returns whether there is more to delete."""
        old = f"SELECT id FROM events WHERE time < ? LIMIT {_DELETED_AT_ONCE}"
        with self._database as database:
            deleted = database.execute(f"DELETE FROM events WHERE id IN ({old})", (before,)).rowcount
            kept = self._trim_snapshots(snapshot_cap, before)
        self._snapshot_bytes = kept
        return deleted == _DELETED_AT_ONCE

    def close(self) -> None:
        # Without a write-ahead log the store is a single file, which a user with no write access can read.
        with contextlib.suppress(sqlite3.Error):
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._database.close()

    def _trim_snapshots(self, cap: int, before: float = 0.0) -> int:
        """Returns the bytes that are left."""
        kept = self._snapshot_bytes
        oldest = "SELECT id, time, length(jpeg) FROM snapshots ORDER BY time LIMIT 1"
        while row := self._database.execute(oldest).fetchone():
            snapshot_id, time, length = row
            if kept <= cap and time >= before:
                return kept
            self._database.execute("DELETE FROM snapshots WHERE id = ?", (snapshot_id,))
            kept -= length
        return 0

    def _value(self, query: str, *arguments: object) -> int:
        return self._database.execute(query, arguments).fetchone()[0]
