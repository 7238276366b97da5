"""The head as a PyTorch module, and the way between that and a model file's layers."""

from __future__ import annotations

import math
from typing import cast

import torch
from torch import Tensor, nn

from hogd.core.values import Floats, Size
from hogd.models.head import CONTRAST_FLOOR, OUTPUTS, Head, Layer
from hogd.models.hog import HogModel

CONVOLUTIONS = ((16, 5, 2), (32, 3, 2), (32, 3, 1), (64, 3, 2), (64, 3, 1), (64, 3, 2))
"""Outputs, kernel side and stride of each. Outputs fill the widest vectors, of 16."""
HIDDEN = 128

_DELTA_UNIT = 0.2
"""Of the last layer's deltas while it learns, so that they start small."""


class Network(nn.Module):
    """Gives a logit and four deltas, which are relative to the window as in a model file."""

    def __init__(self, stages: list[nn.Sequential], scale: Tensor, shift: Tensor) -> None:
        super().__init__()
        self.stages = nn.Sequential(*stages)
        self.scale, self.shift = nn.Buffer(scale), nn.Buffer(shift)

    @classmethod
    def untrained(cls, crop: Size, model: HogModel) -> Network:
        stages, inputs, (width, height) = [], 1, crop
        for outputs, side, stride in CONVOLUTIONS:
            stages.append(_normalised(nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)))
            inputs, width, height = outputs, -(-width // stride), -(-height // stride)
        stages.append(_normalised(nn.Conv2d(inputs, HIDDEN, (height, width), bias=False)))
        stages.append(nn.Sequential(nn.Conv2d(HIDDEN, OUTPUTS, 1)))
        x, y, wide, tall = model.object_box
        scale = torch.tensor([1, *(_DELTA_UNIT * unit for unit in (wide, tall, 1, 1))])
        shift = torch.tensor([-1, x + wide / 2 - 0.5, y + tall / 2 - 0.5, math.log(wide), math.log(tall)])
        return cls(stages, scale, shift)

    @classmethod
    def of(cls, head: Head) -> Network:
        stages = []
        for layer in head.layers:
            outputs, inputs, height, width = layer.weights.shape
            convolution = nn.Conv2d(inputs, outputs, (height, width), layer.stride, layer.padding)
            convolution.load_state_dict(
                {"weight": torch.tensor(layer.weights), "bias": torch.tensor(layer.bias)}
            )
            stages.append(nn.Sequential(convolution, *([] if layer is head.layers[-1] else [nn.ReLU()])))
        return cls(stages, torch.ones(OUTPUTS), torch.zeros(OUTPUTS))

    def forward(self, crops: Tensor) -> Tensor:
        return self.decide(self.features(crops))

    def features(self, crops: Tensor) -> Tensor:
        """The input of the last two layers, for (N, height, width) grey levels."""
        variance, mean = torch.var_mean(crops, (1, 2), correction=0, keepdim=True)
        normalised = (crops - mean) * (variance + CONTRAST_FLOOR**2).rsqrt()
        return self.stages[:-2](normalised[..., None].permute(0, 3, 1, 2))

    def decide(self, features: Tensor) -> Tensor:
        hidden = self.stages[-2](features)
        with torch.autocast(features.device.type, enabled=False):
            return self.stages[-1](hidden.float()).flatten(1) * self.scale + self.shift

    @torch.no_grad()
    def layers(self) -> tuple[Layer, ...]:
        """With the batch normalisation and the output's units folded into the weights."""
        layers = []
        for stage in self.stages:
            assert isinstance(stage, nn.Sequential)
            convolution = stage[0]
            assert isinstance(convolution, nn.Conv2d)
            if len(stage) > 1 and isinstance(norm := stage[1], nn.BatchNorm2d):
                convolution = nn.utils.fuse_conv_bn_eval(convolution.eval(), norm.eval())
            weights, bias = convolution.weight, cast(Tensor, convolution.bias)
            if stage is self.stages[-1]:
                weights, bias = weights * self.scale[:, None, None, None], bias * self.scale + self.shift
            stride, padding = convolution.stride[0], int(convolution.padding[0])
            layers.append(Layer(_array(weights), _array(bias), stride, padding))
        return tuple(layers)


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().cpu().contiguous().numpy().copy()


def _normalised(convolution: nn.Conv2d) -> nn.Sequential:
    return nn.Sequential(convolution, nn.BatchNorm2d(convolution.out_channels), nn.ReLU(inplace=True))
