"""Distorts views as a tilted camera does, or one that looks down, and moves their boxes to match."""

from __future__ import annotations

import torch
from torch import Tensor

from hogd.core.values import Size
from hogd.training.image_bank import unit_grid
from hogd.training.random_draws import RandomDraws

_FIXED_ROWS = 0.375
"""Foreshortening leaves the rows this far from the centre where they are."""


class Viewpoints:
    """One for each view. From above, the top of an object is enlarged and its foot is shrunk."""

    def __init__(self, count: int, crop: Size, draws: RandomDraws) -> None:
        self._x, self._y = unit_grid(crop, draws.device)
        shape = (count, 1, 1)
        lean = draws.normal(0.045, *shape) + draws.normal(0.13, *shape) * draws.chance(0.15, *shape)
        self._lean = lean * crop.height / crop.width
        self._slope = draws.normal(0.06, *shape) * crop.width / crop.height
        self._above = draws.uniform(0, 0.6, *shape) * draws.chance(0.3, *shape)

    def grid(self) -> tuple[Tensor, Tensor]:
        """Where in the undistorted view each pixel of the crop lies."""
        x = self._x * self._narrowing(self._y) + self._lean * self._y
        return x, self._y + self._above * (self._y**2 - _FIXED_ROWS**2) + self._slope * self._x

    def moved(self, boxes: Tensor) -> Tensor:
        """(N, M, 4) boxes, as in Truth, where they appear in the crops."""
        x, y, width, height = boxes.split(1, -1)
        top, bottom = (self._row(y - self._slope * x + side * height) for side in (-0.5, 0.5))
        y, height = (top + bottom) / 2, (bottom - top).clamp(min=1e-3)
        x = (x - self._lean * y) / self._narrowing(y)
        width = torch.hypot(width / self._narrowing(y - height / 6), 0.7 * self._lean * height)
        return torch.cat([x, y, width, height], -1)

    def _narrowing(self, y: Tensor) -> Tensor:
        return 1 + self._above * (y.clamp(-0.5, 0.5) - 0.25)

    def _row(self, undistorted: Tensor) -> Tensor:
        shifted = undistorted + self._above * _FIXED_ROWS**2
        return 2 * shifted / (1 + (1 + 4 * self._above * shifted).clamp(min=0).sqrt())
