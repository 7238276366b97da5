"""What a worker is: something that takes orders and sends replies, all of which can be pickled.

A new kind of worker only carries them to and from a `Runtime`. A new request is a class in `Order`, with its
case in `Runtime.obey`, and one in `Reply`, with its case in `SupervisedStream.receive`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from hogd.config.stream import StreamConfig
from hogd.core.errors import HogdError
from hogd.core.values import Analysed, Event, Size
from hogd.service.streams.resume import Resume

_ONE_PIXEL = np.zeros((1, 1), np.uint8)


class StartStream(NamedTuple):
    lease: int
    """Stands for this one start of the stream. Replies that bear a revoked lease are ignored."""
    name: str
    config: StreamConfig
    device: str
    resume: Resume


class StopStream(NamedTuple):
    """Answered by Ended, after the frames in flight."""

    lease: int


class SendPicture(NamedTuple):
    """With the stream's next frame."""

    lease: int


class SendReport(NamedTuple):
    pass


class Result(NamedTuple):
    """An analysed frame. Its picture is by far the largest part, so another process mostly keeps that."""

    lease: int
    packed: Analysed
    size: Size
    pictured: bool

    @classmethod
    def of(cls, lease: int, analysed: Analysed, *, pictured: bool) -> Result:
        size = analysed.frame.size
        if not pictured:
            analysed = replace(analysed, frame=replace(analysed.frame.without_picture(), luma=_ONE_PIXEL))
        return cls(lease, analysed, size, pictured)

    @property
    def analysed(self) -> Analysed:
        if self.pictured:
            return self.packed
        blank = np.broadcast_to(_ONE_PIXEL, self.size[::-1])
        return replace(self.packed, frame=replace(self.packed.frame, luma=blank))


class Events(NamedTuple):
    """Those that come with no frame."""

    lease: int
    events: Sequence[Event]
    time: float


class Ended(NamedTuple):
    """A stream's last reply."""

    lease: int
    status: dict[str, Any]
    error: HogdError | None


class Report(NamedTuple):
    statuses: dict[int, dict[str, Any]]
    """By lease."""
    stuck_for: float
    """Seconds spent on the oldest unfinished step."""


class Failed(NamedTuple):
    """The worker has died, or its device has."""

    error: HogdError


Order = StartStream | StopStream | SendPicture | SendReport
Reply = Result | Events | Ended | Report | Failed


class Worker(Protocol):
    def send(self, order: Order) -> None:
        """Never waits, and keeps the orders in order. Any thread may call it."""

    def kill(self) -> None:
        """Never waits."""


Launch = Callable[[Callable[[Reply], None]], Worker]
"""Starts a worker that passes its replies, in order, to the given function."""
