"""Overlaps of boxes that are given as centre x, centre y, width and height."""

from __future__ import annotations

import torch
from torch import Tensor


def area(sides: Tensor) -> Tensor:
    """Not `prod`, whose gradient makes the host wait for a GPU."""
    return sides[..., 0] * sides[..., 1]


def shared_area(first: Tensor, second: Tensor) -> Tensor:
    reach = (first[..., 2:] + second[..., 2:]) / 2 - (first[..., :2] - second[..., :2]).abs()
    return area(torch.minimum(reach, torch.minimum(first[..., 2:], second[..., 2:])).clamp(min=0))


def overlap(first: Tensor, second: Tensor) -> Tensor:
    shared = shared_area(first, second)
    return shared / (area(first[..., 2:]) + area(second[..., 2:]) - shared)
