"""Answers "this topic from seq n", out of memory and, for older events, out of the store."""

from __future__ import annotations

import threading
from collections.abc import Callable

import orjson

from hogd.core.errors import InputError
from hogd.core.messages import VERSION, encode, kind_of, stream_of
from hogd.outputs.zeromq.protocol import PAGE_MESSAGES, Position
from hogd.outputs.zeromq.replay_buffer import ReplayBuffer

StoredEvents = Callable[[str, tuple[str, int], tuple[str, int], int], list[bytes]]
"""A stream's events from one position up to another, at most so many. Raises InputError."""

_EVENT_SHARE = 8  # Events have a ring of their own, or a minute of frames would push them out.
_LARGEST_SEQ = 2**63 - 1
_USAGE = 'a request is one JSON object: {"topic": "frames/door/", "seq": 0}, with an optional "run"'


class History:
    """Thread-safe."""

    def __init__(self, run: str, capacity: int, stored_events: StoredEvents | None = None) -> None:
        self.run = run
        self._events = ReplayBuffer(capacity // _EVENT_SHARE)
        self._others = ReplayBuffer(capacity - capacity // _EVENT_SHARE)
        self._stored_events = stored_events
        self._lock = threading.Lock()

    def add(self, topic: str, body: bytes) -> None:
        with self._lock:
            self._buffer_of(topic).add(topic, body)

    def answer(self, request: bytes) -> bytes:
        try:
            topic, start = self._parse(request)
        except ValueError:
            return encode({"v": VERSION, "run": self.run, "error": _USAGE})
        try:
            messages = [orjson.Fragment(body) for body in self._page(topic, start)]
        except InputError:
            return encode({"v": VERSION, "run": self.run, "error": "the event store cannot be read"})
        return encode({"v": VERSION, "run": self.run, "topic": topic, "messages": messages})

    def _buffer_of(self, topic: str) -> ReplayBuffer:
        return self._events if topic.startswith("events/") else self._others

    def _parse(self, request: bytes) -> tuple[str, Position]:
        match orjson.loads(request):
            case {"topic": str(topic), "seq": seq, **rest} if type(seq) is int and 0 <= seq <= _LARGEST_SEQ:
                run = rest.get("run") or self.run
                if isinstance(run, str):
                    return topic, Position(run, seq)
        raise ValueError

    def _page(self, topic: str, start: Position) -> list[bytes]:
        seq = start.seq if start.run == self.run else 0
        with self._lock:
            buffer = self._buffer_of(topic)
            oldest, recent = Position(self.run, buffer.first_seq(topic)), buffer.page(topic, seq)
        older_wanted = start.run != self.run or seq < oldest.seq
        if older_wanted and self._stored_events and kind_of(topic) == "events":
            try:
                return self._stored_events(stream_of(topic), start, oldest, PAGE_MESSAGES) or recent
            except InputError:
                # A hole in this run shows by itself, and one between runs does not.
                if start.run != self.run:
                    raise
        return recent
