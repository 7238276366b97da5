"""The statements that change the store."""

from __future__ import annotations

import contextlib
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from hogd.core.messages import Message, encode
from hogd.outputs.store import schema
from hogd.outputs.store.counting import CountKey

_LOCK_WAIT = 1.0
_DELETED_AT_ONCE = 2000

_INSERT = """
    INSERT INTO events (stream, type, name, direction, label, run_id, seq, time, message)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (stream, run_id, seq) DO NOTHING"""
_COUNT = """
    INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?)
    ON CONFLICT (stream, type, name, direction, label) DO UPDATE SET count = count + excluded.count"""
# The first release, if restored under, stored events without their run. Its id must not be given out again.
_LIST_UNLISTED_RUNS = """
    INSERT OR IGNORE INTO runs SELECT run_id, json_extract(message, '$.run') FROM events WHERE id IN (
        SELECT (SELECT id FROM events WHERE stream = totals.stream ORDER BY run_id DESC LIMIT 1) FROM totals
    )"""


class StoreWriter:
    """One run's connection, for one thread at a time. Each method is one transaction."""

    def __init__(self, path: Path, run: str, expected_totals: Counter[CountKey] | None = None) -> None:
        self.totals = expected_totals or Counter()
        """Replaced whole, never changed."""
        self._path, self._run = path, run
        self._version: int | None = None
        self._rewound = False
        self._database = database = sqlite3.connect(path, timeout=_LOCK_WAIT, check_same_thread=False)
        try:
            if schema.is_blank(database):
                database.executescript(schema.CREATE)
            schema.check_schema(database, path)
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            database.execute("PRAGMA wal_autocheckpoint = 0")
            self.add([])
        except BaseException:
            database.close()
            raise
        self._rewound &= expected_totals is not None

    def written_by_others(self) -> bool:
        """Through SQLite, since this connection's last transaction."""
        return self._value("PRAGMA data_version") != self._version

    def take_rewound(self) -> bool:
        """Whether, since the last call, the store was found to have lost this run or some of its totals."""
        rewound, self._rewound = self._rewound, False
        return rewound

    def add(self, events: Sequence[Message]) -> None:
        """Skips those that it has, so a commit whose outcome is unknown can be repeated."""
        if not events and not self.written_by_others():
            return
        added: Counter[CountKey] = Counter()
        with self._transaction() as database:
            for event in events:
                key = CountKey.of(event)
                row = (*key, self._run_id, event["seq"], event["time"], encode(event).decode())
                added[key] += database.execute(_INSERT, row).rowcount
            database.executemany(_COUNT, [(*key, count) for key, count in added.items()])
        totals = self.totals.copy()
        totals.update(added)
        self.totals = totals

    def add_snapshot(self, events: Sequence[Message], jpeg: bytes, cap: int) -> None:
        """The oldest snapshots give way so that all of them take at most `cap` bytes."""
        if len(jpeg) > cap:
            return
        with self._transaction() as database:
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
        with self._transaction() as database:
            deleted = database.execute(f"DELETE FROM events WHERE id IN ({old})", (before,)).rowcount
            kept = self._trim_snapshots(snapshot_cap, before)
        self._snapshot_bytes = kept
        return deleted == _DELETED_AT_ONCE

    def checkpoint(self, mode: Literal["PASSIVE", "TRUNCATE"]) -> bool:
        """Whether all of the log is now in the file. Readers can prevent that, and are not waited for."""
        self._database.execute("PRAGMA busy_timeout = 0")
        try:
            [(busy, frames, copied)] = self._database.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()
            return not busy and copied == frames
        finally:
            self._database.execute(f"PRAGMA busy_timeout = {round(_LOCK_WAIT * 1000)}")

    def abandon(self, *, checkpoint: bool) -> None:
        """A checkpoint reaches the files that were opened, wherever they are by now."""
        if checkpoint:
            with contextlib.suppress(sqlite3.Error):
                self._database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        self._database.close()

    def close(self) -> None:
        # Without a write-ahead log the store is a single file, which a user with no write access can read.
        with contextlib.suppress(sqlite3.Error):
            self._database.execute("PRAGMA journal_mode = DELETE")
        self._database.close()

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._database as database:
            database.execute("BEGIN IMMEDIATE")
            version = self._value("PRAGMA data_version")
            known, self._version = self._version, None  # Nothing is certain after a failure.
            if version != known:
                self._load()
            yield database
        self._version = version

    def _load(self) -> None:
        """What is kept in memory, all of which a restore can change."""
        database = self._database
        schema.check_schema(database, self._path)
        database.execute(_LIST_UNLISTED_RUNS)
        unlisted = database.execute("INSERT OR IGNORE INTO runs (run) VALUES (?)", (self._run,)).rowcount
        self._run_id = self._value("SELECT id FROM runs WHERE run = ?", self._run)
        self._snapshot_bytes = self._value("SELECT coalesce(sum(length(jpeg)), 0) FROM snapshots")
        totals = Counter({CountKey(*key): count for *key, count in database.execute(schema.TOTALS)})
        self._rewound |= bool(unlisted or self.totals - totals)
        self.totals = totals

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
