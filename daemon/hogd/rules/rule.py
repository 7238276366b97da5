"""What every rule is to the rule step."""

from __future__ import annotations

from collections.abc import Iterable

from hogd.config.daemon import Config
from hogd.core.messages import Envelope


class Rule:
    """Its methods are called one at a time, on the way of every frame, so none may wait for anything."""

    def __init__(self, name: str, config: Config) -> None:
        self.name = name
        self.config = config

    def observe(self, envelope: Envelope) -> Iterable[Envelope]:
        """Sees every stream's frames and events, each heartbeat, and what the rules before it concluded."""
        return ()

    def tick(self, now: float) -> Iterable[Envelope]:
        """Called with the Unix time once a second, whether or not frames come."""
        return ()

    def reload(self, config: Config) -> None:
        self.config = config
