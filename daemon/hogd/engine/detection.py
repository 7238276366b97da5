"""The second half of detection: from windows to objects, on the device, and from there to Detections."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from hogd.core.values import Detections, Floats
from hogd.engine.search import Search
from hogd.engine.settings import DetectorSettings
from hogd.engine.slot import Stages, Upload
from hogd.models.model import Model
from hogd.ops.box_list import BoxList, BoxRows
from hogd.ops.box_transform import BoxTransform
from hogd.ops.refine import Refine
from hogd.ops.suppression import Suppression

MAX_WINDOWS = 4096
MAX_OBJECTS = 1024

_SUBPIXEL = 1 / 1024
"""The box transform counts both end pixels of a side. In units this small, that makes no difference."""

_CROWDED = 4
"""A head always sees the best windows only. That counts as overflow when one in this many is an object."""


def configure_detection(upload: Upload, settings: DetectorSettings) -> Stages:
    """One output for each model."""
    search = Search(upload, settings)
    outputs = [_add_model(search, upload, settings, model) for model in settings.models]
    return Stages(search.operators, outputs)


def _add_model(search: Search, upload: Upload, settings: DetectorSettings, model: Model) -> BoxList:
    device = upload.device
    min_score = model.min_score if settings.min_score is None else settings.min_score
    if model.head:
        boxes = search.candidates(model, model.head.candidates, model.head.thinning)
        deltas = device.upload(np.zeros((upload.batch * boxes.capacity, 4), np.float32))
        search.operators.append(Refine(device, model.head, search.frames, boxes, deltas))
    else:
        boxes = search.best_windows(model, MAX_WINDOWS, _lowest_useful_score(model, min_score))
        deltas = device.upload(np.tile(_window_to_object(model), (upload.batch * boxes.capacity, 1)))

    by_overlap = settings.suppression == "overlap"
    objects = BoxList(device, min(boxes.capacity, MAX_OBJECTS if by_overlap else MAX_WINDOWS), upload.batch)
    search.operators += [
        BoxTransform(
            *(device, boxes.buffer, deltas, boxes.buffer, boxes.capacity),
            [side + _SUBPIXEL for side in search.frames.size],
            scale=_SUBPIXEL,
            apply_scale=True,
            correct_transform_coords=True,
        ),
        Suppression(
            *(device, boxes, objects),
            max_overlap=model.max_overlap if by_overlap else 1.0,
            max_covered=model.max_covered if by_overlap else 1.0,
            vote_overlap=model.vote_overlap if by_overlap else 1.0,
            min_distance=settings.min_distance if settings.suppression == "distance" else 0.0,
            calibration=model.calibration,
            min_score=min_score,
            report_full=True,
        ),
    ]
    return objects


def _window_to_object(model: Model) -> Floats:
    x, y, width, height = model.object_box
    return np.array(
        [x + width / 2 - 0.5, y + height / 2 - 0.5, math.log(width), math.log(height)], np.float32
    )


def _lowest_useful_score(model: Model, min_score: float) -> float:
    if model.vote_overlap < 1 or min_score <= 0:
        return -math.inf
    gain, offset = model.calibration
    return (math.log(min_score / (1.0001 - min_score)) - offset) / gain - 1e-3


def _lost_objects(model: Model, scores: Floats) -> bool:
    """By the model's own threshold, as a lower one makes an empty scene look crowded."""
    return not model.head or int(np.sum(scores >= model.min_score)) * _CROWDED >= model.head.candidates


def read_detections(
    models: Sequence[Model], outputs: Sequence[BoxRows], frame: int, gated: bool
) -> Detections:
    parts, overflow = [], False
    labels: tuple[str, ...] = ()
    for model, rows in zip(models, outputs, strict=True):
        count = int(rows.counts[frame])
        parts.append((rows.boxes[frame, :count], rows.scores[frame, :count]))
        labels += (model.label,) * count
        if rows.overflowed[frame] and _lost_objects(model, rows.scores[frame, :count]):
            overflow = True
    boxes, scores = map(np.concatenate, zip(*parts, strict=True))
    boxes[:, 2:] -= boxes[:, :2]
    found = Detections(boxes, scores, labels, None, overflow, gated)
    return found if len(models) == 1 else found.take(np.argsort(-scores, kind="stable"))
