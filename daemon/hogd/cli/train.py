"""`hogd train`: a model from labels or crops, or one adapted to a camera."""

from __future__ import annotations

import logging
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from hogd.cli.options import PATH, device_option, min_height_option
from hogd.core.atomic_files import replaceable_target
from hogd.core.detector_options import BODY
from hogd.core.errors import HogdError, InputError
from hogd.core.values import Size

log = logging.getLogger(__name__)

_WINDOW_SIDES = range(16, 257, 8)


def _window(context: click.Context, option: click.Parameter, text: str | None) -> Size | None:
    if text is None:
        return None
    sides = re.fullmatch(r"\s*([0-9]{1,4})\s*[x\u00d7,]\s*([0-9]{1,4})\s*", text.lower())
    if not sides or not all(int(side) in _WINDOW_SIDES for side in sides.groups()):
        raise click.BadParameter(f"{text!r} is not WIDTHxHEIGHT in multiples of 8 from 16 to 256")
    return Size(int(sides[1]), int(sides[2]))


@click.command(context_settings={"show_default": True})
@click.argument("labels", nargs=-1, type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The model file to write.")
@click.option("--label", metavar="NAME", help="The class to learn.  [default: the only one]")
@click.option("--crops", type=PATH, multiple=True, help="A folder of images with one object in the middle.")
@click.option(
    "--crop-fill",
    type=click.FloatRange(0.1, 1),
    default=1.0,
    help="The share of a crop's height that its object takes.",
)
@click.option("--negatives", type=PATH, multiple=True, help="A video, image or folder that shows no object.")
@click.option(
    "--from", "start", metavar="MODEL", help="Keep this model's linear stage, and go on from its head."
)
@click.option(
    "--descriptor", type=click.Choice(["opencv", "cell"]), help="The kind of HOG.  [default: opencv]"
)
@click.option("--window", metavar="WxH", callback=_window, help="In pixels.  [default: to suit the labels]")
@click.option("--rounds", type=click.IntRange(0, 10), default=2, help="Of mining for the linear stage.")
@click.option(
    "--steps", type=click.IntRange(0), default=2000, help="Of training for the head; 0 for no head."
)
@click.option("--batch-size", type=click.IntRange(16, 16384), default=256, help="Windows in each step.")
@click.option(
    "--near-steps",
    type=click.IntRange(0),
    default=0,
    help="Of training for the near stage, which finds large objects in any pose; 0 for none.",
)
@click.option(
    "--near-batch-size", type=click.IntRange(2, 1024), default=16, help="Pictures in each such step."
)
@click.option(
    "--body",
    metavar="NAME",
    default=BODY,
    help="The weights that the near stage starts from: a hub repository, a file, or none.",
)
@click.option("--distil", metavar="NAME", help="A DINOv2 model whose features the near stage also learns.")
@click.option(
    "--holdout",
    type=click.FloatRange(0, 0.5),
    default=0.1,
    help="The share of each input that is kept back, to calibrate and validate.",
)
@click.option("--validate", type=PATH, multiple=True, help="More labels, only for the report.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Of all random choices.")
@min_height_option
@device_option
def command(
    labels: tuple[Path, ...],
    validate: tuple[Path, ...],
    output: Path,
    start: str | None,
    device: str | None,
    **options: Any,
) -> None:
    """Train a model, or adapt one to a camera.

    LABELS are COCO, MOTChallenge or YOLO files or folders, with their pictures beside them.

    \b
    hogd train labels.json --label helmet -o helmet.npz
    hogd train --crops signs/ --negatives streets/ --label sign -o sign.npz
    hogd train --from people --negatives empty-yard.mp4 -o yard.npz
    """
    from hogd.engine.self_test import first_working_device
    from hogd.models.files import load_model, save_model
    from hogd.offline.labels.reading import read_labels
    from hogd.training.recipe import Recipe

    if missing := [name for name in ("torch", "scipy") if find_spec(name) is None]:
        raise HogdError(f"training needs {missing[0]}: install hogd's extra, pip install 'hogd[train]'")
    _check_output(output)
    recipe = Recipe(
        labelled=tuple(map(read_labels, labels)),
        validate=tuple(map(read_labels, validate)),
        start=load_model(start) if start else None,
        **options,
    )
    from hogd.training.trainer import train

    model, report = train(recipe, first_working_device(device or "auto"))
    save_model(model, output)
    click.echo(report)
    log.info("wrote %s", output)


def _check_output(path: Path) -> None:
    """Now, rather than after hours of training."""
    from hogd.models.files import load_model

    folder = replaceable_target(path).parent
    if not os.access(folder, os.W_OK) or not folder.is_dir():
        raise InputError(f"cannot write {path}: the folder {folder} is missing or read-only")
    if path.is_file() and path.stat().st_size and path.suffix != ".npz":
        try:
            load_model(path)
        except InputError:
            raise InputError(f"{path} exists and is not a model file; choose another --output") from None
