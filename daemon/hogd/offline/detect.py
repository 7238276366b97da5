"""Analyses one source into a result file and, if asked, an annotated video."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from hogd.capture.newest import NewestFrames
from hogd.capture.source import Source
from hogd.capture.sources import open_source
from hogd.config.stream import StreamConfig
from hogd.core.atomic_files import replacing, same_file
from hogd.core.errors import HogdError, InputError
from hogd.core.messages import Numbering, result_envelopes
from hogd.core.text import escaped_lines
from hogd.core.values import Analysed
from hogd.engine.engine import Engine
from hogd.outputs.files.annotated_video import annotated_video
from hogd.outputs.files.results import CocoResults, MotRows, ResultFile, ResultFormat, printable
from hogd.pipeline.settings import detector_settings
from hogd.pipeline.stream_analysis import analyse


@dataclass
class Summary:
    """Of the work so far."""

    expected: int | None = None
    """How many frames the source says it has."""
    decoded: int = 0
    analysed: int = 0
    dropped: int = 0
    overflowed: int = 0
    detections: int = 0
    events: int = 0


def default_stream_name(config: StreamConfig) -> str:
    """For a source that no configuration names: the file's name without its suffix."""
    path = Path(config.source).absolute()
    return "camera" if config.is_url else printable(path.name if path.is_dir() else path.stem) or "images"


def analyse_source(
    name: str,
    config: StreamConfig,
    engine: Engine,
    output: Path | None,
    *,
    format: ResultFormat = "jsonl",
    annotate: Path | None = None,
    progress: Callable[[Summary], None] = lambda summary: None,
    opened: Callable[[Source], None] = lambda source: None,
    stop: threading.Event | None = None,
    decoder_threads: int = 1,
) -> Summary:
    """Writes the results to `output`, or to standard output if that is None.

    `opened` is called before any file is begun.
    Files appear only on success. A camera cannot be read twice, so what it gave is kept also when `stop` is
    set, or when it is lost; the loss is raised afterwards.
    """
    labels = list(detector_settings(config).reported_labels)
    camera = None
    with ExitStack() as stack:
        source = open_source(config, threads=decoder_threads, once=not config.frame_rate)
        if source.live:
            camera = NewestFrames(source, stop or threading.Event())
        stack.callback((camera or source).close)
        opened(source)
        refuse_overwriting(
            [output, annotate], [*source.images, Path(config.source), *map(Path, config.model)]
        )
        results = _result_file(format, stack.enter_context(_results(output)), labels, source)
        video = stack.enter_context(annotated_video(annotate, config, source.rate)) if annotate else None
        numbering = Numbering()
        summary = Summary(source.frame_count)
        timed = source.live or source.start_time is not None
        for analysed in analyse(camera or source.frames(), config, engine):
            frame, *events = map(numbering.stamp, result_envelopes(name, analysed, timed=timed))
            for envelope in (frame, *events):
                results.put(envelope)
            if video:
                video.add(analysed, frame.message, [event.message for event in events])
            _count(summary, analysed, camera.dropped if camera else 0)
            progress(summary)
        if camera and camera.error and not summary.analysed:
            raise camera.error
        results.close()
    if camera and camera.error:
        raise camera.error
    return summary


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    taken = [path for path in inputs if path.is_file()]
    for output in filter(None, outputs):
        if any(same_file(output, other) for other in taken):
            raise InputError(f"cannot write {output}: it is an input, or another output, of this command")
        taken.append(output)


def _result_file(
    format: ResultFormat, write: Callable[[bytes], None], labels: list[str], source: Source
) -> ResultFile:
    if format == "coco":
        return CocoResults(write, labels, source.images)
    return MotRows(write) if format == "mot" else ResultFile(write)


@contextmanager
def _results(output: Path | None) -> Iterator[Callable[[bytes], None]]:
    """Gives the function that writes them."""

    def write_to(file: BinaryIO, content: bytes) -> None:
        try:
            file.write(content)
            file.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise HogdError(f"cannot write {output or 'the results'}: {error.strerror}") from None

    if output is None:
        yield lambda content: write_to(sys.stdout.buffer, escaped_lines(content.decode()).encode())
        return
    with replacing(output) as partial:
        file = partial.open("ab")  # as the shell may have asked for /dev/stdout
        try:
            yield lambda content: write_to(file, content)
        finally:
            with suppress(OSError):  # closing would repeat a write whose failure is being reported
                file.close()


def _count(summary: Summary, analysed: Analysed, dropped: int) -> None:
    summary.decoded = analysed.frame.index + 1
    summary.analysed += 1
    summary.dropped = dropped
    summary.overflowed += analysed.detections.overflow
    summary.detections += len(analysed.detections)
    summary.events += len(analysed.events)
