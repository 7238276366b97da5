"""Takes a recipe through reading, training, calibration and validation."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hogd.core.errors import InputError
from hogd.models.head import MAX_CANDIDATES
from hogd.models.hog import HogModel
from hogd.models.near import NearStage
from hogd.offline.evaluation.curve import Curve
from hogd.opencl.device import Device
from hogd.training.adaptation import adapt
from hogd.training.dataset import Source, read_backgrounds, read_crops, read_labelled, with_surroundings
from hogd.training.geometry import blank_model, typical_aspect
from hogd.training.linear import train_linear
from hogd.training.near.trainer import NearTrainer
from hogd.training.optimising import Schedule
from hogd.training.recipe import Recipe
from hogd.training.refining import train_head
from hogd.training.validation import calibrated, measure, report, with_threshold

log = logging.getLogger(__name__)

_NEAR_VOTE_OVERLAP = 0.48
"""The cells draw looser boxes than the head, so with a near stage fewer boxes vote."""
_NO_WINDOWS = 1e9
_PUPILS_SCALE_STEP = 1.2
"""On one camera's objects a head makes up for the coarser pyramid, which saves over a third of the cost."""


def train(
    recipe: Recipe, device: Device, taught: Sequence[tuple[Source, Source]] = ()
) -> tuple[HogModel, str]:
    """The model, and its validation report. `taught` is split already, for training and for holding out."""
    random = np.random.default_rng(recipe.seed)
    near_trainer = NearTrainer(recipe) if recipe.near_steps else None
    labelled, apart = ([*map(recipe.of_chosen_class, sets)] for sets in (recipe.labelled, recipe.validate))
    sources = [*map(read_labelled, labelled), *map(read_backgrounds, recipe.negatives)]
    sources += _read_crops(recipe, [*(part for part, _ in taught), *sources], random)
    parts = [*taught, *(_split(recipe, source) for source in sources)]
    training = [part for part, _ in parts]
    held_out = [part for _, part in parts if part.pictures]
    unseen = [*map(read_labelled, apart)]
    if recipe.adapts:
        return _adapt(recipe, training, held_out + unseen, device)
    model = _learn(recipe, training, device, random)
    near = near_trainer.train(training) if near_trainer else _kept_near_stage(recipe)
    model, reported = _calibrate(recipe, model, near, held_out, device)
    rows = [(str(each.path), measure(model, each, device, recipe.min_height)) for each in reported + unseen]
    return model, report(rows, model.min_score)


def _split(recipe: Recipe, source: Source) -> tuple[Source, Source]:
    """Backgrounds give up two shares: one sets the threshold, and the other tests it."""
    twice = source.kind == "backgrounds" and not recipe.adapts
    return source.split(min(recipe.holdout * (1 + twice), 0.5))


def _learn(
    recipe: Recipe, sources: Sequence[Source], device: Device, random: np.random.Generator
) -> HogModel:
    label, boxes = recipe.chosen_label, np.concatenate([source.boxes for source in sources])
    if not len(boxes):
        raise InputError(f"no {label} is inside a picture that is left to train on; check --holdout")
    pictures = sum(len(source.pictures) for source in sources)
    log.info("learning %r from %d objects in %d pictures", label, len(boxes), pictures)
    if recipe.start:
        model = replace(recipe.start, label=label, near=None)
    else:
        model = blank_model(boxes, label, recipe.descriptor or "opencv", recipe.window)
        if recipe.taught and recipe.steps:
            model = replace(model, scale_step=_PUPILS_SCALE_STEP)
        log.info("the window is %s, for objects %.0f px tall", model.descriptor.window, model.object_height)
        model = replace(train_linear(model, sources, recipe.rounds, device, random), calibration=(3.0, 0.0))
    if recipe.steps:
        model = train_head(model, sources, Schedule(recipe.steps, recipe.batch_size, recipe.seed), device)
        model = replace(model, calibration=(1.0, 0.0), min_score=0.5)
    head = model.head and replace(model.head, crowd_candidates=MAX_CANDIDATES)
    return replace(model, head=head, rough_scan=head is not None)


def _kept_near_stage(recipe: Recipe) -> NearStage | None:
    if not (recipe.start and recipe.start.near):
        return None
    if recipe.start.label == recipe.chosen_label:
        return recipe.start.near
    log.warning("leaving out the near stage, which finds %r; --near-steps retrains it", recipe.start.label)
    return None


def _calibrate(
    recipe: Recipe, model: HogModel, near: NearStage | None, held_out: Sequence[Source], device: Device
) -> tuple[HogModel, list[Source]]:
    """Joins the stages, each calibrated by itself. Also gives the pictures to report on."""

    def curves(model: HogModel, sources: Sequence[Source]) -> list[Curve]:
        return [measure(model, source, device, recipe.min_height) for source in sources]

    labelled, crops, backgrounds = (
        [source for source in held_out if source.kind == kind]
        for kind in ("labelled", "crops", "backgrounds")
    )
    # Crops may show more objects than the labelled one, so they serve only where nothing else can.
    objects = labelled if any(len(source.boxes) for source in labelled) else labelled + crops
    setting = [replace(source, pictures=source.pictures[::2]) for source in backgrounds]
    testing = [replace(source, pictures=source.pictures[1::2]) for source in backgrounds]
    if not recipe.keeps_scan:
        model = calibrated(model, curves(model, objects + setting))
    if near:
        model = replace(model, vote_overlap=_NEAR_VOTE_OVERLAP)
        alone = replace(model, head=None, window_threshold=_NO_WINDOWS, near=replace(near, distance=0))
        near = calibrated(near, curves(alone, objects + setting))
    model = replace(model, near=near)
    reported = objects + [each for each in testing if each.pictures]
    return with_threshold(model, curves(model, setting)), reported


def _adapt(
    recipe: Recipe, training: Sequence[Source], held_out: Sequence[Source], device: Device
) -> tuple[HogModel, str]:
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
    scenery = [each for source in backgrounds for each in _split(recipe, source)[0].pictures]
    # Upside down, the objects in labelled pictures will do for scenery too.
    scenery = scenery or [each._replace(image=each.image[::-1]) for each in others[0].pictures]
    crops = (read_crops(folder, recipe.crop_fill, aspect, recipe.chosen_label) for folder in recipe.crops)
    return [with_surroundings(source, scenery, random) for source in crops]
