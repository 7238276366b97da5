"""`hogd run`."""

from __future__ import annotations

from pathlib import Path

import click

from hogd.service.lifecycle import run_process


@click.command("run")
@click.argument("config", type=click.Path(readable=False, path_type=Path))
def command(config: Path) -> None:
    """Run the daemon as CONFIG says, until SIGTERM or until every source has ended.

    SIGHUP applies a changed CONFIG.
    """
    run_process(config)
