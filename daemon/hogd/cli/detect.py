"""`hogd detect`: one source through the daemon's pipeline, into a file."""

from __future__ import annotations

import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hogd.cli.options import detector_options

if TYPE_CHECKING:
    from hogd.config.stream import StreamConfig
    from hogd.recording.analysis import Summary
    from hogd.recording.results import ResultFormat

log = logging.getLogger(__name__)

_MOST_DECODER_THREADS = 8
_FILE = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("source", required=False)
@click.option("-o", "--output", type=_FILE, metavar="FILE", help="Write here, not to standard output.")
@click.option(
    "--format",
    "result_format",
    type=click.Choice(["jsonl", "mot", "coco"], case_sensitive=False),
    default="jsonl",
    show_default=True,
    help="A message a line, MOTChallenge rows, or COCO results.",
)
@click.option("--annotate", type=_FILE, metavar="OUT.mp4", help="Also write a video with the results drawn.")
@detector_options
@click.option("--track", is_flag=True, default=None, help="Give each object an id that it keeps.")
@click.option("--frame-rate", type=float, metavar="FPS", help="Of images, or a video with no timestamps.")
@click.option("--config", type=_FILE, metavar="CONFIG", help="Use a stream's settings, and add its events.")
@click.option("--stream", metavar="NAME", help="Which stream of CONFIG; without one, the name in messages.")
def command(
    source: str | None,
    output: Path | None,
    result_format: ResultFormat,
    annotate: Path | None,
    config: Path | None,
    stream: str | None,
    device: str | None,
    **settings: Any,
) -> None:
    """Analyse SOURCE: a video, an image, a folder of images, a URL or a camera device.

    With --config, SOURCE replaces the stream's own source and may be left out, and the other options
    override the stream's settings. A camera is read until Ctrl-C.
    """
    if not source and config is None:
        raise click.UsageError("Missing argument 'SOURCE'.")
    from hogd.config.loading import load_stream, make_stream
    from hogd.engine.engine import Engine
    from hogd.engine.self_test import first_working_device
    from hogd.recording.analysis import analyse_source, default_stream_name, refuse_overwriting

    if config is None:
        base = make_stream(source=source, track=False, health=False)
        stream = stream or default_stream_name(base)
    else:
        refuse_overwriting([output, annotate], [config])
        stream, base, configured_device = load_stream(config, stream, source)
        device = device or configured_device
    chosen = make_stream(base, **settings)
    engine = Engine(first_working_device(device or "auto"))
    output = None if output == Path("-") else output
    started = time.monotonic()
    with (
        _progress(among_results=output is None and sys.stdout.isatty()) as progress,
        _stop_on_signals(chosen) as stop,
    ):
        summary = analyse_source(
            stream,
            chosen,
            engine,
            output,
            format=result_format,
            annotate=annotate,
            progress=progress,
            stop=stop,
            decoder_threads=min(max((os.cpu_count() or 1) // 2, 1), _MOST_DECODER_THREADS),
        )
    _report(summary, time.monotonic() - started)


@contextmanager
def _stop_on_signals(config: StreamConfig) -> Iterator[threading.Event]:
    """For a camera the first signal is the normal end. Otherwise it aborts, and leaves no partial file."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        if stop.is_set() or not config.live:
            raise SystemExit(128 + number)
        stop.set()

    before = {number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _progress(*, among_results: bool) -> Iterator[Callable[[Summary], None]]:
    """A bar on a terminal. Into a log, it is only written now and then."""
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    pause = 0.2 if sys.stderr.isatty() else 10
    bar = tqdm(unit=" frames", leave=False, delay=pause, mininterval=pause, disable=among_results)

    def show(summary: Summary) -> None:
        bar.total = summary.expected and max(summary.expected, summary.decoded)
        bar.update(summary.decoded - bar.n)

    with bar, logging_redirect_tqdm() if sys.stderr.isatty() else nullcontext():
        yield show


def _report(summary: Summary, seconds: float) -> None:
    parts = [f"{summary.analysed} frames in {seconds:.1f} s", f"{summary.detections} detections"]
    parts += [f"{summary.events} events"] if summary.events else []
    parts += [f"{summary.dropped} frames dropped to keep up with the camera"] if summary.dropped else []
    click.echo(", ".join(parts), err=True)
    if summary.overflowed:
        log.warning(
            "%d frames had more hits than fit, and kept their best; raise --min-score", summary.overflowed
        )
