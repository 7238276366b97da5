"""Turns a container's packets into pictures, past any damage."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator

import av
from av.container import InputContainer

from hogd.capture.faults import SourceError
from hogd.core.values import MAX_FRAME_SIDE, Size

SIZE_LIMIT = f"{MAX_FRAME_SIDE}x{MAX_FRAME_SIDE}"

_TEXT_AS_VIDEO = ("ansi", "bintext", "xbin", "idf")
_PIXELS_PER_THREAD = 2_500_000
_MOST_THREADS = 4
_MOST_REORDERED = 16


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


def camera_threads(stream: av.VideoStream) -> int:
    """Cameras are decoded side by side, so one thread each is cheapest and adds no delay, unless too slow."""
    context = stream.codec_context
    return min(1 + context.width * context.height // _PIXELS_PER_THREAD, _MOST_THREADS)


class Decoder:
    def __init__(self, stream: av.VideoStream, threads: int = 1) -> None:
        self.damaged = False
        self._context = context = stream.codec_context
        self.threads = context.thread_count = 1 if context.is_hwaccel else threads
        context.thread_type = "AUTO"
        context.options = {"max_pixels": str((MAX_FRAME_SIDE + 64) ** 2)}

    def pictures(self, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame]:
        for packet in packets:
            if packet.size:  # an empty one would end the stream
                self.damaged |= packet.is_corrupt
                yield from self._decode(packet)
        yield from self._decode(None)

    def until_damage(self, pictures: Iterable[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        """Looks ahead, since a picture may be predicted from a later one that turns out to be damaged."""
        held: deque[av.VideoFrame] = deque()
        for picture in pictures:
            if self.damaged:
                return
            held.append(picture)
            if len(held) > _MOST_REORDERED:
                yield held.popleft()
        if not self.damaged:
            yield from held

    def used_hardware_for(self, picture: av.VideoFrame) -> bool:
        """A GPU refuses a profile or a size silently. If it took them, the decoder's format is the GPU's."""
        return self._context.is_hwaccel and self._context.pix_fmt != picture.format.name

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            pictures = self._context.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []
        self.damaged |= any(picture.is_corrupt for picture in pictures)
        return pictures
