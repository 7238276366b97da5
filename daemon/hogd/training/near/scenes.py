"""Draws batches for the near stage: pictures zoomed, tilted, cut by the edge and joined in mosaics."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hogd.core.values import Size
from hogd.training.cameras import refilm
from hogd.training.dataset import Source
from hogd.training.image_bank import ImageBank, Views, unit_grid
from hogd.training.random_draws import RandomDraws

_MOST_BOXES = 32
_BACKGROUND_WEIGHT = 0.4
_CLOSE_UPS = 0.35
"""The share of views that are made round one object, and not of the whole picture."""
_MOST_ENLARGED = 2.5
_MOSAICS = (0.4, 0.25)
"""The shares of views that are joined to another side by side, and one above the other."""
_FROM_ABOVE, _ASKEW, _SOFT, _LAMPLIT, _REFILMED = 0.3, 0.15, 0.15, 0.2, 0.5
_LEAST_VISIBLE, _SMALLEST = 0.15, 0.06
"""An object is excused if less of its box is in view, or if that is smaller, in sides of the view."""
_OUTLINE = ((-2, -1), (-1, -2), (1, -2), (2, -1), (2, 1), (1, 2), (-1, 2), (-2, 1))
"""In quarters of a box. Objects seldom fill its corners, so a turned box is drawn round this octagon."""


class Batch(NamedTuple):
    levels: Tensor
    """(N, side, side) grey levels."""
    clean: Tensor
    """The same, before their light and camera were changed."""
    boxes: Tensor
    """(N, M, 4): centre x, centre y, width and height, in pixels."""
    wanted: Tensor
    """(N, M). The other boxes are excused, or have no area."""


class NearScenes:
    """Boxes are carried as left, top, right, bottom, and the area in view that makes them wanted."""

    def __init__(self, sources: Sequence[Source], side: int, draws: RandomDraws) -> None:
        self._side, self._draws = side, draws
        pictures = [picture for source in sources for picture in source.pictures]
        self._bank = ImageBank([picture.image for picture in pictures], Size(side, side), draws.device)
        self._x, self._y = unit_grid(self._bank.crop, draws.device)
        boxes = np.zeros((len(pictures), _MOST_BOXES, 5))
        for row, picture in zip(boxes, pictures, strict=True):
            largest = sorted(picture.labels.annotations, key=lambda each: -each.box[2] * each.box[3])
            for box, each in zip(row, largest, strict=False):
                box[:] = (*each.box, each.role == "object")
        boxes[..., :2] += boxes[..., 2:4] / 2
        weights = np.concatenate([np.full(len(each.pictures), _picture_weight(each)) for each in sources])
        self._boxes, self._weights, self._outline = (
            torch.tensor(each, dtype=torch.float32, device=draws.device)
            for each in (boxes, weights, _OUTLINE)
        )

    def draw(self, count: int) -> Batch:
        clean, boxes = self._tilted(self._views(count))
        for axis, share in enumerate(_MOSAICS):
            clean, boxes = self._joined(clean, boxes, axis, share)
        levels = clean.clone()
        rows = self._some(count, _LAMPLIT)
        levels[rows] = self._lamplit(levels[rows])
        rows = self._some(count, _REFILMED)
        levels[rows] = refilm(levels[rows], self._draws)
        sizes = boxes[..., 2:4] - boxes[..., :2]
        wanted = (sizes.prod(-1) > boxes[..., 4]) & (sizes.amax(-1) > _SMALLEST)
        centred = torch.cat([boxes[..., :2] + sizes / 2 + 0.5, sizes], -1)
        return Batch(levels, clean, centred * self._side, wanted)

    def _some(self, count: int, share: float) -> Tensor:
        return self._draws.shuffled(count)[: max(1, round(share * count))]

    def _views(self, count: int) -> Views:
        draws = self._draws
        pictures = draws.pick(self._weights, count)
        whole, boxes = self._bank.picture_sizes(pictures).float(), self._boxes[pictures]
        extent = whole.prod(1, keepdim=True).sqrt()
        spans = extent * draws.uniform(-0.6, 0.35, count, 1).exp()
        reach = ((whole - spans).abs() / 2).maximum(0.1 * spans)
        centres = whole / 2 + reach * draws.uniform(-1, 1, count, 2)

        merits = boxes[..., 3] * boxes[..., 4] * draws.uniform(0, 1, count, _MOST_BOXES) ** 2
        chosen = boxes.take_along_dim(merits.argmax(1)[:, None, None], 1)[:, 0]
        close = draws.chance(_CLOSE_UPS, count, 1) & (chosen[:, 4:] > 0)
        near = chosen[:, 2:4].amax(1, keepdim=True) / draws.uniform(-1.3, 0.35, count, 1).exp()
        near = near.minimum(1.5 * extent).maximum(extent.clamp(max=self._side) / _MOST_ENLARGED)
        spans = torch.where(close, near, spans)
        aside = chosen[:, :2] + near * draws.uniform(-0.5, 0.5, count, 2) - whole / 2
        reach = (whole - near).abs() / 2 + 0.1 * near
        centres = torch.where(close, whole / 2 + aside.clamp(-reach, reach), centres)

        sizes = spans * draws.normal(0.12, count, 2).exp()
        sizes[:, 0] *= draws.sign(0.5, count)
        return Views(pictures, centres, sizes)

    def _tilted(self, views: Views) -> tuple[Tensor, Tensor]:
        """Rolls the camera, and has it look down: that shortens what is upright, and enlarges its top."""
        draws, count = self._draws, len(views.pictures)
        shape = (count, 1, 1)
        roll = draws.normal(0.04, *shape) + draws.normal(0.4, *shape) * draws.chance(_ASKEW, *shape)
        pitch = draws.uniform(0, 1, *shape) * draws.chance(_FROM_ABOVE, *shape)
        cos, sin, taper, shortening = roll.cos(), roll.sin(), 0.7 * pitch, 1 + 0.5 * pitch
        x, y = cos * self._x - sin * self._y, sin * self._x + cos * self._y
        grid = x / (1 - taper * y), y / (1 - taper * y) * shortening
        softness = draws.uniform(-0.4, 0.3, count) + draws.chance(_SOFT, count)
        levels = self._bank.cut(views, grid, softness)
        whole = self._bank.picture_sizes(views.pictures)
        middle, halves = (whole / 2 - views.centres) / views.sizes, whole / 2 / views.sizes.abs()
        for axis, unit in enumerate(grid):
            outside = (unit - middle[:, axis, None, None]).abs() > halves[:, axis, None, None]
            levels = torch.where(outside, draws.uniform(0, 1, *shape) ** 2 * 255, levels)

        boxes = self._boxes[views.pictures]
        points = boxes[:, :, None, :2] + boxes[:, :, None, 2:4] * self._outline / 4
        x, y = ((points - views.centres[:, None, None]) / views.sizes[:, None, None]).unbind(-1)
        depth = (1 + taper * y / shortening).clamp(min=0.1)
        x, y = x / depth, y / shortening / depth
        points = torch.stack([cos * x + sin * y, cos * y - sin * x], -1)
        starts, ends = points.amin(2), points.amax(2)
        needed = torch.where(boxes[..., 4] > 0, _LEAST_VISIBLE * (ends - starts).prod(-1), math.inf)
        return levels, torch.cat([starts.clamp(-0.5, 0.5), ends.clamp(-0.5, 0.5), needed[..., None]], -1)

    def _joined(self, levels: Tensor, boxes: Tensor, axis: int, share: float) -> tuple[Tensor, Tensor]:
        """Some views take what lies beyond a line from another view."""
        count, shift = len(levels), len(levels) // (2 + axis)
        seam = self._draws.uniform(-0.25, 0.25, count, 1, 1) + 1.0 * ~self._draws.chance(share, count, 1, 1)
        levels = torch.where((self._x, self._y)[axis] < seam, levels, levels.roll(shift, 0))
        own, other = boxes.clone(), boxes.roll(shift, 0)
        own[..., axis:4:2] = own[..., axis:4:2].minimum(seam)
        other[..., axis:4:2] = other[..., axis:4:2].maximum(seam)
        boxes = torch.cat([own, other], 1)
        largest = (boxes[..., 2:4] - boxes[..., :2]).prod(-1).topk(_MOST_BOXES).indices
        return levels, boxes.take_along_dim(largest[..., None], 1)

    def _lamplit(self, levels: Tensor) -> Tensor:
        """As under a camera's infrared lamp: a bright spot that fades into the dark, and pale, flat tones."""
        draws, shape = self._draws, (len(levels), 1, 1)
        x, y = self._x - draws.normal(0.2, *shape), self._y - draws.normal(0.2, *shape)
        light = draws.uniform(0.5, 1.6, *shape) / (1 + draws.uniform(1, 10, *shape) * (x**2 + y**2)) ** 2
        tones = (levels / 255).clamp(min=1e-3) ** draws.uniform(0.35, 1, *shape)
        noise = draws.uniform(0, 3, *shape) * draws.normal(1, *levels.shape)
        return (255 * tones * light + noise).clamp(0, 255)


def _picture_weight(source: Source) -> float:
    """A video's frames repeat much of one another."""
    repeats = min(1.0, 4 * max(len(source.pictures), 1) ** -0.5) if source.in_sequence else 1.0
    return repeats * (_BACKGROUND_WEIGHT if source.kind == "backgrounds" else 1.0)
