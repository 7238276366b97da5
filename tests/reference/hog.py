"""Both HOG descriptors, window scores and OpenCV's exact resize, in plain NumPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hogd.core.values import Size
from hogd.models.descriptors import OpenCvHog

ARCTANGENT_TERMS = np.float32(
    [-0.04432655554792128, 0.1555786518463281, -0.3258083974640975, 0.9997878412794807]
)


def opencv_blocks(image, descriptor, padding=(0, 0)):
    """[rows][columns][L] of a grey or BGR image, extended by `padding` (x, y) on every side."""
    gx, gy = _opencv_gradient(image, descriptor.gamma, padding)
    turn = 2 * np.pi if descriptor.signed else np.pi
    position = _polynomial_angle(gx, gy) * descriptor.bins / turn - 0.5
    votes = _votes(np.hypot(gx, gy), position, descriptor.bins)
    across, down = (
        _spatial_weights(block, cell, descriptor.effective_sigma)
        for block, cell in zip(descriptor.block, descriptor.cell, strict=True)
    )
    columns, rows = descriptor.blocks_in(Size.of(gx))
    if not rows or not columns:
        return np.zeros((rows, columns, descriptor.block_length), np.float32)
    strips = (
        sliding_window_view(votes, descriptor.block.height, axis=0)[:: descriptor.block_stride.height] @ down
    )
    cells = (
        sliding_window_view(strips, descriptor.block.width, axis=1)[:, :: descriptor.block_stride.width]
        @ across
    )
    return _normalised(cells.transpose(0, 1, 4, 3, 2).reshape(rows, columns, -1), "l2hys", descriptor.clip)


def cell_gradient(image, signed, border="replicate", constant=0):
    """Compute Library's whole-number magnitude and phase. An undefined border is taken as replicated."""
    extension = (
        {"mode": "constant", "constant_values": constant} if border == "constant" else {"mode": "edge"}
    )
    gx, gy = _differences(np.pad(image.astype(np.float64), 1, **extension))
    degrees = np.degrees(np.arctan2(gy, gx)).round(9)  # Rounding makes the multiples of 45 exact.
    if signed:
        phase = np.floor(degrees % 360 * 256 / 360 + 0.5) % 256
    else:
        phase = np.floor(np.where(degrees < 0, degrees + 180, degrees))
    return np.floor(np.hypot(gx, gy) + 0.5).astype(np.int16), phase.astype(np.uint8)


def cell_histograms(magnitude, phase, cell, bins, signed):
    """[rows][columns][bins]."""
    (width, height), rows, columns = cell, phase.shape[0] // cell[1], phase.shape[1] // cell[0]
    votes = _votes(magnitude, phase * (bins / (255 if signed else 180)) + 0.5, bins)
    return (
        votes[: rows * height, : columns * width].reshape(rows, height, columns, width, bins).sum(axis=(1, 3))
    )


def cell_blocks(image, descriptor, border="replicate", constant=0):
    """[rows][columns][L] of a grey image."""
    gradient = cell_gradient(image, descriptor.signed, border, constant)
    cells = cell_histograms(*gradient, descriptor.cell, descriptor.bins, descriptor.signed)
    columns, rows = descriptor.blocks_in(Size.of(image))
    if not rows or not columns:
        return np.zeros((rows, columns, descriptor.block_length), np.float32)
    step_x, step_y = np.floor_divide(descriptor.block_stride, descriptor.cell)
    blocks = sliding_window_view(cells, descriptor.cells_per_block[::-1], axis=(0, 1))[::step_y, ::step_x]
    return _normalised(
        np.moveaxis(blocks, 2, -1).reshape(rows, columns, -1), descriptor.norm, descriptor.clip
    )


def window_scores(blocks, descriptor, weights, bias):
    """[rows][columns]: the score of the window that starts at each block."""
    across, down = descriptor.blocks_per_window
    if isinstance(descriptor, OpenCvHog):
        weights = np.reshape(weights, (across, down, -1)).swapaxes(0, 1)
    weights = np.reshape(weights, (down, across, -1)).astype(np.float64)
    rows, columns = max(0, blocks.shape[0] - down + 1), max(0, blocks.shape[1] - across + 1)
    parts = (blocks[y : y + rows, x : x + columns] @ weights[y, x] for y, x in np.ndindex(down, across))
    return (bias + sum(parts)).astype(np.float32)


def resize_linear_exact(image, size):
    """cv2.resize with INTER_LINEAR_EXACT, to `size` (width, height)."""
    total = image.astype(np.int64)
    for axis, length in enumerate(size[::-1]):
        source = image.shape[axis]
        place = np.clip((np.arange(length) + 0.5) * (1 / (length / source)) - 0.5, 0, source - 1)
        first = place.astype(int)
        weight = np.rint(256 * (place - first)).astype(int).reshape(-1, *[1] * (image.ndim - axis - 1))
        second = np.minimum(first + 1, source - 1)
        total = total.take(first, axis) * (256 - weight) + total.take(second, axis) * weight
    return ((total + 32768) >> 16).astype(np.uint8)


def _differences(extended):
    return extended[1:-1, 2:] - extended[1:-1, :-2], extended[2:, 1:-1] - extended[:-2, 1:-1]


def _opencv_gradient(image, gamma, padding):
    values = np.atleast_3d(image).astype(np.float32)
    margins = [(padding[1] + 1,) * 2, (padding[0] + 1,) * 2, (0, 0)]
    gx, gy = _differences(np.pad(np.sqrt(values) if gamma else values, margins, mode="reflect"))
    strength = gx * gx + gy * gy
    channel = strength.argmax(axis=2, keepdims=True)
    tail = gx.shape[1] // 4 * 4  # OpenCV's scalar loop takes over here, and breaks ties the other way.
    channel[:, tail:] = gx.shape[2] - 1 - strength[:, tail:, ::-1].argmax(axis=2, keepdims=True)
    return np.take_along_axis(gx, channel, 2)[..., 0], np.take_along_axis(gy, channel, 2)[..., 0]


def _polynomial_angle(gx, gy):
    ratio = np.minimum(abs(gx), abs(gy)) / (np.maximum(abs(gx), abs(gy)) + 2.22e-16)
    angle = ratio * np.polyval(ARCTANGENT_TERMS, ratio * ratio).astype(np.float64)
    angle = np.where(abs(gy) > abs(gx), np.pi / 2 - angle, angle)
    angle = np.where(gx < 0, np.pi - angle, angle)
    return np.where(gy < 0, 2 * np.pi - angle, angle)


def _votes(magnitude, position, bins):
    """Shares each pixel's magnitude between the two bins round `position`."""
    lower = np.floor(position).astype(int)
    share = position - lower
    votes = np.zeros((*position.shape, bins))
    y, x = np.indices(position.shape, sparse=True)
    votes[y, x, lower % bins] += magnitude * (1 - share)
    votes[y, x, (lower + 1) % bins] += magnitude * share
    return votes


def _spatial_weights(block, cell, sigma):
    """[pixel][cell] along one axis of a block."""
    pixel = np.arange(block)[:, None]
    gaussian = np.exp(-((pixel - block / 2) ** 2) / (2 * sigma**2))
    return gaussian * np.maximum(0, 1 - abs((pixel + 0.5) / cell - 0.5 - np.arange(block // cell)))


def _normalised(blocks, norm, clip):
    total = (abs(blocks) if norm == "l1" else blocks**2).sum(axis=-1, keepdims=True)
    blocks = blocks / (np.sqrt(total) + 0.1 * blocks.shape[-1])
    if norm == "l2hys":
        blocks = np.minimum(blocks, clip)
        blocks /= np.linalg.norm(blocks, axis=-1, keepdims=True) + 0.001
    return blocks.astype(np.float32)
