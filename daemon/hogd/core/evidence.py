"""What the daemon asks a stream's worker to keep, and what comes back. All of it can be pickled."""

from __future__ import annotations

from typing import NamedTuple


class Wanted(NamedTuple):
    """By default, nothing: pictures and packets cost memory, and pictures may cross a network."""

    pictures: bool = False
    """The picture of each event."""
    seconds_before: float = 0.0
    """How far back a clip may reach."""
    buffer_bytes: int = 0


class Span(NamedTuple):
    """A clip's times, in seconds of stream time."""

    start: float
    moment: float
    end: float


class Clip(NamedTuple):
    id: str
    content: bytes
    suffix: str
