"""A stream's latest packets, from which clips are cut."""

from __future__ import annotations

import contextlib
import io
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import av

_OVERHEAD = 200
"""Bytes that a packet costs beside its content."""


class Coding:
    """How some packets are to be decoded. It outlives the connection that they came by."""

    def __init__(self, stream: av.VideoStream) -> None:
        self.identity = _identity(stream)
        self.codec = stream.codec_context.codec.canonical_name
        self.template: av.VideoStream | None = None
        self._holder = av.open(io.BytesIO(), "w", "matroska")  # It takes the most codecs.
        with contextlib.suppress(ValueError, av.FFmpegError):
            self.template = self._holder.add_stream_from_template(stream, opaque=True)


def _identity(stream: av.VideoStream) -> tuple[object, ...]:
    return stream.codec_context.name, stream.codec_context.extradata


@dataclass(slots=True, eq=False)
class Coded:
    content: bytes
    key: bool
    coding: Coding
    pts: float | None = None
    """Of its frame, once that is decoded: so a clip has the stream's own mended times."""
    size: tuple[int, int] = (0, 0)


class PacketBuffer:
    """One thread adds, and any may read. It keeps nothing until it is given a limit."""

    def __init__(self, tidy: Callable[[], None]) -> None:
        """`tidy` is called after each packet, to cut what is due and to keep within the limit."""
        self._tidy = tidy
        self.limit = 0
        """In bytes."""
        self.newest = 0.0
        """The pts of the last frame that was decoded."""
        self._groups: deque[list[Coded]] = deque()  # Each begins with a key frame.
        self._bytes = 0
        self._coding: Coding | None = None
        self._awaits_key = True
        self._lock = threading.Lock()

    @property
    def is_full(self) -> bool:
        return self._bytes > self.limit

    def interrupt(self) -> None:
        """What comes next does not follow on from the last packet."""
        self._awaits_key = True

    def add(self, stream: av.VideoStream, packet: av.Packet) -> Coded | None:
        key = bool(self.limit) and (packet.is_keyframe or stream.codec_context.codec.intra_only)
        if not self.limit or (self._awaits_key and not key):
            self._awaits_key = True
            return None
        if self._coding is None or (key and self._coding.identity != _identity(stream)):
            self._coding = Coding(stream)
        coded = Coded(bytes(packet), key, self._coding)
        with self._lock:
            if key:
                self._groups.append([])
            elif not self._groups:
                return None
            self._groups[-1].append(coded)
            self._bytes += len(coded.content) + _OVERHEAD
            self._awaits_key = False
        self._tidy()
        return coded

    def decoded(self, coded: Coded, picture: av.VideoFrame, pts: float) -> None:
        coded.size, coded.pts = (picture.width, picture.height), pts
        self.newest = pts

    def trim(self, start: float, *, only_if_full: bool = False) -> None:
        """Drops what is not needed to show the frames from `start` on."""
        with self._lock:
            while len(self._groups) > 1 and (self.is_full or not only_if_full):
                following = self._groups[1][0].pts
                if (following is None or following > start) and self._has_a_picture(self._groups[0]):
                    return
                self._drop_oldest()

    def make_room(self) -> None:
        with self._lock:
            while self.is_full:
                self._drop_oldest()

    def packets(self) -> list[Coded]:
        """In the order of decoding."""
        with self._lock:
            return [coded for group in self._groups for coded in group]

    def _has_a_picture(self, group: list[Coded]) -> bool:
        """Or may yet have one, as the decoder holds some back."""
        return group[0].pts is not None or self._groups[1][0].pts is None

    def _drop_oldest(self) -> None:
        self._bytes -= sum(len(coded.content) + _OVERHEAD for coded in self._groups.popleft())
