"""A video file, a URL or a camera device."""

from __future__ import annotations

import itertools
import logging
import math
import time
from collections.abc import Iterator
from pathlib import Path

import av

from hogd.capture.decoding import SIZE_LIMIT, Decoder, camera_threads, check_size
from hogd.capture.faults import SourceError
from hogd.capture.hardware import accelerator
from hogd.capture.packets import Packets
from hogd.capture.pictures import View
from hogd.capture.source import DEFAULT_RATE, Decoded, Source
from hogd.capture.timeline import Timeline
from hogd.config.stream import StreamConfig
from hogd.core.values import Size

log = logging.getLogger(__name__)

_SPLICE = 10.0
"""In a format made for splicing, such as MPEG-TS, a longer gap is a jump of the clock and not a pause."""


class VideoSource(Source):
    def __init__(self, config: StreamConfig, timeline: Timeline, threads: int, *, wary: bool) -> None:
        super().__init__(config, timeline)
        self._hardware = accelerator() if config.hardware_decoding else None
        hardware = None if isinstance(self._hardware, str) else self._hardware
        self._packets = packets = Packets(config, hardware, wary=wary)
        self._timing = _Timing(packets, config.frame_rate)
        self.live, self.rate = packets.live, self._timing.rate
        if self.live:
            threads = camera_threads(packets.stream)
        else:
            self.frame_count = packets.stream.frames or round(packets.duration * (self.rate or 0)) or None
            threads = 1 if config.is_url or not Path(config.source).is_file() else threads
        self._decoder = Decoder(packets.stream, threads)
        self._given = 0
        self._last_given = time.monotonic()

    def close(self) -> None:
        self._packets.container.close()

    def check_not_stuck(self) -> None:
        self._packets.check_not_stuck()

    def _decode(self) -> Iterator[Decoded]:
        view: View | None = None
        timing = self._timing
        for picture in self._pictures():
            if view is None or not view.fits(picture):
                view = self._view(picture)
            arrival = time.monotonic() if self.live else None
            index, pts = self._timeline.advance(
                timing.timestamp(picture), timing.step, arrival=arrival, longest_gap=timing.longest_gap
            )
            self._given += 1
            yield Decoded(picture, view, index, pts)
            self._last_given = time.monotonic()
        self._report_end()

    def _pictures(self) -> Iterator[av.VideoFrame]:
        pictures = self._decoder.pictures(self._packets.read(self._expect_a_picture))
        if self._decoder.threads > 1 and not self.live:
            yield from self._decoder.until_damage(pictures)
            if not self._decoder.damaged:
                return
            # Threads lose frames at damage, and hide it differently, so the rest is done without them.
            self.close()
            self._packets = Packets(self._config)
            self._decoder = Decoder(self._packets.stream)
            pictures = itertools.islice(self._pictures(), self._given, None)
        yield from pictures

    def _expect_a_picture(self) -> None:
        limit = self._config.open_timeout + self._config.read_timeout
        if self.live and time.monotonic() - self._last_given > limit:
            raise SourceError(self._name, f"sends data, but no picture that can be decoded for {limit:g} s")

    def _view(self, picture: av.VideoFrame) -> View:
        if self._hardware and not self._timeline.decoded:
            self._report_hardware(picture)
        # The container's word overrides the codec's, but it only describes the start.
        stream = self._packets.stream
        view = View(picture, (stream.codec_context if self._given else stream).sample_aspect_ratio)
        check_size(Size(picture.width, picture.height), self._name)
        check_size(view.size, self._name)
        return view

    def _report_hardware(self, picture: av.VideoFrame) -> None:
        if self._decoder.used_hardware_for(picture):
            log.info("%s: decoding in hardware", self._name)
            return
        refused = f"the GPU does not decode {self._packets.stream.codec_context.name} of this kind or size"
        reason = self._hardware if isinstance(self._hardware, str) else refused
        log.warning("%s: decoding in software instead (%s)", self._name, reason)

    def _report_end(self) -> None:
        if not self._given:
            if self.live:
                raise SourceError(self._name, "answers, but sends no video")
            raise SourceError(self._name, f"no picture can be decoded: damaged, or larger than {SIZE_LIMIT}")
        if not self.live and (self._decoder.damaged or self._packets.damaged):
            log.warning("%s is damaged or cut short; %d frames could be decoded", self._name, self._given)


class _Timing:
    """What a container's timestamps are worth."""

    def __init__(self, packets: Packets, frame_rate: float | None) -> None:
        stream, format = packets.stream, packets.container.format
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
