"""The latest events and alerts, in the order of their arrival, and the outages that the heartbeat showed."""

from __future__ import annotations

import threading
import time
from collections import deque
from typing import NamedTuple

from hogd.core.messages import Message

STREAM_LOST, STREAM_BACK = "stream_lost", "stream_back"

_KEPT = 500
_NOT_FAULTS = ("building kernels", "waiting for subscribers")


class Entry(NamedTuple):
    arrived: float
    """A Unix time, so that a viewer's place outlasts a restart."""
    message: Message


class Journal:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._messages: deque[Entry] = deque(maxlen=_KEPT)
        self._outages: deque[Entry] = deque(maxlen=_KEPT)  # Apart, as no store has them.
        self._latest = 0.0
        self._lost_since: dict[str, float] = {}
        self._statuses: dict[str, Message] = {}

    def note_message(self, message: Message) -> None:
        self._append(self._messages, message)

    def note_status(self, status: Message) -> None:
        now, streams = status["time"], status["streams"]
        for name, stream in streams.items():
            before, state, cause = self._statuses.get(name, stream), stream["state"], stream["cause"]
            is_down = (
                state in ("stalled", "failed", "connecting") and cause and not cause.startswith(_NOT_FAULTS)
            )
            between_beats = before["state"] == "running" and stream["reconnects"] > before["reconnects"]
            if (is_down or between_beats) and name not in self._lost_since:
                since = self._lost_since[name] = now if is_down else now - 1
                cause = cause if is_down else "the connection broke"
                self._append(
                    self._outages, {"type": STREAM_LOST, "stream": name, "time": since, "cause": cause}
                )
            if state == "running" and name in self._lost_since:
                since = self._lost_since.pop(name)
                self._append(
                    self._outages, {"type": STREAM_BACK, "stream": name, "time": now, "since": since}
                )
        self._statuses = streams
        self._lost_since = {name: since for name, since in self._lost_since.items() if name in streams}

    def after(self, cursor: float) -> tuple[list[Message], float]:
        """What has arrived since, and the next cursor."""
        with self._lock:
            entries = (*self._messages, *self._outages)
            return [message for arrived, message in entries if arrived > cursor], self._latest

    def _append(self, entries: deque[Entry], message: Message) -> None:
        with self._lock:
            self._latest = max(time.time(), self._latest + 1e-6)
            entries.append(Entry(self._latest, message))
