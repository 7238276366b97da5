"""Near stages with random weights."""

import numpy as np

from hogd.models.near import NearLayer, NearStage

# One layer of every form. No channel count fills a vector or a tile.
AWKWARD = (
    (3, 3, {"stride": 2}),
    (7, 3, {"stride": 2}),
    (7, 5, {"stride": 2, "depthwise": True, "rectified": False}),
    (19, 1, {"stride": 2}),
    (19, 3, {"depthwise": True, "adds": 3}),
    (35, 3, {"stride": 2}),
    (19, 1, {"enlarged": True, "rectified": False, "adds": 4}),
    (19, 3, {"depthwise": True}),
    (9, 1, {}),
    (5, 1, {"rectified": False}),
)


def random_stage(forms=AWKWARD, **fields):
    """`forms` lists each layer's outputs, kernel side and further fields."""
    random, inputs, layers = np.random.default_rng(0), 1, []
    for outputs, side, more in forms:
        size = (outputs, 1 if more.get("depthwise") else inputs, side, side)
        weights = random.normal(0, np.sqrt(1 / np.prod(size[1:])), size).astype(np.float32)
        bias = random.normal(0, 0.1, outputs).astype(np.float32)
        layers.append(NearLayer(weights, bias, padding=side // 2, **more))
        inputs = outputs
    return NearStage(tuple(layers), **fields)
