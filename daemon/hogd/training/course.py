"""Takes a recipe through reading, training, calibration and validation."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hogd.errors import InputError
from hogd.models.model import Model
from hogd.ops.device import Device
from hogd.training.adaptation import adapt
from hogd.training.geometry import blank_model, typical_aspect
from hogd.training.linear import train_linear
from hogd.training.material import Source, read_backgrounds, read_crops, read_labelled, with_surroundings
from hogd.training.recipe import Recipe
from hogd.training.refining import Schedule, train_head
from hogd.training.validation import calibrated, measure, report

log = logging.getLogger(__name__)


def train(recipe: Recipe, device: Device) -> tuple[Model, str]:
    """The model, and its validation report."""
    label, random = recipe.chosen_label, np.random.default_rng(recipe.seed)
    labelled, apart = ([*map(recipe.of_chosen_class, sets)] for sets in (recipe.labelled, recipe.validate))
    sources = [*map(read_labelled, labelled), *map(read_backgrounds, recipe.negatives)]
    sources += _read_crops(recipe, sources, random)
    parts = [source.split(recipe.holdout) for source in sources]
    training = [part for part, _ in parts]
    held_out = [part for _, part in parts if part.pictures]
    unseen = [*map(read_labelled, apart)]
    if recipe.adapts:
        return _adapt(recipe, training, held_out + unseen, device)

    boxes = np.concatenate([source.boxes for source in training])
    if not len(boxes):
        raise InputError(f"every {label} is in the pictures that are held out; lower --holdout")
    log.info("learning %r from %d objects in %d pictures", label, len(boxes), _count(training))
    if recipe.start:
        model = replace(recipe.start, label=label)
    else:
        model = blank_model(boxes, label, recipe.descriptor or "opencv", recipe.window)
        log.info(
            "the window is %s, for objects %.0f pixels tall", model.descriptor.window, model.object_height
        )
        model = train_linear(model, training, recipe.rounds, device, random)
    if recipe.steps:
        model = train_head(model, training, Schedule(recipe.steps, recipe.batch_size, recipe.seed), device)
        model = replace(model, calibration=(1.0, 0.0), min_score=0.5)
    elif not recipe.start:
        model = replace(model, calibration=(3.0, 0.0))
    # Crops show more objects than the one that is labelled, so they calibrate only where nothing else can.
    if any(source.kind == "labelled" and len(source.boxes) for source in held_out):
        held_out = [source for source in held_out if source.kind != "crops"]
    model = calibrated(model, [measure(model, source, device, recipe.min_height) for source in held_out])
    rows = [(str(each.path), measure(model, each, device, recipe.min_height)) for each in held_out + unseen]
    return model, report(rows, model.min_score)


def _adapt(
    recipe: Recipe, training: Sequence[Source], held_out: Sequence[Source], device: Device
) -> tuple[Model, str]:
    assert recipe.start is not None
    model = adapt(recipe.start, training, recipe.min_height, recipe.seed, device)
    rows = [
        (f"{source.path}, {when}", measure(each, source, device, recipe.min_height))
        for source in held_out
        for when, each in (("before", recipe.start), ("after", model))
    ]
    return replace(model, label=recipe.chosen_label), report(rows, model.min_score)


def _read_crops(recipe: Recipe, others: Sequence[Source], random: np.random.Generator) -> list[Source]:
    if not recipe.crops:
        return []
    boxes = np.concatenate([source.boxes for source in others])
    aspect = typical_aspect(boxes) if len(boxes) else None
    if aspect is None and recipe.start:
        aspect = (
            recipe.start.object_box[2] * recipe.start.descriptor.window.width / recipe.start.object_height
        )
    backgrounds = [source for source in others if source.kind == "backgrounds"]
    scenery = [each for source in backgrounds for each in source.split(recipe.holdout)[0].pictures]
    # Upside down, the objects in labelled pictures will do for scenery too.
    scenery = scenery or [each._replace(image=each.image[::-1]) for each in others[0].pictures]
    crops = (read_crops(folder, recipe.crop_fill, aspect, recipe.chosen_label) for folder in recipe.crops)
    return [with_surroundings(source, scenery, random) for source in crops]


def _count(sources: Sequence[Source]) -> int:
    return sum(len(source.pictures) for source in sources)
