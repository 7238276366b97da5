"""Analyses one source into a result file and, if asked, an annotated video. Or several into one file."""

from __future__ import annotations

import heapq
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from hogd.capture.newest import NewestFrames
from hogd.capture.source import Source
from hogd.capture.sources import open_source
from hogd.config.daemon import Config
from hogd.config.stream import StreamConfig
from hogd.core.atomic_files import replacing, same_file
from hogd.core.errors import HogdError, InputError
from hogd.core.text import escaped_lines
from hogd.core.values import Analysed
from hogd.engine.engine import Engine
from hogd.offline.replay import Replay
from hogd.opencl.device import Device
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
    labels: Counter[str] = field(default_factory=Counter)
    """How many detections there are of each class."""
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
    rules: Config | None = None,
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
        replay = Replay(rules or Config.model_construct(streams={name: config}), live=source.live)
        summary = Summary(source.frame_count)
        for analysed in analyse(camera or source.frames(), config, engine):
            envelopes = replay.messages_of(name, analysed)
            for envelope in envelopes:
                results.put(envelope)
            if video:
                events = [event.message for event in envelopes if event.kind == "events"]
                video.add(analysed, envelopes[0].message, events)
            _count(summary, analysed, camera.dropped if camera else 0)
            progress(summary)
        if camera and camera.error and not summary.analysed:
            raise camera.error
        results.close()
    if camera and camera.error:
        raise camera.error
    return summary


def analyse_together(
    config: Config,
    device: Device,
    output: Path | None,
    progress: Callable[[Summary], None],
    opened: Callable[[Source], None],
) -> Summary:
    """All its streams, which are recordings, as JSON Lines in the order of their time."""
    with ExitStack() as stack:
        sources = {
            name: stack.enter_context(open_source(stream, once=not stream.frame_rate))
            for name, stream in config.streams.items()
        }
        for name, stream in config.streams.items():
            refuse_overwriting(
                [output], [*sources[name].images, Path(stream.source), *map(Path, stream.model)]
            )
        opened(next(iter(sources.values())))
        results, replay = ResultFile(stack.enter_context(_results(output))), Replay(config)
        summary = Summary(sum(source.frame_count or 0 for source in sources.values()) or None)
        decoded: dict[str, int] = {}
        each = (_in_time(name, sources[name], config.streams[name], Engine(device)) for name in sources)
        for _, name, analysed in heapq.merge(*each, key=lambda result: result[0]):
            for envelope in replay.messages_of(name, analysed) if analysed else replay.end(name):
                results.put(envelope)
            if analysed:
                _count(summary, analysed, 0)
                decoded[name] = summary.decoded
                summary.decoded = sum(decoded.values())
                progress(summary)
    return summary


def _in_time(
    name: str, source: Source, config: StreamConfig, engine: Engine
) -> Iterator[tuple[float, str, Analysed | None]]:
    """None marks the end."""
    time = 0.0
    for analysed in analyse(source.frames(), config, engine):
        yield (time := analysed.frame.time if config.start_time else analysed.frame.pts), name, analysed
    yield time, name, None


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
    summary.labels.update(analysed.detections.labels)
    summary.events += len(analysed.events)
