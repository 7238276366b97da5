"""The layers of a new near stage: the body of MobileNetV4-Conv-S (Qin et al., 2024), and a small neck."""

from __future__ import annotations

from typing import Any

import numpy as np

from hogd.models.head import OUTPUTS
from hogd.models.near import NearLayer

CELL = 16
"""Pixels of the level from one of the output's cells to the next."""
HIDDEN = 128

_STEM = ((32, 3, 2), (32, 1, 1)), ((96, 3, 2), (64, 1, 1))
"""Outputs, kernel side and stride."""
_FINE = ((96, 5, 3, 5), *[(96, 0, 2, 3)] * 4, (96, 3, 4, 0))
_COARSE = ((128, 3, 6, 3), (128, 5, 4, 5), (128, 0, 4, 5), (128, 0, 3, 5), (128, 0, 4, 3), (128, 0, 4, 3))
_NECK = ((96, 0, 2, 5),) * 2
"""Inverted bottlenecks: outputs, side of a first depthwise kernel, expansion, side of a second. 0 is none."""


class Architecture:
    """`layers` have no weights yet. `names` gives those of the body, and of their normalisation, in timm."""

    def __init__(self) -> None:
        self.layers: list[NearLayer] = []
        self.names: list[tuple[str, str]] = [("conv_stem", "bn1")]
        self._channels = 1
        self._add(32, 3, stride=2)
        for stage, convolutions in enumerate(_STEM):
            for number, (outputs, side, stride) in enumerate(convolutions):
                self._add(outputs, side, stride=stride)
                self.names.append((f"blocks.{stage}.{number}.conv", f"blocks.{stage}.{number}.bn1"))
        ends = []
        for stage, blocks in enumerate((_FINE, _COARSE), len(_STEM)):
            for number, block in enumerate(blocks):
                parts = [f"blocks.{stage}.{number}.{part}" for part in self._bottleneck(*block, not number)]
                self.names += [(f"{part}.conv", f"{part}.bn") for part in parts]
            ends.append(len(self.layers) - 1)
        self._add(_FINE[-1][0], 1, rectified=False, enlarged=True, adds=ends[0])
        for block in _NECK:
            self._bottleneck(*block, False)
        self._add(HIDDEN, 1)
        self._add(OUTPUTS, 1, rectified=False)

    def _bottleneck(self, outputs: int, first: int, expansion: int, second: int, halves: bool) -> list[str]:
        before = len(self.layers) - 1
        if first:
            self._add(self._channels, first, depthwise=True, rectified=False)
        self._add(self._channels * expansion, 1)
        if second:
            self._add(self._channels, second, stride=1 + halves, depthwise=True)
        self._add(outputs, 1, rectified=False, adds=None if halves else before)
        return ["dw_start"] * bool(first) + ["pw_exp"] + ["dw_mid"] * bool(second) + ["pw_proj"]

    def _add(self, outputs: int, side: int, stride: int = 1, depthwise: bool = False, **more: Any) -> None:
        weights = np.zeros((outputs, 1 if depthwise else self._channels, side, side), np.float32)
        bias = np.zeros(outputs, np.float32)
        self.layers.append(NearLayer(weights, bias, stride, side // 2, depthwise, **more))
        self._channels = outputs
