"""Where one stream's results go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from hogd.core.errors import HogdError
from hogd.core.values import Analysed, Event


class ResultSink(Protocol):
    def has_room(self) -> bool:
        """False while a recording must wait."""

    def publish(self, analysed: Analysed) -> None: ...

    def publish_events(self, events: Sequence[Event], time: float) -> None: ...

    def end(self, status: dict[str, Any], error: HogdError | None) -> None: ...
