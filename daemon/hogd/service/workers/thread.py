"""The worker in the daemon's own process."""

from __future__ import annotations

from collections.abc import Callable

from hogd.service.workers.runtime import Runtime
from hogd.service.workers.worker import Order, Reply


class ThreadWorker:
    """Its pictures cost nothing to pass on, and its recordings can wait until the outputs have room."""

    def __init__(self, receive: Callable[[Reply], None], has_room: Callable[[], bool]) -> None:
        self._runtime = Runtime(receive, remote=False, has_room=has_room)

    def send(self, order: Order) -> None:
        self._runtime.obey(order)

    def kill(self) -> None:
        """Threads cannot be killed. They end with the daemon, which therefore exits if this worker fails."""
