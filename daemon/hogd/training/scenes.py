"""Draws batches for the head: windows that are displaced, cut by an edge, and partly hidden."""

from __future__ import annotations

import torch
from torch import Tensor

from hogd.models.hog import HogModel
from hogd.training.cameras import refilm
from hogd.training.image_bank import ImageBank, Views, unit_grid
from hogd.training.random_draws import RandomDraws
from hogd.training.samples import ABSENT, ROUGH, Samples, Truth
from hogd.training.viewpoints import Viewpoints

_NEAR_OBJECTS = 0.32
_ROUND_OBJECTS = 0.16
"""Shares of a batch. The second kind is far enough off to show a part, or too much. The rest is mined."""

_NEIGHBOUR, _OBSTACLE, _REFLECTION, _EDGE = 0.15, 0.2, 0.2, 0.12
"""How often each of these is added."""
_REFILMED = 0.55


class Scenes:
    def __init__(self, bank: ImageBank, samples: Samples, model: HogModel, draws: RandomDraws) -> None:
        self._bank, self._samples, self._draws = bank, samples, draws
        self._object_size = torch.tensor(model.object_box[2:], device=bank.device)
        self._x, self._y = unit_grid(bank.crop, bank.device)

    def draw(self, count: int) -> tuple[Tensor, Truth]:
        """Crops in grey levels, (count, height, width), in random order."""
        near, loose = round(count * _NEAR_OBJECTS), round(count * _ROUND_OBJECTS)
        parts = (
            self._displaced(self._samples.draw_objects(near), shift=0.13, zoom=0.13),
            self._displaced(self._samples.draw_objects(loose), shift=0.35, zoom=0.45),
            self._displaced(self._samples.draw_candidates(count - near - loose), shift=0.05, zoom=0.06),
        )
        views = Views(*map(torch.cat, zip(*parts, strict=True))).take(self._draws.shuffled(count))
        crops, truth = self._tilted(views)
        truth = self._add_neighbours(crops, truth)
        self._add_obstacles(crops)
        self._add_reflections(crops)
        self._cut_by_edges(crops)
        rows = self._some(crops, _REFILMED)
        crops[rows] = refilm(crops[rows], self._draws)
        return crops, truth

    def _displaced(self, views: Views, shift: float, zoom: float) -> Views:
        """`shift` is a deviation in units of the root of the object's area, `zoom` one of the log size."""
        count, draws = len(views.pictures), self._draws
        extent = views.sizes * self._object_size
        reach = (extent * extent.prod(1, keepdim=True).sqrt()).sqrt()
        centres = views.centres + reach * draws.normal(shift, count, 2) * extent.new_tensor([1.2, 0.75])
        sizes = views.sizes * (draws.normal(zoom, count, 1) + draws.normal(0.06, count, 2)).exp()
        sizes[:, 0] *= draws.sign(0.5, count)
        return Views(views.pictures, centres, sizes)

    def _tilted(self, views: Views) -> tuple[Tensor, Truth]:
        count, draws = len(views.pictures), self._draws
        viewpoints, truth = Viewpoints(count, self._bank.crop, draws), self._samples.truth(views)
        softness = draws.uniform(-0.5, 0.1, count) + 0.6 * draws.chance(0.2, count)
        crops = self._bank.cut(views, viewpoints.grid(), softness)
        return crops, truth._replace(boxes=viewpoints.moved(truth.boxes))

    def _some(self, crops: Tensor, share: float) -> Tensor:
        return self._draws.shuffled(len(crops))[: max(1, round(share * len(crops)))]

    def _add_neighbours(self, crops: Tensor, truth: Truth) -> Truth:
        """Pastes another object in front, through a rounded mask, and adds its box."""
        rows, draws = self._some(crops, _NEIGHBOUR), self._draws
        count = len(rows)
        zoom = draws.uniform(-0.15, 0.35, count, 1).exp()
        sideways = draws.sign(0.5, count) * draws.uniform(0.45, 1.1, count) * self._object_size[0]
        lower = (zoom[:, 0] - 1) * 0.3 + draws.normal(0.05, count)
        stacked = draws.chance(0.25, count)  # From above, the nearer object stands below the farther.
        sideways, lower = sideways * (1 - 0.6 * stacked), lower + stacked * draws.uniform(0.2, 0.5, count)
        centres, sizes = torch.stack([sideways, lower], 1), zoom * self._object_size
        objects = self._samples.draw_objects(count)
        spans = objects.sizes / zoom
        pasted = self._bank.cut(Views(objects.pictures, objects.centres - centres * spans, spans))
        x, y = (
            (unit - centres[:, axis, None, None]).abs() / sizes[:, axis, None, None] * 2
            for axis, unit in enumerate((self._x, self._y))
        )
        opacity = ((1 - (x / 0.9) ** 2.5 - (y / 1.08) ** 4) * 3).clamp(0, 1)
        crops[rows] = torch.lerp(crops[rows], pasted, opacity)
        boxes = torch.ones_like(truth.boxes[:, :1])
        kinds = torch.full_like(truth.kinds[:, :1], ABSENT)
        boxes[rows, 0], kinds[rows] = torch.cat([centres, sizes], 1), ROUGH
        return Truth(torch.cat([truth.boxes, boxes], 1), torch.cat([truth.kinds, kinds], 1), truth.complete)

    def _scenery(self, count: int) -> Tensor:
        """Upside down, so that an object in it is none."""
        return self._bank.cut(self._samples.draw_candidates(count)).flip(1)

    def _add_obstacles(self, crops: Tensor) -> None:
        """Something low in front, something at the side, or a pole."""
        rows, draws = self._some(crops, _OBSTACLE), self._draws
        shape = (len(rows), 1, 1)
        x = (self._x + draws.normal(0.1, *shape) * self._y) * draws.sign(0.5, *shape)
        y = self._y + draws.normal(0.08, *shape) * self._x
        low = (y > draws.uniform(0.02, 0.35, *shape)) & (x > draws.uniform(-0.9, 0.1, *shape))
        side = (x > draws.uniform(0.03, 0.3, *shape)) & (y > draws.uniform(-0.9, 0, *shape))
        pole = (x - draws.uniform(0, 0.3, *shape)).abs() < draws.uniform(0.02, 0.08, *shape)
        kind = draws.uniform(0, 1, *shape)
        hidden = torch.where(kind < 0.5, low, torch.where(kind < 0.8, side, pole))
        flat = draws.uniform(20, 235, *shape)
        crops[rows] = torch.where(hidden, self._scenery(len(rows)).lerp(flat, kind % 0.1 * 10), crops[rows])

    def _add_reflections(self, crops: Tensor) -> None:
        rows = self._some(crops, _REFLECTION)
        scenery, under = self._scenery(len(rows)), crops[rows]
        contrast = under.std((1, 2), keepdim=True) / (scenery.std((1, 2), keepdim=True) + 10)
        strength = self._draws.uniform(-0.5, 0.5, len(rows), 1, 1) * contrast
        crops[rows] = under + strength * (scenery - scenery.mean((1, 2), keepdim=True))

    def _cut_by_edges(self, crops: Tensor) -> None:
        """Replicates a row or a column outwards, as the detector does at a frame's edge."""
        for axis, first, last in ((2, 0.4, 0.4), (1, 0.2, 0.3)):
            rows, side = self._some(crops, _EDGE / 2), crops.shape[axis]
            at_start = self._draws.chance(0.5, len(rows), 1)
            depth = self._draws.uniform(0.2, 1, len(rows), 1) * side
            positions = torch.arange(side, device=crops.device)[None]
            positions = positions.clamp(depth * first * at_start, side - 1 - depth * last * ~at_start).long()
            crops[rows] = crops[rows].take_along_dim(positions.unsqueeze(3 - axis), axis)
