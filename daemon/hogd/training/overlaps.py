"""Overlaps of boxes that are given as centre x, centre y, width and height."""

from __future__ import annotations

import torch
from torch import Tensor


def shared_area(first: Tensor, second: Tensor) -> Tensor:
    reach = (first[..., 2:] + second[..., 2:]) / 2 - (first[..., :2] - second[..., :2]).abs()
    return torch.minimum(reach, torch.minimum(first[..., 2:], second[..., 2:])).clamp(min=0).prod(-1)


def overlap(first: Tensor, second: Tensor) -> Tensor:
    shared = shared_area(first, second)
    return shared / (first[..., 2:].prod(-1) + second[..., 2:].prod(-1) - shared)
