"""What passes between the daemon and its camera processes, and the socket that carries it."""

from __future__ import annotations

import contextlib
import pickle
import socket
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hogd.config.stream import StreamConfig
from hogd.core.errors import HogdError
from hogd.core.values import Analysed, Event, Size

_NO_PICTURE = np.zeros((1, 1), np.uint8)


class Apply(NamedTuple):
    """Run these streams and no others. Answered by Changes."""

    streams: dict[str, StreamConfig]
    device: str


class AudienceCame(NamedTuple):
    pass


class SendPicture(NamedTuple):
    """With the stream's next frame."""

    stream: str


class Stop(NamedTuple):
    pass


class Report(NamedTuple):
    streams: dict[str, dict[str, Any]]
    errors: dict[str, HogdError]
    finished: bool
    stuck_for: float


class Events(NamedTuple):
    stream: str
    events: Sequence[Event]
    time: float


class Result(NamedTuple):
    """An analysed frame. Its picture is by far the largest part, so it is mostly left behind."""

    stream: str
    packed: Analysed
    size: Size
    pictured: bool

    @classmethod
    def of(cls, stream: str, analysed: Analysed, *, pictured: bool) -> Result:
        frame = analysed.frame if pictured else replace(analysed.frame.without_picture(), luma=_NO_PICTURE)
        return cls(stream, replace(analysed, frame=frame), analysed.frame.size, pictured)

    @property
    def analysed(self) -> Analysed:
        if self.pictured:
            return self.packed
        blank = np.broadcast_to(_NO_PICTURE, self.size[::-1])
        return replace(self.packed, frame=replace(self.packed.frame, luma=blank))


class Channel:
    """One end of a private socket pair. Any thread may send, and one receives."""

    def __init__(self, end: socket.socket) -> None:
        self._socket = end
        self._sending = threading.Lock()

    def send(self, value: object) -> None:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        with self._sending, contextlib.suppress(OSError):  # The receiver reports that the other end has gone.
            self._socket.sendall(data)

    def __iter__(self) -> Iterator[Any]:
        """Ends, and closes this end, when the other has gone."""
        gone = contextlib.suppress(EOFError, OSError, pickle.UnpicklingError)
        with self._socket, self._socket.makefile("rb") as stream, gone:
            while True:
                yield pickle.load(stream)
