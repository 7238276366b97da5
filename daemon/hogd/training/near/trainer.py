"""Trains the near stage."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import nn

from hogd.core.values import Floats
from hogd.models.near import NearStage
from hogd.training.dataset import Source
from hogd.training.near.distillation import Distillation
from hogd.training.near.network import NearNetwork, halved
from hogd.training.near.objective import loss
from hogd.training.near.pretrained import load_body, load_teacher
from hogd.training.near.scenes import Batch, NearScenes
from hogd.training.optimising import Optimiser, Schedule, mixed_precision, torch_device
from hogd.training.progress import progress
from hogd.training.random_draws import RandomDraws
from hogd.training.recipe import NO_BODY, Recipe

log = logging.getLogger(__name__)

_SIDE = 256
_PEAK_RATE, _TUNING_RATE = 1.5e-3, 3e-5
_LARGEST_GRADIENT = 10.0
_DISTILLATION_WEIGHT = 8.0
_BATCHES_AT_ONCE = 4
"""The halves of a mosaic then fall in different batches."""
_REMEMBERED = 768


class NearTrainer:
    """Fetches what it needs when it is made, so that a wrong name is refused before any training."""

    def __init__(self, recipe: Recipe) -> None:
        self._schedule = Schedule(recipe.near_steps, recipe.near_batch_size, recipe.seed)
        self._start, self._where = recipe.start.near if recipe.start else None, torch_device()
        self._distillation: Distillation | None = None
        with torch.random.fork_rng([]):
            torch.manual_seed(recipe.seed)
            if self._start:
                self._network = NearNetwork.of(self._start.layers)
            else:
                self._network = NearNetwork.untrained(
                    None if recipe.body == NO_BODY else load_body(recipe.body)
                )
            if recipe.distil:
                self._distillation = Distillation(load_teacher(recipe.distil), self._network.channels)

    def train(self, sources: Sequence[Source]) -> NearStage:
        log.info("near stage: %d steps, on the %s", self._schedule.steps, self._where)
        network, distillation = self._network, self._distillation
        learners = nn.ModuleList([network, distillation] if distillation else [network])
        learners.to(self._where, memory_format=torch.channels_last)  # type: ignore[call-overload]
        parameters = [each for each in learners.parameters() if each.requires_grad]
        rate = _TUNING_RATE if self._start else _PEAK_RATE
        optimiser = Optimiser(parameters, rate, self._schedule.steps, _LARGEST_GRADIENT)
        batches = self._batches(sources)
        for _ in progress(range(self._schedule.steps), "training the near stage", "steps"):
            batch = next(batches)
            with mixed_precision():
                features = network.features(batch.levels)
                outputs = network.decide(features)
                half = (len(features) + 1) // 2  # The teacher takes longer than all the rest.
                imitation = distillation(features[:half], batch.clean[:half]) if distillation else 0.0
            optimiser.step(loss(outputs, batch.boxes, batch.wanted) + _DISTILLATION_WEIGHT * imitation)
        layers, memory = network.eval().layers(), self._memory(batches)
        if self._start:
            return replace(self._start, layers=layers, memory=memory)
        return NearStage(layers, memory=memory)

    def _batches(self, sources: Sequence[Source]) -> Iterator[Batch]:
        scenes = NearScenes(sources, _SIDE, RandomDraws(self._schedule.seed, self._where))
        while True:
            drawn = scenes.draw(self._schedule.batch * _BATCHES_AT_ONCE)
            yield from map(Batch._make, zip(*(field.chunk(_BATCHES_AT_ONCE) for field in drawn), strict=True))

    @torch.no_grad()
    def _memory(self, batches: Iterator[Batch]) -> Floats:
        """Features of the best cell of each of some views that show an object."""
        rows: list[torch.Tensor] = []
        for _ in range(min(self._schedule.steps, -(-_REMEMBERED // self._schedule.batch))):
            batch = next(batches)
            features = self._network.features(batch.levels)
            best = self._network.decide(features)[:, :1].flatten(2).argmax(2, keepdim=True)
            rows.append(features.flatten(2).take_along_dim(best, 2)[batch.wanted.any(1), :, 0])
        memory = torch.cat(rows)[:_REMEMBERED]
        return halved(memory if len(memory) else features.mean((2, 3)))
