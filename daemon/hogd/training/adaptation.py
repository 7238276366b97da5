"""Teaches a trained head one camera's false alarms, from pictures with no object in them."""

from __future__ import annotations

import copy
import logging
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from hogd.models.model import Model
from hogd.ops.device import Device
from hogd.training.atlas import Atlas, Views
from hogd.training.dice import Dice
from hogd.training.material import Source
from hogd.training.mining import mine
from hogd.training.network import Network
from hogd.training.progress import progress

log = logging.getLogger(__name__)

_MOST_PICTURES = 200
_MOST_WINDOWS = 4096
_STEPS, _BATCH, _RATE = 400, 256, 2e-4
_MARGIN = 2.5
"""How far below an even chance, in logits, the camera's windows should end up."""
_CPU = torch.device("cpu")


def adapt(
    model: Model, sources: Sequence[Source], min_height: float | None, seed: int, device: Device
) -> Model:
    """Only the last two layers change. They must keep their answers for the objects in the head's memory."""
    head = model.head
    assert head is not None and head.memory is not None
    network, dice = Network.of(head), Dice(seed, _CPU)
    found = [_hardest(network, model, source, min_height, dice, device) for source in sources]
    features, ceilings = map(torch.cat, zip(*found, strict=True))
    if not len(features):
        log.info("nothing in these pictures comes near to a false alarm; the model stays as it is")
        return model
    log.info("adapting to %d windows", len(features))
    memory = torch.tensor(head.memory).view(-1, *features.shape[1:])
    _tune(network, features, ceilings, memory, dice)
    return replace(model, head=replace(head, layers=network.layers()))


@torch.no_grad()
def _hardest(
    network: Network, model: Model, source: Source, min_height: float | None, dice: Dice, device: Device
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
        centres[len(windows) :] += boxes[len(windows) :, 2:] * dice.normal(0.04, len(windows), 2)
        views = Views(torch.zeros(len(boxes), dtype=torch.long), centres, boxes[:, 2:])
        features = network.features(Atlas([source.pictures[index].image], model.head.crop, _CPU).cut(views))
        ceilings = (-_MARGIN - offset) / gain - model.head.linear_gain * torch.tensor(scores).repeat(2)
        excess = network.decide(features)[:, 0] - ceilings
        parts.append((features[excess > 0], ceilings[excess > 0], excess[excess > 0]))
    features, ceilings, excess = map(torch.cat, zip(*parts, strict=True))
    worst = excess.argsort(descending=True, stable=True)[:_MOST_WINDOWS]
    return features[worst], ceilings[worst]


def _tune(network: Network, features: Tensor, ceilings: Tensor, memory: Tensor, dice: Dice) -> None:
    original = copy.deepcopy(network)
    optimiser = torch.optim.Adam(network.stages[-2:].parameters(), _RATE)
    for _ in progress(range(_STEPS), "adapting", "steps"):
        rows = dice.pick(torch.ones(len(features)), _BATCH)
        first, second = (memory[dice.pick(torch.ones(len(memory)), _BATCH)] for _ in range(2))
        # Blends stand for the objects that the memory lacks, and for objects in front of this background.
        objects = first.lerp(second, dice.uniform(0, 0.5, _BATCH, 1, 1, 1))
        objects = objects.lerp(features[rows], dice.uniform(0, 0.3, _BATCH, 1, 1, 1))
        with torch.no_grad():
            before = original.decide(objects)
        drift = (network.decide(objects) - before) * before.new_tensor([1, 20, 20, 20, 20])
        excess = functional.relu(network.decide(features[rows])[:, 0] - ceilings[rows])
        optimiser.zero_grad()
        (excess.square().mean() + 2 * drift.square().sum(1).mean()).backward()
        optimiser.step()
