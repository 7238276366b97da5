"""Makes crops look as if other cameras had filmed them, in other light."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

from hogd.training.random_draws import RandomDraws

_BLOCK = 8


def refilm(crops: Tensor, draws: RandomDraws) -> Tensor:
    """Takes and gives (N, height, width) grey levels."""
    for change in (_relight, _blur, _expose, _compress):
        crops = change(crops, draws)
    return crops


def _sometimes(values: Tensor, probability: float, draws: RandomDraws) -> Tensor:
    return values * draws.chance(probability, len(values), 1, 1)


def _relight(crops: Tensor, draws: RandomDraws) -> Tensor:
    """Shadows, gamma, and bent or inverted tones, so that the head cannot rely on dark clothes."""
    shape = (len(crops), 1, 1)
    patches = _sometimes(draws.normal(0.3, len(crops), 5, 3), 0.4, draws)
    shadows = functional.interpolate(patches[:, None], crops.shape[1:], mode="bilinear")[:, 0].exp()
    tones = (crops * shadows / 255).clamp(1e-3, 1) ** draws.normal(0.3, *shape).exp()
    wave = torch.sin(tones * draws.uniform(3, 10, *shape) + draws.uniform(0, 2 * math.pi, *shape))
    tones = tones + _sometimes(draws.uniform(0, 0.2, *shape), 0.25, draws) * wave
    return 127.5 + 255 * (tones - 0.5) * draws.sign(0.15, *shape)


def _blur(crops: Tensor, draws: RandomDraws) -> Tensor:
    """Each axis has its own amount, as in motion blur. A negative amount sharpens."""
    blurred = draws.chance(0.5, len(crops), 1, 1)
    for axis in (1, 2):
        positions = torch.arange(crops.shape[axis], device=crops.device)
        before, after = (
            crops.index_select(axis, (positions + n).clamp(0, len(positions) - 1)) for n in (-1, 1)
        )
        crops = crops.lerp((before + after) / 2, draws.uniform(-0.4, 0.66, len(crops), 1, 1) * blurred)
    return crops


def _expose(crops: Tensor, draws: RandomDraws) -> Tensor:
    """Dim light, glare and sensor noise."""
    shape = (len(crops), 1, 1)
    gain = (_sometimes(draws.uniform(-1.6, 0, *shape), 0.3, draws) + draws.normal(0.15, *shape)).exp()
    noise = _sometimes(draws.uniform(0, 7, *shape), 0.4, draws) * gain.sqrt() * draws.normal(1, *crops.shape)
    return (crops * gain + noise).clamp(0, 255)


def _compress(crops: Tensor, draws: RandomDraws) -> Tensor:
    """Quantises the cosine transform of each block, as JPEG does. The crops come in random order."""
    count, (height, width) = len(crops) // 5, crops.shape[1:]
    rows, columns = (_block_transform(side, crops.device) for side in (height, width))
    frequencies = [torch.arange(side, device=crops.device) % _BLOCK for side in (height, width)]
    steps = (1 + (frequencies[0][:, None] + frequencies[1]) / 3) * draws.uniform(2, 12, count, 1, 1)
    quantised = (rows @ crops[:count] @ columns.T / steps).round() * steps
    return torch.cat([rows.T @ quantised @ columns, crops[count:]])


def _block_transform(side: int, device: torch.device) -> Tensor:
    blocks = []
    for start in range(0, side, _BLOCK):
        steps = torch.arange(min(_BLOCK, side - start), device=device)
        blocks.append(functional.normalize(torch.cos(math.pi * steps[:, None] * (steps + 0.5) / len(steps))))
    return torch.block_diag(*blocks)
