"""Turns a container's packets into pictures, on a GPU if asked, and past any damage."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext

from hogd.capture.faults import SourceError
from hogd.values import MAX_FRAME_SIDE, Size

log = logging.getLogger(__name__)

SIZE_LIMIT = f"{MAX_FRAME_SIDE}x{MAX_FRAME_SIDE}"

_TEXT_AS_VIDEO = ("ansi", "bintext", "xbin", "idf")
_ACCELERATORS = ("cuda", "vaapi", "videotoolbox", "d3d11va", "drm")
_PIXELS_PER_THREAD = 2_500_000
_MOST_THREADS = 4


def video_stream(container: InputContainer, name: str) -> av.VideoStream:
    """The main video stream."""
    cover_art = av.stream.Disposition.attached_pic
    videos = [stream for stream in container.streams.video if not stream.disposition & cover_art]
    if not videos:
        raise SourceError(name, "has sound but no video" if container.streams.audio else "has no video")
    best = container.streams.best("video")
    stream = next((video for video in videos if best and video.index == best.index), videos[0])
    if stream.codec_context is None:
        raise SourceError(name, "its video is in a format that FFmpeg cannot decode")
    if stream.codec_context.name in _TEXT_AS_VIDEO:
        raise SourceError(name, "not a video or an image")
    check_size(Size(stream.codec_context.width, stream.codec_context.height), name)
    return stream


def check_size(size: Size, name: str) -> None:
    if max(size) > MAX_FRAME_SIDE:
        raise SourceError(name, f"a frame of {size} is over the limit of {SIZE_LIMIT}")


class Decoder:
    def __init__(
        self, stream: av.VideoStream, name: str, *, live: bool = False, hardware: bool = False
    ) -> None:
        self.damaged = False
        self._name = name
        self._software = self.context = stream.codec_context
        # Streams are decoded side by side, so one thread each is cheapest; it also adds no delay and hides
        # damage the same way on every run. Only a large camera needs more to keep up.
        pixels = self.context.width * self.context.height
        self.context.thread_count = min(1 + pixels // _PIXELS_PER_THREAD, _MOST_THREADS) if live else 1
        self.context.thread_type = "AUTO"
        self.context.options = {"max_pixels": str((MAX_FRAME_SIDE + 64) ** 2)}
        self._on_trial: list[av.Packet] | None = None
        """The packets since the last key frame, until the hardware has given a picture."""
        if hardware:
            self._start_hardware()

    def decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        """None gives the pictures that are still held back."""
        if self._on_trial is not None:
            return self._try_hardware(packet, self._on_trial)
        try:
            pictures = self.context.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []
        self.damaged |= bool(packet and packet.is_corrupt) or any(picture.is_corrupt for picture in pictures)
        return pictures

    def pictures(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in packets:
            if packet.size:  # an empty one would end the stream
                yield from self.decode(packet)
        yield from self.decode(None)

    def _start_hardware(self) -> None:
        reasons = []
        for kind in filter(hwdevices_available().__contains__, _ACCELERATORS):
            try:
                context = self._hardware_context(kind)
            except av.FFmpegError as error:
                reasons.append(f"{kind}: {error.strerror}")
                continue
            if context.is_hwaccel:
                self.context, self._on_trial = context, []
                return
        self._fall_back("; ".join(reasons) or f"no hardware decoder for {self._software.name}")

    def _hardware_context(self, kind: str) -> VideoCodecContext:
        # On CUDA, one context serves all streams; one each would cost hundreds of megabytes and a time slice.
        options: dict[str, object] = {"primary_ctx": "1"} if kind == "cuda" else {}
        accelerator = HWAccel(kind, allow_software_fallback=False, options=options)
        context = av.CodecContext.create(self._software.codec, "r", accelerator)
        assert isinstance(context, VideoCodecContext)
        context.extradata = self._software.extradata
        context.width, context.height = self._software.width, self._software.height
        context.thread_count = 1
        return context

    def _try_hardware(self, packet: av.Packet | None, held: list[av.Packet]) -> list[av.VideoFrame]:
        """A GPU refuses a profile or a size only once it is given a key frame."""
        if packet and (held or packet.is_keyframe):
            held.append(packet)
        try:
            pictures = self.context.decode(packet)
        except av.FFmpegError as error:
            if not held:
                return []
            self._fall_back(f"the hardware refused the stream: {error.strerror}")
            return [
                picture for again in [*held, *([] if packet else [None])] for picture in self.decode(again)
            ]
        if pictures:
            self._on_trial = None
            log.info("%s: decoding in hardware", self._name)
        return pictures

    def _fall_back(self, reason: str) -> None:
        self.context, self._on_trial = self._software, None
        log.warning("%s: decoding in software instead (%s)", self._name, reason)
