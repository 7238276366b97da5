"""Options that several commands share. Each is None, or () for `--model`, when it is not given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

model_option = click.option(
    "--model",
    multiple=True,
    metavar="MODEL",
    help="A bundled model's name or a model file; repeat it for several.  [default: people]",
)
device_option = click.option(
    "--device", metavar="DEVICE", help="auto, cpu, gpu, or part of a device's name.  [default: auto]"
)
min_height_option = click.option(
    "--min-height",
    type=float,
    metavar="PX",
    help="The smallest object to look for.  [default: the model's own size]",
)
max_height_option = click.option(
    "--max-height", type=float, metavar="PX", help="The largest object to look for."
)
min_score_option = click.option(
    "--min-score",
    type=float,
    metavar="S",
    help="The lowest score to report, 0 to 1.  [default: the model's own]",
)


def detector_options(command: Command) -> Command:
    """Adds the parameters `model`, `device`, `min_height`, `max_height` and `min_score`."""
    for option in (min_score_option, max_height_option, min_height_option, device_option, model_option):
        command = option(command)
    return command
