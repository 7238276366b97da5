"""What the near stage is asked for: from the cells that see an object best, its box and that box's overlap.

Cells are assigned to objects as in TOOD (Feng et al., 2021).
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional

from hogd.models.near import WINDOW_CELLS
from hogd.training.near.architecture import CELL
from hogd.training.overlaps import area, overlap, shared_area

_CELLS_PER_OBJECT = 8
_BOX_WEIGHT = 2.5
_TINY = 1e-9


def decoded(outputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Logits (N, cells), boxes (N, cells, 4) as in Batch, and the cells' centres (cells, 2)."""
    rows, columns = (torch.arange(side, device=outputs.device) for side in outputs.shape[2:])
    centres = (torch.stack(torch.meshgrid(columns, rows, indexing="xy"), -1).flatten(0, 1) + 0.5) * CELL
    cells, window = outputs.flatten(2).transpose(1, 2), WINDOW_CELLS * CELL
    boxes = torch.cat([centres + window * cells[..., 1:3], window * cells[..., 3:].clamp(-4, 4).exp()], -1)
    return cells[..., 0], boxes, centres


def loss(outputs: Tensor, boxes: Tensor, wanted: Tensor) -> Tensor:
    logits, found, centres = decoded(outputs)
    scores, objects, counts = _assigned(logits.detach(), found.detach(), centres, boxes, wanted)
    misses = functional.binary_cross_entropy_with_logits(logits, scores, counts.float(), reduction="sum")
    misfits = (1 - _generalised_overlap(found, objects)) * scores
    return (misses + _BOX_WEIGHT * misfits.sum()) / scores.sum().clamp(min=len(outputs) / 4)


def _assigned(
    logits: Tensor, found: Tensor, centres: Tensor, boxes: Tensor, wanted: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """For each cell: the score that it should give, its object's box, and whether its score counts."""
    objects, wanted = boxes[:, :, None], wanted[..., None]
    inside = ((centres - objects[..., :2]).abs() < (objects[..., 2:] / 2).clamp(min=0.7 * CELL)).all(-1)
    inside &= area(objects[..., 2:]) > 0
    fits = overlap(found[:, None], objects) * (inside & wanted)
    merits = logits.sigmoid().sqrt()[:, None] * fits**4
    best = merits >= merits.topk(_CELLS_PER_OBJECT).values[..., -1:]
    owners = (fits * best).argmax(1)
    merits = merits * best * (owners[:, None] == torch.arange(boxes.shape[1], device=boxes.device)[:, None])
    reached = (fits * (merits > 0)).amax(2, keepdim=True)
    scores = (merits / merits.amax(2, keepdim=True).clamp(min=_TINY**2) * reached).amax(1)
    excused = (inside & ~wanted).any(1) & ~(inside & wanted).any(1)
    return scores, boxes.take_along_dim(owners[..., None], 1), ~excused


def _generalised_overlap(first: Tensor, second: Tensor) -> Tensor:
    """GIoU (Rezatofighi et al., 2019), which still has a slope where boxes are apart."""
    shared = shared_area(first, second)
    either = area(first[..., 2:]) + area(second[..., 2:]) - shared
    reach = (first[..., 2:] + second[..., 2:]) / 2 + (first[..., :2] - second[..., :2]).abs()
    hull = area(reach.maximum(first[..., 2:].maximum(second[..., 2:])))
    return shared / either - 1 + either / hull
