"""How and where both networks learn."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

_WEIGHT_DECAY = 0.05
_WARM_UP = 0.05


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    seed: int


class Optimiser:
    """AdamW, at a rate that rises to `peak_rate` and then falls along a cosine."""

    def __init__(self, parameters: Sequence[Tensor], peak_rate: float, steps: int, clip: float = 0) -> None:
        self._parameters, self._clip = parameters, clip
        groups = [
            {"params": [each for each in parameters if each.ndim > 1], "weight_decay": _WEIGHT_DECAY},
            {"params": [each for each in parameters if each.ndim == 1], "weight_decay": 0.0},
        ]
        self._adam = torch.optim.AdamW(groups, peak_rate, fused=True)
        self._rates = torch.optim.lr_scheduler.LambdaLR(self._adam, lambda step: _rate((step + 0.5) / steps))

    def step(self, loss: Tensor) -> None:
        self._adam.zero_grad()
        loss.backward()
        if self._clip:
            torch.nn.utils.clip_grad_norm_(self._parameters, self._clip)
        self._adam.step()
        self._rates.step()


def torch_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def mixed_precision() -> torch.autocast:
    return torch.autocast(
        "cuda", torch.bfloat16, torch.cuda.is_available() and torch.cuda.is_bf16_supported()
    )


def _rate(done: float) -> float:
    return min(done / _WARM_UP, 1) * (1 + math.cos(math.pi * min(done, 1))) / 2
