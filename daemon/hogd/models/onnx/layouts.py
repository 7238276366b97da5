"""What each family of exports takes as input, and how its outputs are read."""

from __future__ import annotations

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hogd.core.values import Floats, Size
from hogd.models.onnx.session import Outputs

Triple = tuple[float, float, float]
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Preparation:
    """A channel's value is (pixel * white / 255 - mean) / std."""

    channels: Literal["rgb", "bgr"] = "rgb"
    white: float = 1.0
    mean: Triple = (0.0, 0.0, 0.0)
    std: Triple = (1.0, 1.0, 1.0)
    resize: Literal["letterbox", "corner", "stretch"] = "letterbox"


class Candidates(NamedTuple):
    """Each row has only its best class."""

    anchors: Floats
    """(N, 4) corners, in pixels of the input."""
    deltas: Floats
    """(N, 4), for the box transform. Zero where the network has decoded its boxes."""
    scores: Floats
    classes: NDArray[np.intp]


Reader = Callable[[Outputs, Size, int, float], Candidates]
"""Takes the outputs, the input's size, the number of classes and the lowest score that is wanted."""


@dataclass(frozen=True)
class Layout:
    preparation: Preparation
    min_score: float
    needs_suppression: bool


LAYOUTS = {
    "yolox": Layout(Preparation("bgr", 255, resize="corner"), 0.3, True),
    "yolox-decoded": Layout(Preparation("bgr", 255, resize="corner"), 0.3, True),
    "yolov5": Layout(Preparation(), 0.25, True),
    "yolov8": Layout(Preparation(), 0.25, True),
    "end-to-end": Layout(Preparation(), 0.25, False),
    "detr": Layout(Preparation(mean=IMAGENET_MEAN, std=IMAGENET_STD, resize="stretch"), 0.7, False),
    "rt-detr": Layout(Preparation(resize="stretch"), 0.5, False),
}


@functools.lru_cache(16)
def grid_cells(size: Size, count: int) -> Floats | None:
    """Corners of a square round each cell's top left, if a YOLO's three or four grids have `count` cells."""
    for strides in ((8, 16, 32), (8, 16, 32, 64)):
        grids = [(stride, -(-size.height // stride), -(-size.width // stride)) for stride in strides]
        if count == sum(rows * columns for _, rows, columns in grids):
            points = [(stride, np.indices(sides)[::-1].reshape(2, -1).T) for stride, *sides in grids]
            return np.vstack([np.hstack([xy - 0.5, xy + 0.5]) * stride for stride, xy in points], dtype="f")
    return None


def table_of(outputs: Outputs) -> NDArray[Any]:
    """The first with rows and columns. Others may be raw grids, or masks."""
    return np.asarray(next(array for array in outputs.values() if array.ndim == 3)[0], np.float32)


def logits_and_boxes(outputs: Outputs) -> tuple[Floats, Floats] | None:
    logits = outputs.get("logits", outputs.get("pred_logits"))
    boxes = outputs.get("pred_boxes", outputs.get("boxes"))
    if (logits is None or boxes is None) and len(outputs) == 2:
        logits, boxes = sorted(outputs.values(), key=lambda array: array.shape[-1:] == (4,))
        if logits.shape[-1:] == (4,):
            return None
    if logits is None or boxes is None or logits.ndim != 3 or boxes.shape != (*logits.shape[:2], 4):
        return None
    return np.asarray(logits[0], np.float32), np.asarray(boxes[0], np.float32)


def read_grid(outputs: Outputs, size: Size, classes: int, lowest: float) -> Candidates:
    """YOLOX: for each cell, four deltas, the objectness and the classes' probabilities."""
    table = table_of(outputs)
    cells = grid_cells(size, len(table))
    assert cells is not None
    rows, scores, best = _with_objectness(table, classes, lowest)
    return Candidates(cells[rows], table[rows, :4], scores, best)


def read_objectness(outputs: Outputs, size: Size, classes: int, lowest: float) -> Candidates:
    """YOLOv5: centre, size, the objectness and the classes' probabilities."""
    table = table_of(outputs)
    rows, scores, best = _with_objectness(table, classes, lowest)
    return _decoded(_corners(table[rows, :4]), scores, best)


def read_classes(
    outputs: Outputs, size: Size, classes: int, lowest: float, *, columns: bool, fractions: bool = False
) -> Candidates:
    """YOLOv8: centre, size and the classes' probabilities. Masks or key points may follow."""
    table = table_of(outputs).T if columns else table_of(outputs)
    rows, scores, best = _best(table[:, 4 : 4 + classes], lowest)
    return _decoded(_corners(table[rows, :4], size if fractions else None), scores, best)


def read_objects(
    outputs: Outputs, size: Size, classes: int, lowest: float, *, fractions: bool = False
) -> Candidates:
    """Corners, score and class. With `fractions`, a centre and size in 0..1 in place of the corners."""
    table = table_of(outputs)
    table = table[table[:, 4] >= lowest]
    return _decoded(_corners(table[:, :4], size) if fractions else table[:, :4], table[:, 4], table[:, 5])


def read_lists(outputs: Outputs, size: Size, classes: int, lowest: float) -> Candidates:
    """RT-DETR with its makers' last step: corners in pixels."""
    rows = outputs["scores"][0] >= lowest
    return _decoded(outputs["boxes"][0, rows], outputs["scores"][0, rows], outputs["labels"][0, rows])


def read_queries(outputs: Outputs, size: Size, classes: int, lowest: float, *, softmax: bool) -> Candidates:
    """Logits, and a centre and size in 0..1. Under DETR's softmax the last class is "no object"."""
    pair = logits_and_boxes(outputs)
    assert pair is not None
    logits, boxes = pair
    against = np.logaddexp.reduce(logits, axis=1, keepdims=True) if softmax else np.logaddexp(logits, 0)
    rows, scores, best = _best(np.exp(logits - against)[:, :classes], lowest)
    return _decoded(_corners(boxes[rows], size), scores, best)


_Rows = tuple[NDArray[np.intp], Floats, NDArray[np.intp]]


def _best(probabilities: Floats, lowest: float) -> _Rows:
    scores = probabilities.max(axis=1)
    rows = np.flatnonzero(scores >= lowest)
    return rows, scores[rows], probabilities[rows].argmax(axis=1)


def _with_objectness(table: Floats, classes: int, lowest: float) -> _Rows:
    likely = np.flatnonzero(table[:, 4] >= lowest)
    rows, scores, best = _best(table[likely, 5 : 5 + classes] * table[likely, 4:5], lowest)
    return likely[rows], scores, best


def _corners(boxes: Floats, scale: Size | None = None) -> Floats:
    corners = np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])
    return np.asarray(corners * [*scale, *scale] if scale else corners, np.float32)


def _decoded(corners: NDArray[Any], scores: NDArray[Any], classes: NDArray[Any]) -> Candidates:
    anchors = np.asarray(corners, np.float32)
    return Candidates(
        anchors, np.zeros_like(anchors), np.asarray(scores, np.float32), classes.astype(np.intp)
    )
