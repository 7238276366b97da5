"""Pairwise measures of (N, 4) and (M, 4) boxes, each x, y, width and height."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]
Box = tuple[float, float, float, float]

_TINY = 1e-12


def overlaps(first: Array, second: Array) -> Array:
    """(N, M) intersection over union."""
    shared = _shared_areas(first, second)
    return shared / np.maximum(_areas(first)[:, None] + _areas(second) - shared, _TINY)


def overlap(first: Box, second: Box) -> float:
    """Intersection over union of one pair, for which NumPy is slow."""
    shared = shared_area(first, second)
    return shared and shared / (first[2] * first[3] + second[2] * second[3] - shared)


def shared_area(first: Box, second: Box) -> float:
    (x0, y0, width0, height0), (x1, y1, width1, height1) = first, second
    across = min(x0 + width0, x1 + width1) - max(x0, x1)
    down = min(y0 + height0, y1 + height1) - max(y0, y1)
    return across * down if across > 0 and down > 0 else 0.0


def covered_shares(first: Array, second: Array) -> Array:
    """(N, M) share of each of the first that lies in each of the second."""
    return _shared_areas(first, second) / np.maximum(_areas(first), _TINY)[:, None]


def _areas(boxes: Array) -> Array:
    return boxes[:, 2] * boxes[:, 3]


def _shared_areas(first: Array, second: Array) -> Array:
    near = np.maximum(first[:, None, :2], second[:, :2])
    far = np.minimum((first[:, :2] + first[:, 2:])[:, None], second[:, :2] + second[:, 2:])
    sides = np.maximum(far - near, 0)
    return sides[..., 0] * sides[..., 1]
