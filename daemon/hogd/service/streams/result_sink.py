"""Where one stream's results go."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

from hogd.core.errors import HogdError
from hogd.core.evidence import Clip
from hogd.core.values import Analysed, Event


class ResultSink(Protocol):
    wants_event_pictures: bool

    def has_room(self) -> bool:
        """False while a recording must wait."""

    def publish(self, analysed: Analysed, *, may_show: bool) -> None: ...

    def publish_events(self, events: Sequence[Event], time: float) -> None: ...

    def publish_clip(self, clip: Clip) -> None: ...

    def end(self, status: dict[str, Any], error: HogdError | None) -> None: ...
