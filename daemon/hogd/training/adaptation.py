"""Teaches a trained model one camera's false alarms, from pictures with no object in them."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import cv2
import torch
from torch import Tensor
from torch.nn import functional

from hogd.core.values import Size
from hogd.models.head import Head
from hogd.models.hog import HogModel
from hogd.models.near import NearStage
from hogd.opencl.device import Device
from hogd.training.cameras import refilm
from hogd.training.dataset import Source
from hogd.training.image_bank import ImageBank, Views
from hogd.training.mining import mine
from hogd.training.near.network import NearNetwork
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
_NEAR_MARGIN = 2.5
"""Wider, as a cell that is no alarm by itself still supports the scan's boxes."""
_CPU = torch.device("cpu")

Stage = TypeVar("Stage", Head, NearStage)


class Alarms(NamedTuple):
    """Windows or cells, one to a row."""

    features: Tensor
    ceilings: Tensor
    """The highest logit that each may keep."""
    excess: Tensor


def adapt(
    model: HogModel, sources: Sequence[Source], min_height: float | None, seed: int, device: Device
) -> HogModel:
    """Only each network's last layer but one changes. It must keep its answers for what it remembers."""
    head, near, draws = model.head, model.near, RandomDraws(seed, _CPU)
    assert head is not None
    sources = [
        replace(each, pictures=each.pictures[:: -(-len(each.pictures) // _MOST_PICTURES)]) for each in sources
    ]
    windows = (part for source in sources for part in _windows(model, source, min_height, draws, device))
    adapted = replace(model, head=_adapted(head, windows, "head", draws))
    if near and near.memory is not None:
        cells = (part for source in sources for part in _cells(near, source, draws))
        adapted = replace(adapted, near=_adapted(near, cells, "near stage", draws))
    return adapted


def _adapted(stage: Stage, alarms: Iterable[Alarms], name: str, draws: RandomDraws) -> Stage:
    with torch.no_grad():
        parts = [Alarms(*(field[each.excess > 0] for field in each)) for each in alarms]
    if not any(len(each.excess) for each in parts):
        log.info("nothing in these pictures comes near to a false alarm of the %s", name)
        return stage
    features, ceilings, excess = map(torch.cat, zip(*parts, strict=True))
    worst = excess.argsort(descending=True, stable=True)[:_MOST_WINDOWS]
    log.info("adapting the %s to %d windows", name, len(worst))
    layers: list[Any] = list(stage.layers)
    layers[-2] = _tuned(stage, features[worst], ceilings[worst], draws)
    return replace(stage, layers=tuple(layers))


def _windows(
    model: HogModel, source: Source, min_height: float | None, draws: RandomDraws, device: Device
) -> Iterator[Alarms]:
    head, (gain, offset) = model.head, model.calibration
    assert head is not None
    network = Network.of(head)
    for index, windows, scores in mine(source, model, device, head.candidates, head.thinning, min_height):
        if not len(windows):
            continue
        # Twice, the second time a little off, as other frames will give slightly other windows.
        boxes = torch.tensor(windows, dtype=torch.float32).repeat(2, 1)
        centres = boxes[:, :2] + boxes[:, 2:] / 2
        centres[len(windows) :] += boxes[len(windows) :, 2:] * draws.normal(0.04, len(windows), 2)
        views = Views(torch.zeros(len(boxes), dtype=torch.long), centres, boxes[:, 2:])
        features = network.features(ImageBank([source.pictures[index].image], head.crop, _CPU).cut(views))
        ceilings = (-_MARGIN - offset) / gain - head.linear_gain * torch.tensor(scores).repeat(2)
        yield Alarms(features.flatten(1), ceilings, network.decide(features)[:, 0] - ceilings)


def _cells(near: NearStage, source: Source, draws: RandomDraws) -> Iterator[Alarms]:
    network, (gain, offset) = NearNetwork.of(near.layers), near.calibration
    for image, _ in progress(source.pictures, f"looking at {source.path.name}"):
        level = torch.from_numpy(cv2.resize(image, near.level(Size.of(image)), interpolation=cv2.INTER_AREA))
        # Other frames will have other light and noise.
        features = network.features(
            torch.cat([level[None].float(), refilm(level.float().repeat(2, 1, 1), draws)])
        )
        logits = network.decide(features)[:, 0].flatten()
        ceilings = torch.full_like(logits, (-_NEAR_MARGIN - offset) / gain)
        yield Alarms(features.permute(0, 2, 3, 1).flatten(0, 2), ceilings, logits - ceilings)


def _tuned(stage: Stage, features: Tensor, ceilings: Tensor, draws: RandomDraws) -> Any:
    """The hidden dense layer, changed so that these windows stay under their ceilings."""
    hidden, last = stage.layers[-2:]
    memory, mixing = torch.tensor(stage.memory), torch.tensor(last.weights).flatten(1)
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
