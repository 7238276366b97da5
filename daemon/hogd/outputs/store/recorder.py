"""The thread that commits events and only then hands them on, so that no frame waits for the disk."""

from __future__ import annotations

import contextlib
import logging
import shutil
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from hogd.config.outputs import StoreConfig
from hogd.core.errors import InputError
from hogd.core.messages import Message
from hogd.core.values import Analysed
from hogd.outputs.jpeg import snapshot
from hogd.outputs.store.counting import CountKey
from hogd.outputs.store.reader import Selection, StoreReader
from hogd.outputs.store.writer import StoreWriter

log = logging.getLogger(__name__)

_QUEUE_LIMIT = 20_000
_BUSY_FROM = 1_000
_FRAMES_WAITING = 16
_UNSTORED_LIMIT = 10_000
_RETRY_AFTER = 2.0
_PRUNE_EVERY = 600.0
_DAY = 86_400
_PASSING_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY")


class _Entry(NamedTuple):
    events: Sequence[Message]
    pictured: Analysed | None


class Recorder:
    """`number` gives an event its `run` and `seq`; `deliver` gets it after the commit."""

    def __init__(
        self,
        config: StoreConfig,
        run: str,
        number: Callable[[Message], Message],
        deliver: Callable[[Message], None],
    ) -> None:
        self.config = config
        self.earlier_totals: Counter[CountKey] = Counter()
        self._run = run
        self._number, self._deliver = number, deliver
        self._writer: StoreWriter | None = None
        self._changed = threading.Condition()
        self._queue: list[_Entry] = []
        self._queued = self._frames_waiting = self._dropped = 0
        self._unstored: list[Message] = []
        self._fault: str | None = None
        self._retry_at = self._prune_at = 0.0
        self._closing = False
        self._open_at_start()
        self._thread = threading.Thread(target=self._record, name="store", daemon=True)
        self._thread.start()

    def add(self, events: Sequence[Message], pictured: Analysed | None) -> None:
        with self._changed:
            if self._queued >= _QUEUE_LIMIT:
                if not self._dropped:
                    log.error("the event store %s hangs; events are being dropped", self.config.path)
                self._dropped += len(events)
                return
            if not self.config.snapshots or self._frames_waiting >= _FRAMES_WAITING:
                pictured = None
            self._queue.append(_Entry(events, pictured))
            self._queued += len(events)
            self._frames_waiting += pictured is not None
            self._changed.notify_all()

    @property
    def busy(self) -> bool:
        """Recordings had better wait."""
        return self._queued >= _BUSY_FROM or self._frames_waiting >= _FRAMES_WAITING // 2

    def status(self) -> Message:
        return {
            "state": "failing" if self._fault else "ok",
            "cause": self._fault,
            "unstored": len(self._unstored),
            "dropped": self._dropped,
        }

    def reconfigure(self, config: StoreConfig) -> None:
        with self._changed:
            self.config = config
            self._prune_at = 0.0
            self._changed.notify_all()

    def close(self) -> None:
        """Commits and delivers what is queued, in the background."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def wait_closed(self, timeout: float) -> bool:
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _open_at_start(self) -> None:
        """A wrong path is the user's to fix now. A full disk must not keep detection from starting."""
        path = self.config.path
        try:
            self._opened()
        except OSError as error:
            raise InputError(
                f"cannot make the folder of {path}: {error.strerror}. Change store.path"
            ) from None
        except sqlite3.Error as error:
            if not error.sqlite_errorname.startswith(_PASSING_FAULTS) and not self._disk_is_full():
                raise InputError(
                    f"cannot use {path} as the event store: {error}. "
                    "store.path must be a hogd store or a new file, in a folder that the daemon may write to"
                ) from None
            self._report(error)
            with contextlib.suppress(InputError), StoreReader(path) as reader:
                self.earlier_totals = reader.totals(Selection())

    def _opened(self) -> StoreWriter:
        if self._writer is not None and self._writer.displaced:
            log.warning("the event store %s has been deleted or moved; opening it anew", self.config.path)
            self._writer.close()
            self._writer = None
        if self._writer is None:
            self.config.path.parent.mkdir(parents=True, exist_ok=True)
            self._writer = StoreWriter(self.config.path, self._run)
            self.earlier_totals = self._writer.earlier_totals
        return self._writer

    def _record(self) -> None:
        closing = False
        while not closing:
            with self._changed:
                if not self._queue and not self._closing:
                    self._changed.wait(_RETRY_AFTER if self._fault else self._prune_at - time.monotonic())
                entries, self._queue, closing = self._queue, [], self._closing
            if closing:
                self._retry_at = 0.0
            self._handle(entries)
        if self._unstored:
            log.error("%d events were published but never stored: %s", len(self._unstored), self._fault)
        if self._writer is not None:
            self._writer.close()

    def _handle(self, entries: list[_Entry]) -> None:
        entries = [
            _Entry([self._number(event) for event in events], pictured) for events, pictured in entries
        ]
        events = [event for entry in entries for event in entry.events]
        stored = self._attempt(lambda writer: writer.add([*self._unstored, *events]))
        room = len(events) if stored else _UNSTORED_LIMIT - len(self._unstored)
        if not stored:
            self._unstored.extend(events[:room])
        elif self._fault:
            self._note_recovery()
        for event in events:
            self._deliver(event if stored else {**event, "stored": False})
        self._attempt(lambda writer: self._do_chores(writer, entries))
        with self._changed:
            self._dropped += len(events[room:])
            self._queued -= len(events)
            self._frames_waiting -= sum(entry.pictured is not None for entry in entries)

    def _do_chores(self, writer: StoreWriter, entries: list[_Entry]) -> None:
        cap = round(self.config.snapshots_mb * 2**20)
        for events, pictured in entries:
            if pictured is not None:
                writer.add_snapshot(events, snapshot(pictured, {event.get("track") for event in events}), cap)
        if time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + _PRUNE_EVERY
            if writer.prune(time.time() - self.config.retention_days * _DAY, cap):
                self._prune_at = 0.0

    def _attempt(self, change: Callable[[StoreWriter], None]) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        try:
            change(self._opened())
        except Exception as error:  # Whatever it is, this thread must live to deliver events.
            self._report(error)
            return False
        return True

    def _report(self, error: Exception) -> None:
        cause = "the disk is full" if self._disk_is_full() else str(error)
        if cause != self._fault:
            log.error("cannot write the event store %s: %s. Detection carries on", self.config.path, cause)
        self._fault = cause
        self._retry_at = time.monotonic() + _RETRY_AFTER

    def _note_recovery(self) -> None:
        self._unstored.clear()
        if not self._disk_is_full():
            log.warning("the event store works again")
            self._fault = None

    def _disk_is_full(self) -> bool:
        """SQLite has several words for it, depending on which of its files could not grow."""
        try:
            return shutil.disk_usage(self.config.path.parent).free < 2**16
        except OSError:
            return False
