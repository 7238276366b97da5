"""Has the near stage predict a large vision transformer's features, which says far more than boxes do."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_MEAN, _DEVIATION = 114.0, 57.6
"""Of ImageNet's grey levels."""
_WIDTH = 512


class Distillation(nn.Module):
    """`teacher` is a DINOv2 model of the transformers library. Only the projection learns."""

    def __init__(self, teacher: nn.Module, channels: int) -> None:
        super().__init__()
        self._teacher = teacher.requires_grad_(False).eval()
        if torch.cuda.is_available() and torch.cuda.is_bf16_supported():
            teacher.bfloat16()
        config: Any = teacher.config
        self._patch, width = config.patch_size, config.hidden_size
        self._projection = nn.Sequential(nn.Linear(channels, _WIDTH), nn.GELU(), nn.Linear(_WIDTH, width))

    def forward(self, features: Tensor, clean: Tensor) -> Tensor:
        """The loss. The teacher gets one patch for each cell."""
        rows, columns = features.shape[2:]
        with torch.no_grad():
            size = (rows * self._patch, columns * self._patch)
            images = functional.interpolate((clean[:, None] - _MEAN) / _DEVIATION, size, mode="bilinear")
            patches = self._teacher(images.expand(-1, 3, -1, -1)).last_hidden_state[:, -rows * columns :]
            patches = patches.float() - patches.float().mean((0, 1))
        predicted = self._projection(features.flatten(2).transpose(1, 2)).float()
        return 1 - functional.cosine_similarity(predicted, patches, -1).mean()
