"""A camera process, as the daemon sees it. process_main.py is the other side."""

from __future__ import annotations

import contextlib
import logging
import queue
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from hogd.config.stream import StreamConfig
from hogd.core.errors import HogdError
from hogd.outputs.dispatcher import Dispatcher
from hogd.service.streams.stream_group import Changes
from hogd.service.threads import start_thread
from hogd.service.workers.channel import (
    Apply,
    AudienceCame,
    Channel,
    Events,
    Report,
    Result,
    SendPicture,
    Stop,
)

_REPORT_GAP = 3.0
"""Seconds without a report after which the process counts as stuck."""
_LONGEST_SILENCE = 30.0
"""Seconds for which a start or a reload waits for a stuck process."""
_STOP_TIME = 2.5
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class ProcessWorker:
    """Runs some cameras, from capture to events, in their own interpreter, and publishes the results."""

    def __init__(
        self, outputs: Dispatcher, on_end: Callable[[], None], on_fault: Callable[[Exception], None]
    ) -> None:
        self.streams: dict[str, StreamConfig] = {}
        self.report = Report({}, {}, False, 0.0)
        self._reported_at: float | None = None
        self._outputs, self._on_end, self._on_fault = outputs, on_end, on_fault
        self._answers: queue.SimpleQueue[Changes] = queue.SimpleQueue()
        self._fault: Exception | None = None
        self._stopping = threading.Event()
        self._stop_by = 0.0
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = _start(theirs.fileno())
        self._channel = Channel(ours)
        self._receiver = start_thread("annex", self._receive)
        start_thread("audience", self._announce_audience)

    @property
    def stuck_for(self) -> float:
        return max(self.report.stuck_for, self._silence - _REPORT_GAP)

    def status(self) -> dict[str, dict[str, Any]]:
        """An old report would pass for streams that are running."""
        if self._fault:
            state, cause = "failed", str(self._fault)
        elif (silence := self._silence) > _REPORT_GAP:
            state, cause = "stalled", f"its camera process has not answered for {silence:.0f} s"
        else:
            return self.report.streams
        still = {
            "state": state,
            "cause": cause,
            "input_fps": 0.0,
            "analysed_fps": 0.0,
            "latency_ms": None,
        }
        return {name: status | still for name, status in self.report.streams.items()}

    def check(self, patience: float = _REPORT_GAP) -> None:
        """Raises if the process cannot take an order."""
        if self._fault:
            raise self._fault
        if self._silence > patience:
            raise HogdError(f"{self._title} does not answer")

    def apply(self, streams: dict[str, StreamConfig], device: str) -> None:
        """Does not wait, so that several processes work at once. `changes` does."""
        self.streams = streams
        self._channel.send(Apply(streams, device))

    def changes(self) -> Changes:
        while True:
            with contextlib.suppress(queue.Empty):
                return self._answers.get(timeout=0.2)
            self.check(_LONGEST_SILENCE)

    def stop(self) -> None:
        """Does not wait. `join` does."""
        self._stopping.set()
        self._stop_by = time.monotonic() + _STOP_TIME
        self._channel.send(Stop())

    def join(self) -> None:
        self._receiver.join(max(0.0, self._stop_by - time.monotonic()))
        self._process.kill()

    @property
    def _silence(self) -> float:
        return 0.0 if self._reported_at is None else time.monotonic() - self._reported_at

    @property
    def _title(self) -> str:
        return f"the camera process for {', '.join(self.streams)}"

    def _announce_audience(self) -> None:
        self._outputs.wait_for_subscribers(self._stopping)
        self._channel.send(AudienceCame())

    def _receive(self) -> None:
        try:
            for value in self._channel:
                self._take(value)
            status = self._process.wait()
            if not self._stopping.is_set():
                how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
                raise HogdError(f"{self._title} has died ({how})")
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._fault = self._fault or error
        self._on_fault(error)

    def _take(self, value: object) -> None:
        if isinstance(value, Result):
            self._outputs.publish(value.stream, value.analysed, pictured=value.pictured)
            if self._outputs.take_picture_request(value.stream):
                self._channel.send(SendPicture(value.stream))
        elif isinstance(value, Events):
            self._outputs.publish_events(*value)
        elif isinstance(value, Report):
            was_finished, self.report, self._reported_at = self.report.finished, value, time.monotonic()
            if value.finished and not was_finished:
                self._on_end()
        elif isinstance(value, Changes):
            self._answers.put(value)
        elif isinstance(value, Exception):
            self._fail(value)


def _start(descriptor: int) -> subprocess.Popen[bytes]:
    # It inherits the mask. A signal to the whole group is thus left to the daemon, which stops it in order.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    level = logging.getLogger("hogd").getEffectiveLevel()
    command = [sys.executable, "-P", "-m", "hogd.service.workers.process_main", str(descriptor), str(level)]
    try:
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[descriptor])
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
