"""Heads with random weights, and a way to run the refining operator on arrays."""

import numpy as np
import pyopencl as cl

from hogd.core.values import Size
from hogd.models.head import Head, Layer, Shape
from hogd.opencl.launch import download
from hogd.ops.box_list import BoxList
from hogd.ops.images import SLACK, Images
from hogd.ops.refine import Refine

UNTOUCHED = 77.0


def random_head(crop, convolutions, **fields):
    """`convolutions` lists outputs, kernel side, stride and padding. A dense layer gives the five results."""
    random = np.random.default_rng(0)
    shape, layers = Shape(1, crop.height, crop.width), []
    for outputs, side, stride, padding in [*convolutions, (5, None, 1, 0)]:
        size = (outputs, shape.channels, side or shape.height, side or shape.width)
        weights = random.normal(0, np.sqrt(2 / np.prod(size[1:])), size).astype(np.float32)
        layers.append(Layer(weights, random.normal(0, 0.1, outputs).astype(np.float32), stride, padding))
        shape = layers[-1].output_shape(shape)
    return Head(crop, tuple(layers), **fields)


def configure_refine(device, queue, head, images, windows, scores):
    """`windows` and `scores` hold an array for each image."""
    size, offset = Size.of(images[0]), 3
    frame_stride = size.width * size.height + 5
    memory = np.zeros(offset + len(images) * frame_stride + SLACK, np.uint8)
    candidates = BoxList(device, head.candidates, len(images))
    listed = np.zeros(candidates.size_in_bytes, np.uint8)
    rows = candidates.view(listed)
    rows.scores[:] = UNTOUCHED
    for frame, image in enumerate(images):
        memory[offset + frame * frame_stride :][: image.size] = image.ravel()
        count = rows.counts[frame] = len(windows[frame])
        rows.boxes[frame, :count], rows.scores[frame, :count] = windows[frame], scores[frame]
    cl.enqueue_copy(queue, candidates.buffer, listed)
    deltas = device.upload(np.full((len(images), head.candidates, 4), UNTOUCHED, np.float32))
    frames = Images(device.upload(memory), size, frame_stride, offset)
    return Refine(device, head, frames, candidates, deltas), candidates, deltas


def run_refine(device, head, images, windows, scores):
    """Scores (frames, capacity) and deltas (frames, capacity, 4)."""
    queue = device.queue()
    operator, candidates, deltas = configure_refine(device, queue, head, images, windows, scores)
    operator.enqueue(queue, len(images))
    rows = candidates.view(download(queue, candidates.buffer, candidates.size_in_bytes, np.uint8))
    return rows.scores, download(queue, deltas, (len(images), head.candidates, 4), np.float32)
