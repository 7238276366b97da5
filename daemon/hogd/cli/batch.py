"""`hogd batch`: an archive of recordings, on this machine or on a Ray cluster."""

from __future__ import annotations

import signal
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hogd.cli.options import detector_options
from hogd.errors import HogdError, InputError

if TYPE_CHECKING:
    from hogd.batch.archive import Archive, Result
    from hogd.recording.results import ResultFormat

_PATH = click.Path(path_type=Path, readable=False)


@click.command()
@click.argument("inputs", nargs=-1, required=True)
@click.option("-o", "--output", required=True, type=_PATH, metavar="DIR", help="The folder for the results.")
@click.option(
    "--format",
    "result_format",
    type=click.Choice(["jsonl", "mot", "coco"], case_sensitive=False),
    default="jsonl",
    show_default=True,
    help="As for `hogd detect`.",
)
@detector_options
@click.option("--track", is_flag=True, default=None, help="Give each object an id that it keeps.")
@click.option("--frame-rate", type=float, metavar="FPS", help="Of images, or a video with no timestamps.")
@click.option("--config", type=_PATH, metavar="CONFIG", help="Use a stream's settings, and add its events.")
@click.option("--stream", metavar="NAME", help="Which stream of CONFIG; without one, the name in messages.")
@click.option(
    "--address", metavar="HOST:PORT", help="A Ray cluster's head, or auto.  [default: this machine]"
)
@click.option(
    "--workers", type=click.IntRange(1), metavar="N", help="Recordings at once.  [default: one a core]"
)
def command(
    inputs: tuple[str, ...],
    output: Path,
    result_format: ResultFormat,
    config: Path | None,
    stream: str | None,
    device: str | None,
    address: str | None,
    workers: int | None,
    **options: Any,
) -> int:
    """Analyse INPUTS, which are recordings or folders of them, into one result file each.

    Each file is what `hogd detect` would write. Run the command again, and it does only what is missing or
    has changed.
    """
    from hogd.batch.archive import Archive, Settings
    from hogd.batch.ledger import Ledger
    from hogd.batch.recordings import find_recordings
    from hogd.config.loading import load_stream, make_stream

    recordings, problems = find_recordings(inputs)
    if config is None:
        base = make_stream(source=inputs[0], track=False, health=False)
    else:
        stream, base, configured_device = load_stream(config, stream, inputs[0])
        device = device or configured_device
    chosen = make_stream(base, **options)
    chosen.detector_settings()  # a bad model is one error, not one for each recording
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with Ledger(output) as ledger:
        archive = Archive(recordings, Settings(chosen, stream, result_format, device or "auto"), ledger)
        results = _analyse(archive, address, workers)
    errors = [
        *map(InputError, problems),
        *(_named(each) for each in archive.unreadable + results if each.error),
    ]
    for error in errors:
        click.echo(f"hogd: {error}", err=True)
    fresh = [result for result in results if result.path]
    summary = f"{len(fresh)} analysed ({sum(result.frames for result in fresh)} frames)"
    click.echo(f"{summary}, {len(archive.done)} already done, {len(errors)} failed", err=True)
    if not errors:
        return 0
    return 2 if all(isinstance(error, InputError) for error in errors) else 1


def _analyse(archive: Archive, address: str | None, workers: int | None) -> list[Result]:
    """Prints the path of each new result, under a progress bar."""
    from tqdm import tqdm

    results, stdout = [], sys.stdout
    before, total = len(archive.done), len(archive.done) + len(archive.pending)
    bar = tqdm(total=total, initial=before, unit=" recordings", leave=False, disable=not sys.stderr.isatty())
    # Ray prints its news of lost nodes to standard output.
    with bar, redirect_stdout(sys.stderr), closing(archive.analyse(address, workers)) as analysed:
        for result in analysed:
            results.append(result)
            if result.path:
                with bar.external_write_mode():
                    click.echo(bytes(result.path), stdout)
            bar.update()
            if bar.disable:
                click.echo(f"{before + len(results)} of {total} recordings", err=True)
    return results


def _named(result: Result) -> HogdError:
    assert result.error is not None
    cause, path = str(result.error), str(result.recording.path)
    return result.error if path in cause else type(result.error)(f"{path}: {cause}")
