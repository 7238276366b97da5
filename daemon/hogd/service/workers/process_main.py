"""A camera process: a fleet whose outputs lie in the daemon. It ends when the daemon does."""

from __future__ import annotations

import logging
import os
import queue
import socket
import sys
import threading
import time
from collections.abc import Sequence

from hogd.core.errors import HogdError
from hogd.core.values import Analysed, Event
from hogd.engine.self_test import working_devices
from hogd.service.logs import configure_logging
from hogd.service.memory import Sweeper
from hogd.service.streams.stream_group import StreamGroup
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

log = logging.getLogger("hogd.service.workers.process")

_REPORT_INTERVAL = 1.0


class _DistantOutputs:
    def __init__(self, channel: Channel) -> None:
        self.audience_came = threading.Event()
        self.pictures_wanted: set[str] = set()
        self._channel = channel

    def wait_for_subscribers(self, stop: threading.Event) -> None:
        while not (self.audience_came.wait(0.5) or stop.is_set()):
            pass

    def has_room(self) -> bool:
        return True  # Only recordings are ever held back, and they stay in the daemon.

    def publish(self, stream: str, analysed: Analysed) -> None:
        wanted = stream in self.pictures_wanted
        if wanted:
            self.pictures_wanted.discard(stream)
        self._channel.send(Result.of(stream, analysed, pictured=wanted or bool(analysed.events)))

    def publish_events(self, stream: str, events: Sequence[Event], time: float) -> None:
        self._channel.send(Events(stream, events, time))


class _Annex:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._outputs = _DistantOutputs(channel)
        self._sweeper = Sweeper()
        self._fleet = StreamGroup(
            self._outputs, on_end=self._sweeper.expect_garbage, on_fault=self._pass_fault
        )
        self._orders: queue.SimpleQueue[Apply | Stop] = queue.SimpleQueue()
        self._reporting = threading.Lock()

    def run(self) -> None:
        start_thread("orders", self._listen)
        start_thread("heartbeat", self._keep_reporting)
        try:
            while isinstance(order := self._orders.get(), Apply):
                devices = working_devices(order.device)
                changes = self._fleet.changes(order.streams, devices)
                self._fleet.apply(order.streams, devices, changes)
                self._report()
                self._channel.send(changes)
            self._fleet.stop(drain=True)
            self._report()
        except Exception as error:
            self._pass_fault(error)

    def _listen(self) -> None:
        for order in self._channel:
            if isinstance(order, SendPicture):
                self._outputs.pictures_wanted.add(order.stream)
            elif isinstance(order, AudienceCame):
                self._outputs.audience_came.set()
            else:
                self._orders.put(order)
        os._exit(1)

    def _keep_reporting(self) -> None:
        while True:
            time.sleep(_REPORT_INTERVAL)
            self._report()
            self._sweeper.sweep()

    def _report(self) -> None:
        fleet = self._fleet
        with self._reporting:
            streams = fleet.status()
            self._channel.send(
                Report(streams, fleet.errors, bool(streams) and fleet.finished, fleet.stuck_for)
            )

    def _pass_fault(self, error: Exception) -> None:
        if not isinstance(error, HogdError):
            log.error("internal error", exc_info=error)
            error = HogdError(f"internal error: {error!r}")
        self._channel.send(error)


if __name__ == "__main__":
    descriptor, level = map(int, sys.argv[1:])
    configure_logging()
    logging.getLogger("hogd").setLevel(level)
    _Annex(Channel(socket.socket(fileno=descriptor))).run()
    os._exit(0)  # The interpreter's own exit would free decoders under threads that are still inside them.
