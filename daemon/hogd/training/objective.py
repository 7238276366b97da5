"""What the head is asked for: the box of the nearest object, and a score that says how good that box is."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from hogd.training.overlaps import overlap, shared_area
from hogd.training.samples import ABSENT, EXCUSED, OBJECT, ROUGH, Truth

_UNLABELLED = 0.03
"""The chance that what looks like an object in a labelled picture is one that nobody labelled."""
_ROUGH_WEIGHTS = (1.0, 0.5, 0.1, 0.5)
_BOX_WEIGHT = 1.5
_WIDER = 0.03
"""A box whose centre is uncertain overlaps its object best when it is a little too wide."""


class Targets(NamedTuple):
    """All that follows from the labels alone, so that it can be worked out for many batches at once."""

    boxes: Tensor
    """(N, 4): the object that each window fits best, as in Truth."""
    rough: Tensor
    reachable: Tensor
    """0 to 1: how far the window is one that should find this object."""
    box_weights: Tensor
    counts: Tensor
    doubt: Tensor
    """The chance that a high score is right, although the labels say otherwise."""

    def take(self, rows: slice) -> Targets:
        return Targets(*(field[rows] for field in self))


def targets_of(truth: Truth, object_box: tuple[float, float, float, float]) -> Targets:
    x, y, width, height = object_box
    nominal = truth.boxes.new_tensor([x + width / 2 - 0.5, y + height / 2 - 0.5, width, height])
    fits = overlap(nominal, truth.boxes) * ((truth.kinds == OBJECT) | (truth.kinds == ROUGH))
    fit, best = fits.max(1, keepdim=True)
    boxes = truth.boxes.take_along_dim(best[..., None], 1)[:, 0]
    boxes = torch.where(fit > 0, boxes, nominal)
    fit, rough = fit[:, 0], truth.kinds.gather(1, best)[:, 0] == ROUGH
    excused = ((shared_area(nominal, truth.boxes) > 0.4 * width * height) & (truth.kinds == EXCUSED)).any(1)
    weights = (
        torch.where(rough[:, None], boxes.new_tensor(_ROUGH_WEIGHTS), 1.0) * _ramp(fit, 0.2, 0.5)[:, None]
    )
    weights[:, :2] /= boxes[:, 2:]
    # A window on a part of a labelled object, or far too large for it, is wrong beyond doubt.
    smaller = truth.boxes[..., 2:].prod(-1).clamp(max=width * height)
    apart = ((shared_area(nominal, truth.boxes) < 0.3 * smaller) | (truth.kinds == ABSENT)).all(1)
    doubt = _UNLABELLED * (~truth.complete & apart)
    return Targets(boxes, rough, _ramp(fit, 0.15, 0.4), weights, ~excused | (fit > 0.5), doubt)


def wanted_scores(outputs: Tensor, targets: Targets) -> Tensor:
    found = torch.cat([outputs[:, 1:3], outputs[:, 3:].clamp(max=2).exp()], 1).detach()
    found[:, 2] = torch.where(targets.rough, found[:, 2].lerp(targets.boxes[:, 2], 0.5), found[:, 2])
    return _ramp(overlap(found, targets.boxes), 0.35, 0.75) * targets.reachable


def loss(outputs: Tensor, targets: Targets) -> Tensor:
    logits, wanted = outputs[:, 0], wanted_scores(outputs, targets)
    log_hit = functional.logsigmoid(logits)
    log_miss = torch.logaddexp(functional.logsigmoid(-logits), log_hit + (targets.doubt + 1e-12).log())
    scores = -(wanted * log_hit + (1 - wanted) * log_miss) * targets.counts
    deltas = torch.cat([targets.boxes[:, :2], targets.boxes[:, 2:].log()], 1)
    deltas[:, 2] += _WIDER
    boxes = functional.smooth_l1_loss(outputs[:, 1:], deltas, reduction="none", beta=0.02)
    return scores.mean() + _BOX_WEIGHT * (boxes * targets.box_weights).sum(1).mean()


def _ramp(values: Tensor, low: float, high: float) -> Tensor:
    return ((values - low) / (high - low)).clamp(0, 1)
