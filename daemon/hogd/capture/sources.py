"""Opens whatever a stream's `source` names."""

from __future__ import annotations

from pathlib import Path

from hogd.capture.faults import SourceError
from hogd.capture.opening import check_file
from hogd.capture.source import Source
from hogd.capture.stills import StillsSource, is_image
from hogd.capture.timeline import Timeline
from hogd.capture.video import VideoSource
from hogd.config.stream import StreamConfig

__all__ = ["Source", "SourceError", "open_source"]


def open_source(
    config: StreamConfig, timeline: Timeline | None = None, *, threads: int = 1, wary: bool = False
) -> Source:
    """Pass the same `timeline` again, and frame numbers and times carry on from the last source.

    More `threads` decode a video file sooner, at some cost in CPU time, and give the same frames.
    A `wary` source cannot get stuck (see `Source.check_not_stuck`), but takes the GIL far more often.
    """
    timeline = timeline or Timeline()
    if not config.is_url:
        path = Path(config.source)
        check_file(path)
        if path.is_dir() or is_image(path):
            return StillsSource(config, timeline)
    return VideoSource(config, timeline, threads, wary=wary)
