"""HOG as a kind of detector: from the search's windows to objects, on the device."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hogd.core.values import Detections, Floats, Size
from hogd.engine.hog.scales import hog_models, scales_for
from hogd.engine.hog.search import Search
from hogd.engine.kind import DetectorKind, Scan, joined
from hogd.engine.settings import DetectorSettings
from hogd.engine.slot import Upload
from hogd.models.files import load_model
from hogd.models.hog import HogModel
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


class HogKind(DetectorKind):
    model_type = HogModel
    suffix = ".npz"

    def load(self, path: Path, options: object) -> HogModel:
        return load_model(path)

    def configure(self, upload: Upload, settings: DetectorSettings) -> Scan:
        return HogScan(upload, settings)

    def describe(self, model: HogModel, settings: DetectorSettings) -> list[str]:
        smallest = settings.min_height or min(model.object_height, settings.max_height or math.inf)
        tallest = f" to {settings.max_height:g}" if settings.max_height else ""
        return [f"from {smallest:.0f}{tallest} px tall"]

    def cost(self, settings: DetectorSettings, size: Size) -> float:
        """Enlarging for a low `min_height` multiplies the pixels."""
        heights = [model.object_height for model in hog_models(settings)]
        return size.width * size.height * sum((own / (settings.min_height or own)) ** 2 for own in heights)

    def frame_pixels(self, settings: DetectorSettings, size: Size) -> int:
        scales = {scale for scales in scales_for(settings, size).values() for scale in scales}
        return max(sum(scale.size.width * scale.size.height for scale in scales), size.width * size.height)


class HogScan(Scan):
    """One output for each model."""

    def __init__(self, upload: Upload, settings: DetectorSettings) -> None:
        self._models = hog_models(settings)
        search = Search(upload, settings)
        self.outputs = [_add_model(search, upload, settings, model) for model in self._models]
        self.operators = search.operators

    def finish(self, outputs: Sequence[BoxRows], count: int) -> list[Detections]:
        pairs = list(zip(self._models, outputs, strict=True))
        return [joined([_read(model, rows, frame) for model, rows in pairs]) for frame in range(count)]


def _add_model(search: Search, upload: Upload, settings: DetectorSettings, model: HogModel) -> BoxList:
    device = upload.device
    min_score = settings.threshold(model)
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
            device,
            boxes.buffer,
            deltas,
            boxes.buffer,
            boxes.capacity,
            [side + _SUBPIXEL for side in search.frames.size],
            scale=_SUBPIXEL,
            apply_scale=True,
            correct_transform_coords=True,
        ),
        Suppression(
            device,
            boxes,
            objects,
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


def _window_to_object(model: HogModel) -> Floats:
    x, y, width, height = model.object_box
    return np.array(
        [x + width / 2 - 0.5, y + height / 2 - 0.5, math.log(width), math.log(height)], np.float32
    )


def _lowest_useful_score(model: HogModel, min_score: float) -> float:
    if model.vote_overlap < 1 or min_score <= 0:
        return -math.inf
    gain, offset = model.calibration
    return (math.log(min_score / (1.0001 - min_score)) - offset) / gain - 1e-3


def _lost_objects(model: HogModel, scores: Floats) -> bool:
    """By the model's own threshold, as a lower one makes an empty scene look crowded."""
    return not model.head or int(np.sum(scores >= model.min_score)) * _CROWDED >= model.head.candidates


def _read(model: HogModel, rows: BoxRows, frame: int) -> Detections:
    count = int(rows.counts[frame])
    boxes, scores = rows.boxes[frame, :count].copy(), rows.scores[frame, :count].copy()
    boxes[:, 2:] -= boxes[:, :2]
    overflow = bool(rows.overflowed[frame]) and _lost_objects(model, scores)
    return Detections(boxes, scores, model.labels * count, None, overflow)
