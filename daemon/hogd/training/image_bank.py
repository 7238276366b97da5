"""All training pictures in one tensor, so that any batch of windows can be cut where the network runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor

from hogd.core.values import Pixels, Size

_OCTAVES = 6


class Views(NamedTuple):
    """Windows, one to a row."""

    pictures: Tensor
    centres: Tensor
    """(N, 2), in pixels."""
    sizes: Tensor
    """(N, 2). A negative side mirrors the view."""

    def take(self, rows: Tensor | slice) -> Views:
        return Views(*(field[rows] for field in self))


def unit_grid(crop: Size, device: torch.device) -> tuple[Tensor, Tensor]:
    """The x, (1, 1, width), and y, (1, height, 1), of a crop's pixels, from -0.5 to 0.5."""
    x, y = ((torch.arange(side, device=device) + 0.5) / side - 0.5 for side in crop)
    return x[None, None], y[None, :, None]


class ImageBank:
    """Keeps each picture at halved sizes too, so that large windows are cut without aliasing."""

    def __init__(self, images: Sequence[Pixels], crop: Size, device: torch.device) -> None:
        levels = [level for image in images for level in _octaves(image)]
        sizes = np.array([Size.of(level) for level in levels])
        areas = sizes.prod(axis=1)
        self.crop, self.device = crop, device
        self._pixels = torch.from_numpy(np.concatenate([level.ravel() for level in levels])).to(device)
        self._starts = torch.tensor(areas.cumsum() - areas, device=device).view(-1, _OCTAVES)
        self._sizes = torch.tensor(sizes, device=device).view(-1, _OCTAVES, 2)

    def picture_sizes(self, pictures: Tensor) -> Tensor:
        return self._sizes[pictures, 0]

    def cut(
        self, views: Views, grid: tuple[Tensor, Tensor] | None = None, softness: Tensor | float = 0.0
    ) -> Tensor:
        """(N, height, width) grey levels, with the pictures' borders replicated.

        `grid` is as `unit_grid` gives it, or distorted. `softness` is in octaves of lost detail.
        """
        step = views.sizes[:, 1].abs() / self.crop.height
        octave = (step.log2() + 0.25 + softness).floor().clamp(0, _OCTAVES - 1).long()
        sizes = self._sizes[views.pictures, octave]
        shrink = sizes / self.picture_sizes(views.pictures)
        centres, spans = views.centres * shrink - 0.5, views.sizes * shrink
        (left, right, across), (top, bottom, down) = (
            _neighbours(centres[:, axis, None, None] + spans[:, axis, None, None] * unit, sizes[:, axis])
            for axis, unit in enumerate(grid or unit_grid(self.crop, self.device))
        )
        starts, widths = self._starts[views.pictures, octave, None, None], sizes[:, 0, None, None]
        upper, lower = (
            torch.lerp(self._pixels[row + left].float(), self._pixels[row + right].float(), across)
            for row in (starts + top * widths, starts + bottom * widths)
        )
        return torch.lerp(upper, lower, down)


def _neighbours(positions: Tensor, sides: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    positions = torch.minimum(positions.clamp(min=0), sides[:, None, None] - 1.0)
    before = positions.floor()
    return before.long(), positions.ceil().long(), positions - before


def _octaves(image: Pixels) -> list[np.ndarray]:
    levels: list[np.ndarray] = [image]
    for _ in range(_OCTAVES - 1):
        size = [(side + 1) // 2 for side in Size.of(levels[-1])]
        levels.append(cv2.resize(levels[-1], size, interpolation=cv2.INTER_AREA))
    return levels
