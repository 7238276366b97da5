"""Asks an HTTP URL, and tells from the answer what is behind it."""

from __future__ import annotations

import time
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import urlsplit

from hogd.capture.faults import HungUp, SourceError, no_answer
from hogd.capture.http.client import Answer, Client, NotHttp
from hogd.capture.http.feed import Feed
from hogd.capture.http.hls import PLAYLIST_START, HlsFeed
from hogd.capture.http.jpegs import JPEG_START, LARGEST_PICTURE, JpegFeed, JpegSplitter
from hogd.capture.http.snapshots import SnapshotSource
from hogd.capture.source import Source
from hogd.capture.timeline import Timeline
from hogd.capture.tls import verifies
from hogd.capture.video import VideoSource
from hogd.config.stream import StreamConfig

_OTHER_PICTURES = (b"\x89PNG", b"BM")
_OTHER_PICTURE_TYPES = ("image/png", "image/bmp", "image/webp", "image/tiff")
_SECOND_PICTURE = 1.0
"""Seconds within which a bare JPEG of no stated length must be followed by another, to be a stream."""


def open_http(config: StreamConfig, timeline: Timeline, *, wary: bool, once: bool) -> Source:
    """The answer that is looked at is also the one that is played, as some cameras serve only one."""
    with ExitStack() as on_failure:
        client = Client(config)
        on_failure.callback(client.close)
        try:
            answer = client.get(config.source, 0)
            feed = _feed(config, client, answer)
            if feed is None:
                source: Source = SnapshotSource(config, timeline, client, answer, once=once)
            else:
                source = VideoSource(config, timeline, 1, wary=wary, feed=feed)
            on_failure.pop_all()
            return source
        except TimeoutError:
            timed_out = True
        except NotHttp:
            if verifies(config):
                raise
            timed_out = False
    if timed_out:
        raise SourceError(config.shown_source, no_answer(config.open_timeout))
    return VideoSource(config, timeline, 1, wary=wary)  # FFmpeg's client takes almost anything for a head.


def _feed(config: StreamConfig, client: Client, answer: Answer) -> Feed | None:
    """None for a single picture."""
    start = answer.start()
    if start.startswith(PLAYLIST_START):
        return HlsFeed(client, answer)
    if answer.content_type.startswith("multipart/") or start.lower().startswith((b"--", b"content-")):
        return JpegFeed(client, answer)
    if start.startswith(JPEG_START):
        if answer.length and Path(urlsplit(config.source).path).suffix.lower() in (".mjpeg", ".mjpg"):
            return Feed(client, answer)
        return JpegFeed(client, answer) if _has_second_picture(client, answer) else None
    if start.startswith(_OTHER_PICTURES) or answer.content_type in _OTHER_PICTURE_TYPES:
        return None
    return Feed(client, answer)


def _has_second_picture(client: Client, answer: Answer) -> bool:
    if answer.length and answer.content_type.startswith("image/"):
        return False  # What follows the first is a preview or a depth map.
    splitter, seen, pictures, deadline = JpegSplitter(client.name), bytearray(), 0, client.deadline
    with suppress(TimeoutError, HungUp):
        while pictures < 2 and len(seen) < 2 * LARGEST_PICTURE and (content := answer.read()):
            seen += content
            if found := len(splitter.add(content)):
                pictures += found
                if answer.content_type.startswith("image/"):
                    client.deadline = min(deadline, time.monotonic() + _SECOND_PICTURE)
    answer.unread(bytes(seen))
    client.deadline = deadline
    return pictures >= 2
