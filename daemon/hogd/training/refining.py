"""Trains the refining head on the linear stage's candidates."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from hogd.core.values import Floats
from hogd.models.head import Head
from hogd.models.hog import HogModel
from hogd.opencl.device import Device
from hogd.training.dataset import Source
from hogd.training.geometry import crop_size
from hogd.training.image_bank import ImageBank
from hogd.training.mining import mine
from hogd.training.network import Network
from hogd.training.objective import Targets, loss, targets_of, wanted_scores
from hogd.training.optimising import Optimiser, Schedule, mixed_precision, torch_device
from hogd.training.progress import progress
from hogd.training.random_draws import RandomDraws
from hogd.training.samples import Samples
from hogd.training.scenes import Scenes

log = logging.getLogger(__name__)

_CANDIDATES, _THINNING, _LINEAR_GAIN = 96, 0.6, 1.0
_DETECTION = {"window_threshold": -1.5, "max_overlap": 0.5, "max_covered": 0.92, "vote_overlap": 0.45}
_MINED_PER_PICTURE = 256
_MINING_ROUNDS = 10
_PEAK_RATE, _TUNING_RATE = 4e-3, 3e-4
_REMEMBERED = 768


def train_head(model: HogModel, sources: Sequence[Source], schedule: Schedule, device: Device) -> HogModel:
    """Goes on from the model's head, if it has one."""
    if not model.head:
        model = replace(model, **_DETECTION)  # type: ignore[arg-type]
    trainer = _Trainer(model, sources, schedule, device)
    trainer.run()
    layers, memory = trainer.network.layers(), trainer.memory()
    if model.head:
        return replace(model, head=replace(model.head, layers=layers, memory=memory))
    return replace(model, head=Head(trainer.bank.crop, layers, _LINEAR_GAIN, _CANDIDATES, _THINNING, memory))


class _Trainer:
    def __init__(
        self, model: HogModel, sources: Sequence[Source], schedule: Schedule, device: Device
    ) -> None:
        self._model, self._schedule = model, schedule
        self._where = torch_device()
        self._on_gpu = self._where.type == "cuda"
        self._draws = RandomDraws(schedule.seed, self._where)
        mined = [
            () if source.kind == "crops" else mine(source, model, device, _MINED_PER_PICTURE, _THINNING)
            for source in sources
        ]
        self._samples = Samples(sources, mined, model, self._draws)
        crop = model.head.crop if model.head else crop_size(model.descriptor.window)
        images = [picture.image for source in sources for picture in source.pictures]
        self.bank = ImageBank(images, crop, self._where)
        self._scenes = Scenes(self.bank, self._samples, model, self._draws)
        with torch.random.fork_rng([]):
            torch.manual_seed(schedule.seed)
            self.network = Network.of(model.head) if model.head else Network.untrained(crop, model)
        self.network.to(self._where, memory_format=torch.channels_last)  # type: ignore[call-overload]
        # A GPU is kept busy only by large pieces of work; a CPU is quickest with what fits its cache.
        self._crops_at_once = 16384 if self._on_gpu else 256

    def run(self) -> None:
        steps = self._schedule.steps
        candidates, objects = len(self._samples.errors), len(self._samples.objects.pictures)
        log.info("head: %d objects and %d candidate windows, on the %s", objects, candidates, self._where)
        rate = _TUNING_RATE if self._model.head else _PEAK_RATE
        optimiser = Optimiser(list(self.network.parameters()), rate, steps)
        batches, between_rounds = self._batches(), math.ceil(steps / _MINING_ROUNDS)
        for step in progress(range(steps), "training the head", "steps"):
            if step and step % between_rounds == 0:
                self._find_hard_candidates(between_rounds * self._schedule.batch // 2)
            crops, targets = next(batches)
            optimiser.step(loss(self._outputs(crops), targets))
        self.network.eval()

    @torch.no_grad()
    def memory(self) -> Floats:
        """Features of objects that the head recognises, as varied as those that it learned from."""
        crops, _ = self._scenes.draw(4 * _REMEMBERED)
        features = self.network.features(crops)
        best = self.network.decide(features)[:, 0].topk(_REMEMBERED * 3 // 2).indices.sort().values
        return features[best[:_REMEMBERED]].flatten(1).cpu().numpy()

    def _outputs(self, crops: Tensor) -> Tensor:
        with mixed_precision():
            return self.network(crops)

    def _batches(self) -> Iterator[tuple[Tensor, Targets]]:
        batch = self._schedule.batch
        while True:
            crops, truth = self._scenes.draw(batch * max(1, self._crops_at_once // batch))
            targets = targets_of(truth, self._model.object_box)
            for first in range(0, len(crops), batch):
                yield crops[first : first + batch], targets.take(slice(first, first + batch))

    @torch.no_grad()
    def _find_hard_candidates(self, most: int) -> None:
        self.network.eval()
        for rows in self._draws.shuffled(len(self._samples.errors))[:most].split(self._crops_at_once):
            views = self._samples.candidates.take(rows)
            outputs = self._outputs(self.bank.cut(views))
            targets = targets_of(self._samples.truth(views), self._model.object_box)
            errors = (outputs[:, 0].sigmoid() - wanted_scores(outputs, targets)).abs() * targets.counts
            self._samples.errors[rows] = errors
        self.network.train()
