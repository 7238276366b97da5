"""Opens whatever a stream's `source` names."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import urlsplit

from hogd.capture.faults import SourceError
from hogd.capture.opening import check_file
from hogd.capture.source import Source
from hogd.capture.stills import StillsSource, is_image
from hogd.capture.timeline import Timeline
from hogd.capture.tls import verifies, warn_if_unverified
from hogd.capture.video import VideoSource
from hogd.config.stream import StreamConfig
from hogd.core.video_names import is_video

__all__ = ["Source", "SourceError", "open_source"]


def open_source(
    config: StreamConfig,
    timeline: Timeline | None = None,
    *,
    threads: int = 1,
    wary: bool = False,
    once: bool = False,
) -> Source:
    """Pass the same `timeline` again, and frame numbers and times carry on from the last source.

    More `threads` decode a video file sooner, at some cost in CPU time, and give the same frames.
    A `wary` source cannot get stuck (see `Source.check_not_stuck`), but takes the GIL far more often.
    With `once`, a URL that gives a single picture is not polled.
    """
    timeline = timeline or Timeline()
    warn_if_unverified(config)
    if config.is_url and config.source.startswith("http") and not _is_plain_video(config):
        from hogd.capture.http.recognising import open_http  # aiohttp is slow to import

        return open_http(config, timeline, wary=wary, once=once)
    if not config.is_url:
        path = Path(config.source)
        check_file(path)
        if path.is_dir() or is_image(path):
            return StillsSource(config, timeline)
    return VideoSource(config, timeline, threads, wary=wary)


def _is_plain_video(config: StreamConfig) -> bool:
    """FFmpeg's own HTTP client serves here, and needs no GIL."""
    url = urlsplit(config.source)
    named_like_video = is_video(Path(url.path)) and not url.path.lower().endswith((".mjpg", ".mjpeg"))
    return named_like_video and url.scheme == "http" and not (config.username or verifies(config))
