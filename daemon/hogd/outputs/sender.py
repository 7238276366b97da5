"""The base of outputs that deliver to another machine, and keep trying while it is down."""

from __future__ import annotations

import functools
import logging
import ssl
import threading
import time
import traceback
from typing import ClassVar

from hogd.capture.tls import trusting
from hogd.config.certificates import read_certificates
from hogd.config.server import ServerConfig
from hogd.core.backoff import LONGEST_DELAY, Backoff
from hogd.core.messages import Envelope, Message
from hogd.outputs.outbox import LIMIT, Outbox
from hogd.outputs.output import Cursor, Output

log = logging.getLogger(__name__)

_LAST_TRIES = 1.0
"""Seconds of failure after which one that is closing gives up."""


class Undelivered(Exception):
    """Its text is shown to users, so it holds no secret."""

    def __init__(self, cause: str, retry_after: float = 0.0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def tls_context(config: ServerConfig) -> ssl.SSLContext:
    try:
        return _trusting(*read_certificates(config.tls_certificate) if config.tls_certificate else ())
    except ValueError as error:
        raise Undelivered(str(error)) from None


@functools.lru_cache(maxsize=16)
def _trusting(*certificates: bytes) -> ssl.SSLContext:
    """Loading the machine's issuers is slow, and a connection is only used again with the same context."""
    return trusting(list(certificates))


class Sender(Output):
    """Has a thread of its own, which the first message starts."""

    gives_up = True
    longest_delay: ClassVar[float] = LONGEST_DELAY

    def __init__(self, name: str, outbox: Outbox) -> None:
        self.name = name
        self.outbox = outbox
        self.closing = False
        self._fault: str | None = None
        self._failing_since = 0.0
        self._backoff = Backoff(self.longest_delay)
        self._work = threading.Event()
        self._retry_now = threading.Event()
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def send(self) -> None:
        """Does one step of the work, or waits for some. Raises Undelivered."""
        raise NotImplementedError

    def hang_up(self) -> None:
        """Called from the thread, as it ends."""

    def wait_for_work(self, timeout: float | None = None) -> None:
        self._work.wait(timeout)
        self._work.clear()

    def retry_now(self) -> None:
        self._retry_now.set()
        self._work.set()

    def note_success(self) -> None:
        if self._fault:
            log.warning("%s works again", self.name)
        self._fault = None
        self._backoff.reset()

    def resume(self, cursor: Cursor) -> None:
        self.outbox.resume(cursor)

    def put(self, envelope: Envelope) -> None:
        dropped = self.outbox.dropped
        self.outbox.put(envelope)
        if self.outbox.dropped > dropped == 0:
            log.error("%s has over %d %s to deliver, and drops the oldest", self.name, LIMIT, envelope.kind)
        if not self._thread.ident:
            self._thread.start()
        self._work.set()

    def has_room(self) -> bool:
        """Recordings wait for a slow receiver, but not for a dead one."""
        return bool(self._fault) or len(self.outbox) < LIMIT // 2

    def health(self) -> Message:
        state = "failing" if self._fault else "ok"
        return {
            "state": state,
            "cause": self._fault,
            "queued": len(self.outbox),
            "dropped": self.outbox.dropped,
        }

    def close(self) -> None:
        self.closing = True
        self.retry_now()

    def wait_closed(self, timeout: float) -> bool:
        if self._thread.ident:
            self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while not self.closing or self.outbox:
            self._retry_now.clear()
            last_tries, began = self.closing, time.monotonic()
            try:
                self.send()
                continue
            except Undelivered as error:
                cause, delay = str(error), error.retry_after
            except Exception as error:  # This thread must live, and a library's words may quote the URL.
                where = traceback.extract_tb(error.__traceback__)[-1]
                cause, delay = f"an unforeseen {type(error).__name__} in {where.name}, line {where.lineno}", 0
            if not self._fault:
                self._failing_since = began
            if cause != self._fault:
                log.error("%s: %s", self.name, cause)
            self._fault = cause
            if last_tries and time.monotonic() - self._failing_since > _LAST_TRIES:
                log.warning("%s: %d messages were not delivered", self.name, len(self.outbox))
                break
            self._retry_now.wait(_LAST_TRIES / 4 if self.closing else max(delay, self._backoff.next_delay()))
        self.hang_up()
