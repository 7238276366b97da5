"""Puts boxes through an operator from one BoxList to another."""

import numpy as np

from hogd.opencl.launch import download
from hogd.ops.box_list import BoxList


def filled_list(device, frames, capacity=None, overflowed=False):
    """A list of `frames`, each a pair of boxes and scores. Spare rows hold a box that would show."""
    boxes = BoxList(device, capacity or max(len(scores) for _, scores in frames) + 3, len(frames))
    memory = np.zeros(boxes.size_in_bytes, np.uint8)
    rows = boxes.view(memory)
    rows.boxes[:], rows.scores[:], rows.overflowed[:] = (0, 0, 500, 500), 99, overflowed
    for frame, (corners, scores) in enumerate(frames):
        rows.counts[frame] = len(scores)
        rows.boxes[frame, : len(scores)] = np.reshape(corners, (-1, 4))
        rows.scores[frame, : len(scores)] = scores
    boxes.buffer = device.upload(memory)
    return boxes


def results_of(device, operator, target):
    """Boxes, scores and the overflow flag of each frame."""
    queue = device.queue()
    operator.enqueue(queue, target.batch)
    rows = target.view(download(queue, target.buffer, target.size_in_bytes, np.uint8))
    return [
        (rows.boxes[frame, :count], rows.scores[frame, :count], bool(rows.overflowed[frame]))
        for frame, count in enumerate(rows.counts)
    ]


def crowd(seed, count, objects=12, scatter=8):
    """Whole-number boxes scattered round a few objects, with many tied scores."""
    random = np.random.default_rng(seed)
    places = np.hstack([random.integers(-40, 400, (objects, 2)), random.integers(10, 160, (objects, 2))])
    boxes = places[random.integers(objects, size=count)] + random.integers(-scatter, scatter + 1, (count, 4))
    boxes[:, 2:] += boxes[:, :2]
    return boxes.astype(np.float32), (random.integers(-60, 60, count) / 20).astype(np.float32)
