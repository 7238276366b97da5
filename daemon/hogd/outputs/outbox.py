"""Events, area changes and alerts that wait, in order, until another machine has acknowledged them."""

from __future__ import annotations

import itertools
import threading
from collections import defaultdict, deque
from collections.abc import Collection

from hogd.core.messages import Envelope, is_stored
from hogd.outputs.output import Cursor

LIMIT = 10_000
"""Of each kind of topic, so that no flood of events pushes an alert out."""


class Outbox:
    """Thread-safe, with one taker. With a cursor, what it holds outlives the daemon."""

    def __init__(self, types: Collection[str] | None = None) -> None:
        self.types = types
        """None is all."""
        self.dropped = 0
        self._lock = threading.Lock()
        self._arrivals = itertools.count()
        self._waiting: defaultdict[str, deque[tuple[int, Envelope]]] = defaultdict(
            lambda: deque(maxlen=LIMIT)
        )
        self._taken: list[Envelope] = []
        self._newest: Envelope | None = None
        self._cursor: Cursor | None = None

    def __len__(self) -> int:
        with self._lock:
            return len(self._taken) + sum(map(len, self._waiting.values()))

    def resume(self, cursor: Cursor) -> None:
        for envelope in cursor.unsent(self.types, LIMIT):
            self.put(envelope)
        self._cursor = cursor

    def put(self, envelope: Envelope) -> None:
        if not is_stored(envelope.topic):
            return
        with self._lock:
            self._newest = envelope = envelope._replace(analysed=None)
            if self.types is None or envelope.message.get("type") in self.types:
                queue = self._waiting[envelope.kind]
                self.dropped += len(queue) == LIMIT
                queue.append((next(self._arrivals), envelope))
            self._move_cursor()

    def oldest(self, most: int) -> list[Envelope]:
        """The same ones again, until `settle`."""
        with self._lock:
            while len(self._taken) < most and (
                queues := [queue for queue in self._waiting.values() if queue]
            ):
                self._taken.append(min(queues, key=lambda queue: queue[0][0]).popleft()[1])
            return self._taken.copy()

    def settle(self, *, delivered: bool = True) -> None:
        with self._lock:
            settled, self._taken = self._taken, []
            self.dropped += 0 if delivered else len(settled)
            self._move_cursor(settled[-1])

    def _move_cursor(self, settled: Envelope | None = None) -> None:
        """Past unwanted messages too, or they would be sent once `types` is widened."""
        last = settled if self._taken or any(self._waiting.values()) else self._newest
        if self._cursor and last:
            self._cursor.move_past(last)
