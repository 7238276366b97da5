"""What to look for in a stream, and how."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from hogd.core.errors import InputError
from hogd.core.values import Detections, Polygon
from hogd.models.model import Model

PyramidKind = Literal["linear", "orb", "half"]
SuppressionKind = Literal["overlap", "distance", "none"]

SMALLEST_HEIGHT = 8


@dataclass(frozen=True)
class DetectorSettings:
    """Streams whose settings and frame size are equal share programs and buffers."""

    models: tuple[Model, ...]
    min_height: float | None = None
    """Smallest object, in pixels. None: the height at which the frame needs no scaling."""
    max_height: float | None = None
    min_score: float | None = None
    """None: each model's own default."""
    pyramid: PyramidKind = "linear"
    scale_step: float | None = None
    """Of the linear pyramid. None: the first model's own."""
    suppression: SuppressionKind = "overlap"
    min_distance: float = 1.0
    """Between box centres, in pixels, for suppression by distance."""
    masks: tuple[Polygon, ...] = ()
    """Objects whose foot point lies well inside one of these are not looked for."""

    def __post_init__(self) -> None:
        if not self.models:
            raise InputError("no model was given; at least one is needed")
        self._require_between("min_height", SMALLEST_HEIGHT, math.inf)
        self._require_between("max_height", self.min_height or SMALLEST_HEIGHT, math.inf)
        self._require_between("min_score", 0, 1)
        self._require_between("scale_step", 1.01, 4)
        self._require_between("min_distance", 0, math.inf)
        for name, kinds in (("pyramid", get_args(PyramidKind)), ("suppression", get_args(SuppressionKind))):
            if getattr(self, name) not in kinds:
                raise InputError(f"{name} is {getattr(self, name)!r}; it must be one of {', '.join(kinds)}")

    def threshold(self, model: Model) -> float:
        return model.min_score if self.min_score is None else self.min_score

    def wanted(self, model: Model, found: Detections) -> NDArray[np.bool_]:
        """Which of a model's detections have the score and the height that are asked for."""
        return (found.scores >= self.threshold(model)) & (found.boxes[:, 3] <= (self.max_height or math.inf))

    def _require_between(self, name: str, low: float, high: float) -> None:
        value = getattr(self, name)
        if value is None:
            return
        if not isinstance(value, Real):
            raise InputError(f"{name} is {value!r}; it must be a number")
        if not (low <= float(value) <= high and math.isfinite(value)):
            rule = f"at least {low:g}" if high == math.inf else f"between {low:g} and {high:g}"
            raise InputError(f"{name} is {value:g}; it must be {rule}")
