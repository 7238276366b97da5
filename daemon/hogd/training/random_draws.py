"""Seeded random numbers, one for each row of a batch."""

from __future__ import annotations

import torch
from torch import Tensor


class RandomDraws:
    def __init__(self, seed: int, device: torch.device) -> None:
        self.device = device
        self._generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).uniform_(low, high, generator=self._generator)

    def normal(self, deviation: float, *shape: int) -> Tensor:
        return torch.empty(shape, device=self.device).normal_(0, deviation, generator=self._generator)

    def chance(self, probability: float, *shape: int) -> Tensor:
        return self.uniform(0, 1, *shape) < probability

    def sign(self, negative: float, *shape: int) -> Tensor:
        return 1 - 2.0 * self.chance(negative, *shape)

    def pick(self, weights: Tensor, count: int) -> Tensor:
        """Rows, each drawn in proportion to its weight."""
        totals = weights.double().cumsum(0)
        drawn = self.uniform(0, 1, count).double() * totals[-1]
        return torch.searchsorted(totals, drawn, right=True).clamp(max=len(weights) - 1)

    def shuffled(self, count: int) -> Tensor:
        return torch.randperm(count, device=self.device, generator=self._generator)
