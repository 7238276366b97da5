"""Where a stream's results go: the daemon's outputs, or the way to them from a camera process."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Protocol

from hogd.core.values import Analysed, Event


class ResultSink(Protocol):
    def wait_for_subscribers(self, stop: threading.Event) -> None: ...

    def has_room(self) -> bool: ...

    def publish(self, stream: str, analysed: Analysed) -> None: ...

    def publish_events(self, stream: str, events: Sequence[Event], time: float) -> None: ...
