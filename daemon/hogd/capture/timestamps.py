"""What a container's timestamps are worth, and the mending of those that are out of line."""

from __future__ import annotations

import itertools
import math
import statistics
from collections import deque
from collections.abc import Iterator
from typing import TypeVar

import av
from av.format import ContainerFormat

from hogd.capture.source import DEFAULT_RATE

_SPLICE = 10.0
"""In a format made for splicing, such as MPEG-TS, a longer gap is a jump of the clock and not a pause."""
_LOOK_AHEAD = 8
_EVEN = 1.5
"""Frames that are more steps apart have a gap between them."""

T = TypeVar("T")


class Timing:
    def __init__(self, stream: av.VideoStream, format: ContainerFormat, frame_rate: float | None) -> None:
        flags = av.format.Flags(format.flags)
        # For a format with no timestamps, such as an MJPEG camera's, FFmpeg invents them at 25 a second.
        self._time_base = None if av.format.Flags.no_timestamps in flags else stream.time_base
        # These store only decoding times. The others that FFmpeg derives from them are out of order.
        self._by_decoding_time = format.name in ("avi", "asf")
        stated = stream.average_rate or stream.guessed_rate
        rate = float((stated if self._time_base else frame_rate or stream.codec_context.framerate) or 0)
        self.rate = rate if 0 < rate <= 1000 else None
        self.step = 1 / (self.rate or DEFAULT_RATE)
        self.longest_gap = max(_SPLICE, 10 * self.step) if av.format.Flags.ts_discont in flags else math.inf

    def timestamp(self, picture: av.VideoFrame) -> float | None:
        ticks = picture.dts if self._by_decoding_time or picture.pts is None else picture.pts
        if ticks is None or not self._time_base:
            return None
        return ticks * self._time_base.numerator / self._time_base.denominator


def mend_strays(stamped: Iterator[tuple[T, float | None]], step: float) -> Iterator[tuple[T, float | None]]:
    """For a recording. Only the next frames tell a wrong timestamp from a pause or a restart of the clock.

    Pictures are large, so it looks ahead only from a timestamp that is in doubt.
    """
    items: deque[T] = deque()
    stamps: deque[float | None] = deque()

    def read_ahead(count: int) -> bool:
        for item, stamp in itertools.islice(stamped, max(count - len(items), 0)):
            items.append(item)
            stamps.append(stamp)
        return bool(items)

    last = None
    while read_ahead(1):
        item, stamp = items.popleft(), stamps.popleft()
        if stamp is not None and last is not None and not _is_even(last, stamp, step):
            read_ahead(_LOOK_AHEAD)
            step = _usual_step(stamps) or step  # A stated rate is often as wrong as the timestamps.
            stamp = _mended(last, stamp, stamps, step)
        last = stamp if stamp is not None or last is None else last + step
        yield item, stamp


def _is_even(earlier: float, later: float, step: float) -> bool:
    return 0 < later - earlier <= _EVEN * step


def _usual_step(stamps: deque[float | None]) -> float | None:
    distinct = sorted({stamp for stamp in stamps if stamp is not None})
    if len(distinct) <= _LOOK_AHEAD // 2:
        return None
    return statistics.median_low(later - earlier for earlier, later in itertools.pairwise(distinct))


def _mended(last: float, stamp: float, ahead: deque[float | None], step: float) -> float:
    """May trade `stamp` for one of those `ahead`."""
    ceiling = stamp if stamp > last else math.inf
    in_line = [(later, at) for at, later in enumerate(ahead) if later is not None and last < later < ceiling]
    if not in_line:
        return stamp
    earliest, at = min(in_line)
    if last < stamp <= last + (_LOOK_AHEAD + _EVEN) * step and _is_even(last, earliest, step):
        ahead[at] = stamp  # They were only shuffled.
        return earliest
    run = [stamp, *(later for later in itertools.islice(ahead, at + 1) if later is not None)]
    if stamp < last and all(_is_even(earlier, later, step) for earlier, later in itertools.pairwise(run)):
        return stamp  # The clock was set back a little.
    return last + min(step, (earliest - last) / (at + 2))
