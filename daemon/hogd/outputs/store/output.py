"""The event store as an output. It alone stands before the others: they get an event after its commit."""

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

from hogd.config.daemon import Config
from hogd.config.outputs import StoreConfig
from hogd.core.errors import InputError
from hogd.core.messages import Envelope, Message, events_topic
from hogd.core.values import Analysed
from hogd.outputs.jpeg import snapshot
from hogd.outputs.output import Output
from hogd.outputs.store.counting import CountKey
from hogd.outputs.store.reader import Selection, StoreReader
from hogd.outputs.store.store_file import StoreFile
from hogd.outputs.store.writer import StoreWriter

log = logging.getLogger(__name__)

_QUEUE_LIMIT = 20_000
_BUSY_FROM = 1_000
_FRAMES_WAITING = 16
_UNSTORED_LIMIT = 10_000
_RETRY_AFTER = 2.0
_WATCH_EVERY = 0.5
_PRUNE_EVERY = 600.0
_DAY = 86_400
_PASSING_FAULTS = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY")


class _FrameEvents(NamedTuple):
    events: Sequence[Envelope]
    pictured: Analysed | None


class StoreOutput(Output):
    """Commits in a thread of its own, so that no frame waits for the disk.

    It has events numbered just before the commit, so that one which it must drop leaves no hole.
    """

    def __init__(
        self,
        config: StoreConfig,
        file: StoreFile,
        number: Callable[[Envelope], Envelope],
        deliver: Callable[[Envelope], None],
    ) -> None:
        self._config, self._file = config, file
        self._number, self._deliver = number, deliver
        self._changed = threading.Condition()
        self._queue: list[_FrameEvents] = []
        self._queued = self._frames_waiting = self._dropped = 0
        self._unstored: list[Message] = []
        self._not_in_file: Counter[CountKey] = Counter()
        self._fault: str | None = None
        self._retry_at = self._prune_at = 0.0
        self._closing = self._warned_of_expiry = False
        self._open_at_start()
        self.totals = file.totals
        """The file's, and the events that were published without it. Replaced whole, never changed."""
        self._thread = threading.Thread(target=self._record, name="store", daemon=True)
        self._thread.start()

    def put(self, envelope: Envelope) -> None:
        self.put_together([envelope])

    def put_together(self, events: Sequence[Envelope]) -> None:
        """The events of one frame, which share a snapshot."""
        with self._changed:
            if self._queued >= _QUEUE_LIMIT:
                if not self._dropped:
                    log.error("the event store %s hangs; events are being dropped", self._file.path)
                self._dropped += len(events)
                return
            wanted = self._config.snapshots and self._frames_waiting < _FRAMES_WAITING
            pictured = events[0].analysed if wanted else None
            self._queue.append(_FrameEvents([event._replace(analysed=None) for event in events], pictured))
            self._queued += len(events)
            self._frames_waiting += pictured is not None
            self._changed.notify_all()

    def has_room(self) -> bool:
        return self._queued < _BUSY_FROM and self._frames_waiting < _FRAMES_WAITING // 2

    def health(self) -> Message:
        health = {
            "state": "failing" if self._fault else "ok",
            "cause": self._fault,
            "unstored": len(self._unstored),
            "dropped": self._dropped,
            "topics": sorted({events_topic(key.stream) for key in self.totals}),
        }
        return health | {"incident": self._file.incident} if self._file.incident else health

    def reload(self, config: Config) -> None:
        assert config.store is not None
        with self._changed:
            self._config = config.store
            self._prune_at = 0.0
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()

    def wait_closed(self, timeout: float) -> bool:
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _open_at_start(self) -> None:
        """A wrong path is the user's to fix now. A full disk must not keep detection from starting."""
        path = self._file.path
        try:
            self._file.write(lambda writer: None)
        except OSError as error:
            raise InputError(
                f"cannot write in the folder of {path}: {error.strerror}. Change store.path"
            ) from None
        except sqlite3.Error as error:
            if not error.sqlite_errorname.startswith(_PASSING_FAULTS) and not self._disk_is_full():
                raise InputError(
                    f"cannot use {path} as the event store: {error}. "
                    "store.path must be a hogd store or a new file, in a folder that the daemon may write to"
                ) from None
            self._report(error)
            with contextlib.suppress(InputError), StoreReader(path) as reader:
                self._file.totals = reader.totals(Selection())

    def _record(self) -> None:
        closing = False
        while not closing:
            with self._changed:
                if not self._queue and not self._closing and (self._fault or self._prune_at):
                    self._changed.wait(_WATCH_EVERY)
                frames, self._queue, closing = self._queue, [], self._closing
            if closing:
                self._retry_at = 0.0
            self._handle(frames)
        if self._unstored:
            log.error("%d events were published but never stored: %s", len(self._unstored), self._fault)
        self._file.close()

    def _handle(self, frames: list[_FrameEvents]) -> None:
        frames = [_FrameEvents(list(map(self._number, events)), pictured) for events, pictured in frames]
        events = [event for frame in frames for event in frame.events]
        stored = self._commit([event.message for event in events])
        for event in events:
            self._deliver(event if stored else event._replace(message={**event.message, "stored": False}))
        self._attempt(lambda: self._file.write(lambda writer: self._add_snapshots_and_prune(writer, frames)))
        self._attempt(self._file.checkpoint)
        with self._changed:
            self._queued -= len(events)
            self._frames_waiting -= sum(frame.pictured is not None for frame in frames)

    def _commit(self, events: list[Message]) -> bool:
        self._warn_if_expired(events)
        stored = self._attempt(lambda: self._file.write(lambda writer: writer.add(self._unstored + events)))
        if stored:
            self._not_in_file -= Counter(map(CountKey.of, self._unstored))
            self._unstored.clear()
        else:
            room = _UNSTORED_LIMIT - len(self._unstored)
            self._unstored += events[:room]
            self._not_in_file.update(map(CountKey.of, events))
            with self._changed:
                self._dropped += len(events[room:])
        self.totals = self._file.totals + self._not_in_file if self._not_in_file else self._file.totals
        if stored and self._fault and not self._disk_is_full():
            log.warning("the event store works again")
            self._fault = None
        return stored

    def _add_snapshots_and_prune(self, writer: StoreWriter, frames: list[_FrameEvents]) -> None:
        cap = round(self._config.snapshots_mb * 2**20)
        for envelopes, pictured in frames:
            if pictured is not None:
                events = [envelope.message for envelope in envelopes]
                writer.add_snapshot(events, snapshot(pictured, {event.get("track") for event in events}), cap)
        if time.monotonic() >= self._prune_at:
            self._prune_at = time.monotonic() + _PRUNE_EVERY
            if writer.prune(self._kept_since, cap):
                self._prune_at = 0.0

    @property
    def _kept_since(self) -> float:
        return time.time() - self._config.retention_days * _DAY

    def _warn_if_expired(self, events: list[Message]) -> None:
        """As those of an old recording can be."""
        if not self._warned_of_expiry and any(event["time"] < self._kept_since for event in events):
            self._warned_of_expiry = True
            log.warning("new events are older than store.retention_days, and only their totals will be kept")

    def _attempt(self, step: Callable[[], None]) -> bool:
        if time.monotonic() < self._retry_at:
            return False
        try:
            step()
        except Exception as error:  # Whatever it is, this thread must live to deliver events.
            self._report(error)
            return False
        return True

    def _report(self, error: Exception) -> None:
        cause = "the disk is full" if self._disk_is_full() else str(error)
        if cause != self._fault:
            log.error("cannot write the event store %s: %s. Detection carries on", self._file.path, cause)
        self._fault = cause
        self._retry_at = time.monotonic() + _RETRY_AFTER

    def _disk_is_full(self) -> bool:
        """SQLite has several words for it, depending on which of its files could not grow."""
        try:
            return shutil.disk_usage(self._file.path.parent).free < 2**16
        except OSError:
            return False
