"""The near stage as a PyTorch module, and the way between that and a model file's layers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from hogd.core.errors import InputError
from hogd.core.values import Floats
from hogd.models.head import CONTRAST_FLOOR
from hogd.models.near import NearLayer
from hogd.training.near.architecture import Architecture

_FIRST_LOGIT = -4.0


class NearNetwork(nn.Module):
    """Gives (N, 5, rows, columns): for each cell a logit, and the deltas from its window to a box."""

    def __init__(self, layers: Sequence[NearLayer], normalised: bool) -> None:
        super().__init__()
        self._layers, self.channels = layers, layers[-2].weights.shape[1]
        self.convolutions, self.norms = nn.ModuleList(), nn.ModuleList()
        for layer in layers:
            outputs, inputs, side, _ = layer.weights.shape
            groups, plain = outputs if layer.depthwise else 1, not normalised or layer is layers[-1]
            self.convolutions.append(
                nn.Conv2d(inputs * groups, outputs, side, layer.stride, layer.padding, 1, groups, plain)
            )
            self.norms.append(nn.Identity() if plain else nn.BatchNorm2d(outputs))

    @classmethod
    def untrained(cls, body: Mapping[str, Tensor] | None) -> NearNetwork:
        """`body` holds the weights of timm's mobilenetv4_conv_small."""
        architecture = Architecture()
        network = cls(architecture.layers, normalised=True)
        state = network.state_dict()
        last = f"convolutions.{len(architecture.layers) - 1}"
        state[f"{last}.weight"] *= 0.1
        state[f"{last}.bias"].zero_()[0] = _FIRST_LOGIT
        if body is not None:
            try:
                network.load_state_dict(state | _renamed(body, architecture.names))
            except (KeyError, RuntimeError) as error:
                raise InputError("--body does not hold the weights of a mobilenetv4_conv_small") from error
        return network

    @classmethod
    def of(cls, layers: Sequence[NearLayer]) -> NearNetwork:
        network = cls(layers, normalised=False)
        for convolution, layer in zip(network.convolutions, layers, strict=True):
            convolution.load_state_dict(
                {"weight": torch.tensor(layer.weights), "bias": torch.tensor(layer.bias)}
            )
        return network

    def forward(self, levels: Tensor) -> Tensor:
        return self.decide(self.features(levels))

    def features(self, levels: Tensor) -> Tensor:
        """The input of the last two layers, for (N, height, width) grey levels."""
        variance, mean = torch.var_mean(levels, (1, 2), correction=0, keepdim=True)
        values = ((levels - mean) * (variance + CONTRAST_FLOOR**2).rsqrt())[..., None].permute(0, 3, 1, 2)
        outputs: list[Tensor] = []
        for number, layer in enumerate(self._layers[:-2]):
            values = self._run(number, values)
            outputs.append(values := values if layer.adds is None else values + outputs[layer.adds])
        return values

    def decide(self, features: Tensor) -> Tensor:
        hidden = self._run(-2, features)
        with torch.autocast(features.device.type, enabled=False):
            return self._run(-1, hidden.float())

    def _run(self, number: int, values: Tensor) -> Tensor:
        layer = self._layers[number]
        if layer.enlarged:
            values = functional.interpolate(values, scale_factor=2)
        values = self.norms[number](self.convolutions[number](values))
        return values.relu_() if layer.rectified else values

    @torch.no_grad()
    def layers(self) -> tuple[NearLayer, ...]:
        """With the batch normalisation folded into the weights."""
        layers = []
        for layer, convolution, norm in zip(self._layers, self.convolutions, self.norms, strict=True):
            assert isinstance(convolution, nn.Conv2d)
            if isinstance(norm, nn.BatchNorm2d):
                convolution = nn.utils.fuse_conv_bn_eval(convolution.eval(), norm.eval())
            assert convolution.bias is not None
            layers.append(replace(layer, weights=halved(convolution.weight), bias=halved(convolution.bias)))
        return tuple(layers)


def _renamed(body: Mapping[str, Tensor], names: Sequence[tuple[str, str]]) -> dict[str, Tensor]:
    state = {}
    for number, (convolution, norm) in enumerate(names):
        state[f"convolutions.{number}.weight"] = body[f"{convolution}.weight"]
        for part in ("weight", "bias", "running_mean", "running_var"):
            state[f"norms.{number}.{part}"] = body[f"{norm}.{part}"]
    state["convolutions.0.weight"] = state["convolutions.0.weight"].sum(1, keepdim=True)  # Colour to grey.
    return state


def halved(tensor: Tensor) -> Floats:
    """Rounded to float16, which halves the model's file and changes nothing that shows."""
    return tensor.detach().cpu().contiguous().half().float().numpy()
