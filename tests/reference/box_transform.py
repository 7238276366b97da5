"""The box transform in plain NumPy, in double precision."""

import math

import numpy as np

CLIP = math.log(1000 / 16)


def transform_boxes(
    boxes,
    deltas,
    image_size,
    weights=(1, 1, 1, 1),
    clip=CLIP,
    scale=1,
    apply_scale=False,
    correct_transform_coords=False,
):
    corners = np.asarray(boxes, float)[:, None] / scale
    steps = np.asarray(deltas, float).reshape(len(corners), -1, 4) / weights
    size = corners[..., 2:] - corners[..., :2] + 1
    centre = corners[..., :2] + size / 2 + size * steps[..., :2]
    size = size * np.exp(np.minimum(steps[..., 2:], clip))
    moved = np.concatenate([centre - size / 2, centre + size / 2 - correct_transform_coords], axis=2)
    last = np.floor(np.tile(image_size, 2) / scale + 0.5) - 1
    return (np.minimum(np.maximum(moved, 0), last) * (scale if apply_scale else 1)).reshape(np.shape(deltas))
