"""The scorer's first pass, in bytes, must never lose a window that reaches the threshold."""

import numpy as np
import pytest

from hogd.ops.rough_weights import ROUGH_SCALE, rough_weights

RANDOM = np.random.default_rng(0)
WEIGHTS = {
    "mixed": RANDOM.normal(0, 0.1, (36, 7, 15)),
    "positive": RANDOM.uniform(1e3, 2e3, (36, 3, 32)),
    "sparse": RANDOM.normal(0, 1e-6, (8, 9, 2)) * (RANDOM.random((8, 9, 2)) < 0.1),
    "zero": np.zeros((4, 1, 1)),
}


def unpacked(records):
    """The steps of the pairs of values, and the weights as [value][block column][block row]."""
    steps = records[..., :1].copy().view(np.int16).transpose(0, 2, 1).reshape(-1, records.shape[1])
    small = records[..., 1:, None].copy().view(np.int8).transpose(0, 3, 1, 2)
    return steps.astype(int), small.reshape(-1, *small.shape[2:]).astype(int)


def hardest_windows(weights, steps, small):
    """Those with the largest sums of either sign, and those that the rounding of the weights hurts most."""
    rounded = small * np.repeat(steps, 2, axis=0)[..., None]
    unit = (rounded * weights).sum() / max((rounded**2).sum(), 1)
    pair_of_value = np.arange(len(weights))[:, None, None] // 2
    directions = [sign * small * (pair_of_value == pair) for pair in range(len(steps)) for sign in (1, -1)]
    for direction in (*directions, weights, weights - rounded * unit):
        blocks = np.maximum(direction, 0.0, dtype=float)
        blocks = blocks / np.maximum(np.linalg.norm(blocks, axis=0), 1e-30)
        yield blocks
        whole = np.maximum(np.floor(0.95 * ROUGH_SCALE * blocks) - 1, 1)
        yield (whole + 0.499 * np.sign(small)) / ROUGH_SCALE  # Each value's own rounding hurts too.


@pytest.mark.parametrize("kind", WEIGHTS)
def test_no_window_overflows_or_is_underrated_beyond_the_bound(kind):
    weights = WEIGHTS[kind].astype(np.float32)
    steps, small = unpacked(rough_weights(weights, 0)[0])
    for blocks in hardest_windows(weights, steps, small):
        products = np.rint(blocks * ROUGH_SCALE).astype(int) * small
        halves = products.reshape(len(steps), 2, *weights.shape[1:]).sum(axis=(1, 3))
        assert np.abs(halves).max() < 2**15
        assert rough_weights(weights, (blocks * weights).sum())[1] <= (halves * steps).sum() < 2**31
