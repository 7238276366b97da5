"""A video file, a URL or a camera device."""

from __future__ import annotations

import itertools
import logging
import math
import time
from collections.abc import Generator, Iterator
from pathlib import Path

import av

from hogd.capture.decoding import SIZE_LIMIT, Decoder, camera_threads, check_size, video_stream
from hogd.capture.faults import SourceError, device_cause, hung_up, network_cause, timed_out
from hogd.capture.hardware import accelerator
from hogd.capture.matroska import MatroskaWatch
from hogd.capture.opening import open_container, open_file
from hogd.capture.pictures import View
from hogd.capture.source import DEFAULT_RATE, Decoded, Source
from hogd.capture.timeline import Timeline
from hogd.config.stream import StreamConfig
from hogd.values import Size

log = logging.getLogger(__name__)

_SPLICE = 10.0
"""In a format made for splicing, such as MPEG-TS, a longer gap is a jump of the clock and not a pause."""
_MOST_READ_ERRORS = 100


class VideoSource(Source):
    def __init__(self, config: StreamConfig, timeline: Timeline, threads: int) -> None:
        super().__init__(config, timeline)
        self._hardware = accelerator() if config.hardware_decoding else None
        hardware = None if isinstance(self._hardware, str) else self._hardware
        self._container, self._patience = open_container(config, hardware)
        try:
            self._stream = video_stream(self._container, self._name)
        except SourceError:
            self.close()
            raise
        self.live = config.live and not self._is_download()
        self._can_reopen = not config.is_url and Path(config.source).is_file()
        threads = camera_threads(self._stream) if self.live else threads if self._can_reopen else 1
        self._decoder = Decoder(self._stream, threads)
        flags = av.format.Flags(self._container.format.flags)
        # For a format with no timestamps, such as an MJPEG camera's, FFmpeg invents them at 25 a second.
        self._timed = av.format.Flags.no_timestamps not in flags
        self._longest_gap = _SPLICE if av.format.Flags.ts_discont in flags else math.inf
        self.rate = self._find_rate()
        self.frame_count = None if self.live else self._count_frames()
        self._pictures = 0
        self._last_picture = time.monotonic()
        self._step = 1 / (self.rate or DEFAULT_RATE)
        self._format = self._container.format.name
        self._watch = None
        if self._format.startswith("matroska") and not self.live:
            self._watch = MatroskaWatch((self._container.duration or 0) / av.time_base, self._step)

    def close(self) -> None:
        self._container.close()

    def _is_download(self) -> bool:
        """Whatever its name, what has a duration and an end is a recording."""
        container = self._container
        return self._config.source.startswith("http") and bool(
            container.duration and (container.size or 0) > 0
        )

    def _find_rate(self) -> float | None:
        stream = self._stream
        if self._timed:
            rate = stream.average_rate or stream.guessed_rate
        else:
            rate = self._config.frame_rate or stream.codec_context.framerate  # type: ignore[assignment]
        return float(rate) if rate and rate <= 1000 else None

    def _count_frames(self) -> int | None:
        if self._stream.frames or not (self._container.duration and self.rate):
            return self._stream.frames or None
        return round(self._container.duration / av.time_base * self.rate) or None

    def _decode(self) -> Iterator[Decoded]:
        view: View | None = None
        for picture in self._read_pictures():
            if view is None or not view.fits(picture):
                view = self._view(picture, first=view is None)
            self._pictures += 1
            index, pts = self._timeline.advance(
                self._timestamp(picture),
                self._step,
                arrival=time.monotonic() if self.live else None,
                longest_gap=max(self._longest_gap, 10 * self._step),
            )
            yield Decoded(picture, view, index, pts)
            self._last_picture = time.monotonic()
        self._report_end()

    def _read_pictures(self) -> Iterator[av.VideoFrame]:
        pictures = self._decoder.pictures(self._packets())
        if self._decoder.threads > 1 and self._can_reopen:
            yield from self._decoder.until_damage(pictures)
            if not self._decoder.damaged:
                return
            # Threads lose frames at damage, and hide it differently, so the rest is done without them.
            self._container.close()
            self._container = open_file(Path(self._config.source))
            self._stream = video_stream(self._container, self._name)
            self._decoder = Decoder(self._stream)
            pictures = itertools.islice(self._decoder.pictures(self._packets()), self._pictures, None)
        yield from pictures

    def _timestamp(self, picture: av.VideoFrame) -> float | None:
        # These formats store only decoding times. The others that FFmpeg derives are out of order.
        ticks = picture.dts if self._format in ("avi", "asf") or picture.pts is None else picture.pts
        time_base = self._stream.time_base
        return (
            ticks * time_base.numerator / time_base.denominator
            if self._timed and time_base and ticks is not None
            else None
        )

    def _view(self, picture: av.VideoFrame, *, first: bool) -> View:
        if first and self._hardware and not self._timeline.decoded:
            self._report_hardware(picture)
        # The container's word overrides the codec's, but it only describes the start.
        aspect = (self._stream if first else self._stream.codec_context).sample_aspect_ratio
        view = View(picture, aspect)
        check_size(Size(picture.width, picture.height), self._name)
        check_size(view.size, self._name)
        return view

    def _packets(self) -> Iterator[av.Packet]:
        for _ in range(_MOST_READ_ERRORS):
            error = yield from self._read()
            if error is None or (self.live and self._config.is_url and hung_up(error)):
                return
            if self._config.is_url:
                raise SourceError(self._name, self._network_cause(error))
            if self.live:
                raise SourceError(self._name, device_cause(error))
            self._decoder.damaged = True

    def _read(self) -> Generator[av.Packet, None, av.FFmpegError | None]:
        """Returns the error, which quotes the password, so that it is never chained to another."""
        asked = time.monotonic()
        try:
            for packet in self._container.demux():
                self._check_waits(time.monotonic() - asked)
                if self._watch:
                    self._watch.see(packet)
                if packet.size and packet.stream_index == self._stream.index:
                    yield packet
                asked = time.monotonic()
        except av.FFmpegError as error:
            return error.with_traceback(None)
        return None

    def _check_waits(self, for_packet: float) -> None:
        # After a time-out FFmpeg may hand over half a picture, or report the end of the stream.
        if for_packet >= self._patience:
            raise SourceError(self._name, self._silence)
        limit = self._config.open_timeout + self._config.read_timeout
        if self.live and time.monotonic() - self._last_picture > limit:
            raise SourceError(self._name, f"sends data, but no picture that can be decoded for {limit:g} s")

    def _network_cause(self, error: av.FFmpegError) -> str:
        if hung_up(error) and "mp4" in self._format and not self._pictures:
            return "this MP4 file has its index at the end, and the server cannot seek; download it first"
        return self._silence if timed_out(error) else network_cause(error)

    @property
    def _silence(self) -> str:
        return f"no data for {self._patience:.3g} s"

    def _report_hardware(self, picture: av.VideoFrame) -> None:
        if self._decoder.used_hardware_for(picture):
            log.info("%s: decoding in hardware", self._name)
            return
        refused = f"the GPU does not decode {self._stream.codec_context.name} of this kind or size"
        reason = self._hardware if isinstance(self._hardware, str) else refused
        log.warning("%s: decoding in software instead (%s)", self._name, reason)

    def _report_end(self) -> None:
        if not self._pictures:
            if self.live:
                raise SourceError(self._name, "the stream ended before its first picture")
            raise SourceError(self._name, f"no picture can be decoded: damaged, or larger than {SIZE_LIMIT}")
        if not self.live and (self._decoder.damaged or (self._watch and self._watch.damaged)):
            log.warning("%s is damaged or cut short; %d frames could be decoded", self._name, self._pictures)
