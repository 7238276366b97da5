"""Teaches a trained head one camera's false alarms, from pictures with no object in them."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from hogd.models.head import Head, Layer
from hogd.models.hog import HogModel
from hogd.opencl.device import Device
from hogd.training.dataset import Source
from hogd.training.image_bank import ImageBank, Views
from hogd.training.mining import mine
from hogd.training.network import Network
from hogd.training.progress import progress
from hogd.training.random_draws import RandomDraws

log = logging.getLogger(__name__)

_MOST_PICTURES = 200
_MOST_WINDOWS = 4096
_STEPS, _BATCH, _RATE = 2000, 128, 4e-3
_DRIFT_WEIGHTS = torch.tensor([1.5, 20, 20, 20, 20])
_MARGIN = 1.5
"""How far below an even chance, in logits, the camera's windows should end up."""
_CPU = torch.device("cpu")


def adapt(
    model: HogModel, sources: Sequence[Source], min_height: float | None, seed: int, device: Device
) -> HogModel:
    """Only the last layer but one changes. It must keep its answers for the objects in the head's memory."""
    head = model.head
    assert head is not None and head.memory is not None
    network, draws = Network.of(head), RandomDraws(seed, _CPU)
    found = [_hardest(network, model, source, min_height, draws, device) for source in sources]
    features, ceilings = map(torch.cat, zip(*found, strict=True))
    if not len(features):
        log.info("nothing in these pictures comes near to a false alarm; the model stays as it is")
        return model
    log.info("adapting to %d windows", len(features))
    hidden = _tuned(head, features.flatten(1), ceilings, draws)
    return replace(model, head=replace(head, layers=(*head.layers[:-2], hidden, head.layers[-1])))


@torch.no_grad()
def _hardest(
    network: Network,
    model: HogModel,
    source: Source,
    min_height: float | None,
    draws: RandomDraws,
    device: Device,
) -> tuple[Tensor, Tensor]:
    """Features of the windows that score too high, and the highest logit that each may keep."""
    assert model.head is not None
    source = replace(source, pictures=source.pictures[:: -(-len(source.pictures) // _MOST_PICTURES)])
    gain, offset = model.calibration
    parts = [(torch.empty(0, *model.head.shapes[-3]), torch.empty(0), torch.empty(0))]
    for index, windows, scores in mine(
        source, model, device, model.head.candidates, model.head.thinning, min_height
    ):
        if not len(windows):
            continue
        # Twice, the second time a little off, as other frames will give slightly other windows.
        boxes = torch.tensor(windows, dtype=torch.float32).repeat(2, 1)
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        centres[len(windows) :] += boxes[len(windows) :, 2:] * draws.normal(0.04, len(windows), 2)
        views = Views(torch.zeros(len(boxes), dtype=torch.long), centres, boxes[:, 2:])
        features = network.features(
            ImageBank([source.pictures[index].image], model.head.crop, _CPU).cut(views)
        )
        ceilings = (-_MARGIN - offset) / gain - model.head.linear_gain * torch.tensor(scores).repeat(2)
        excess = network.decide(features)[:, 0] - ceilings
        parts.append((features[excess > 0], ceilings[excess > 0], excess[excess > 0]))
    features, ceilings, excess = map(torch.cat, zip(*parts, strict=True))
    worst = excess.argsort(descending=True, stable=True)[:_MOST_WINDOWS]
    return features[worst], ceilings[worst]


def _tuned(head: Head, features: Tensor, ceilings: Tensor, draws: RandomDraws) -> Layer:
    """The hidden dense layer, changed so that these windows stay under their ceilings."""
    hidden, last = head.layers[-2:]
    memory, mixing = torch.tensor(head.memory), torch.tensor(last.weights).flatten(1)
    start = torch.tensor(hidden.weights).flatten(1), torch.tensor(hidden.bias)
    weights, bias = (each.clone().requires_grad_() for each in start)

    def outputs(inputs: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        return functional.linear(
            functional.linear(inputs, weights, bias).relu(), mixing, torch.tensor(last.bias)
        )

    def some(rows: Tensor) -> Tensor:
        return draws.pick(torch.ones(len(rows)), _BATCH)

    optimiser = torch.optim.Adam([weights, bias], _RATE, fused=True)
    rates = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _STEPS)
    for _ in progress(range(_STEPS), "adapting", "steps"):
        # Blends stand for the objects that the memory lacks, and for objects in front of this background.
        objects = memory[some(memory)].lerp(memory[some(memory)], draws.uniform(0, 0.5, _BATCH, 1))
        objects = objects.lerp(features[some(features)], draws.uniform(0, 0.6, _BATCH, 1))
        drift = (outputs(objects, weights, bias) - outputs(objects, *start)) * _DRIFT_WEIGHTS
        rows = some(features)
        excess = functional.relu(outputs(features[rows], weights, bias)[:, 0] - ceilings[rows])
        optimiser.zero_grad()
        (excess.square().mean() + drift.square().sum(1).mean()).backward()
        optimiser.step()
        rates.step()
    return replace(
        hidden, weights=weights.detach().view(hidden.weights.shape).numpy(), bias=bias.detach().numpy()
    )
