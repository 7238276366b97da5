"""The small convolutional network that takes a second look at the best windows."""

from __future__ import annotations

from dataclasses import dataclass

from hogd.values import Floats, Size


@dataclass(frozen=True, eq=False)
class Layer:
    """A convolution. A dense layer is one whose kernel covers its whole input."""

    weights: Floats
    """(outputs, inputs, kernel height, kernel width)."""
    bias: Floats
    stride: int = 1
    padding: int = 0


@dataclass(frozen=True, eq=False)
class Head:
    """Turns a window's pixels into a logit and four box deltas. A ReLU follows every layer but the last."""

    crop: Size
    """The window is resampled to this size."""
    layers: tuple[Layer, ...]
    linear_gain: float = 0.0
    """The refined score is the logit plus this much of the linear score."""
    candidates: int = 128
    """How many windows of a frame are refined."""
    thinning: float = 0.65
    """A window that overlaps a better one by more than this is no candidate."""
