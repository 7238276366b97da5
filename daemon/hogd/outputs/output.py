"""What every output is to the dispatcher, and a queue for those that have none of their own."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Collection
from typing import ClassVar, Protocol

from hogd.config.daemon import Config
from hogd.core.messages import Envelope, Message

log = logging.getLogger(__name__)

_QUEUE_LIMIT = 10_000
_PICTURES_QUEUED = 16


class Cursor(Protocol):
    """An output's place in the store, which outlives the daemon."""

    def unsent(self, types: Collection[str] | None, limit: int) -> list[Envelope]:
        """What an earlier run stored beyond it, oldest first: the last `limit` of each kind of topic."""

    def move_past(self, envelope: Envelope) -> None:
        """Never waits."""


class Output:
    """Any thread may call it, and only `wait_closed` may wait."""

    frames: ClassVar[bool] = False
    """Whether it takes a message for each frame, as well as events and heartbeats."""

    gives_up: ClassVar[bool] = False
    """Whether its closing always comes to an end, so that a finished replay can wait for that."""

    def resume(self, cursor: Cursor) -> None:
        """Called before anything is put, if there is a store."""

    def put(self, envelope: Envelope) -> None:
        """Takes a numbered message. Those of one topic come in order."""
        raise NotImplementedError

    def health(self) -> Message | None:
        """For the heartbeat: `state` (ok or failing), `cause`, and any counts."""
        return None

    def has_room(self) -> bool:
        """False makes recordings wait. Cameras never do."""
        return True

    def wants_picture(self, stream: str) -> bool:
        """Asks a worker in another process to send the pixels of the stream's next frame."""
        return False

    def reload(self, config: Config) -> None:
        """May refuse with InputError, if it then runs on as before."""

    def close(self) -> None:
        """Begins to deliver what it still holds. Nothing is put afterwards."""

    def wait_closed(self, timeout: float) -> bool:
        return True


class QueuedOutput(Output):
    """Calls `write` from a thread of its own. If that falls behind, frames are dropped, then the oldest."""

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.config = config
        self._queue: deque[Envelope] = deque(maxlen=_QUEUE_LIMIT)
        self._changed = threading.Condition()
        self._dropped = 0
        self._fault: str | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._drain, name=name, daemon=True)
        self._thread.start()

    def write(self, envelope: Envelope) -> None:
        """May take its time. An exception loses this message, and shows in the heartbeat."""
        raise NotImplementedError

    def put(self, envelope: Envelope) -> None:
        with self._changed:
            waiting = len(self._queue)
            if envelope.kind == "frames" and waiting >= _QUEUE_LIMIT // 2:
                self._dropped += 1
                return
            self._dropped += waiting == _QUEUE_LIMIT
            self._queue.append(envelope if waiting < _PICTURES_QUEUED else envelope._replace(analysed=None))
            self._changed.notify()

    def health(self) -> Message:
        state = "failing" if self._fault else "ok"
        return {"state": state, "cause": self._fault, "queued": len(self._queue), "dropped": self._dropped}

    def reload(self, config: Config) -> None:
        self.config = config

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()

    def wait_closed(self, timeout: float) -> bool:
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _drain(self) -> None:
        while envelope := self._next():
            try:
                self.write(envelope)
                self._fault = None
            except Exception as error:
                cause = str(error) or type(error).__name__
                if cause != self._fault:
                    log.error("the output %s failed: %s", self.name, cause)
                with self._changed:
                    self._fault, self._dropped = cause, self._dropped + 1

    def _next(self) -> Envelope | None:
        with self._changed:
            self._changed.wait_for(lambda: self._queue or self._closing)
            return self._queue.popleft() if self._queue else None
