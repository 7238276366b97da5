"""Models from weights that were trained elsewhere."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hogd.core.errors import InputError
from hogd.core.values import Floats
from hogd.models.descriptors import CellHog
from hogd.models.files import save_model
from hogd.models.hog import HogModel


def import_cell_model(
    path: str | Path,
    coefficients: ArrayLike,
    descriptor: CellHog,
    *,
    label: str = "object",
    threshold: float = 0.0,
    object_box: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0),
    padding: int = 0,
) -> None:
    """Writes a model file from Compute Library's plain array: the weights in its order, then the bias.

    A window whose linear score is `threshold` gets the score 0.5, which is the model's default `min_score`.
    `object_box` is x, y, width and height of the object, as fractions of the window.
    `padding` is how many pixels a window may hang over the frame's edge.
    """
    values = cell_coefficients(coefficients, descriptor)
    model = HogModel(
        descriptor,
        values[:-1],
        float(values[-1]),
        label,
        object_box,
        padding,
        window_threshold=threshold - 1,
        calibration=(1.0, -threshold),
    )
    save_model(model, path)


def cell_coefficients(coefficients: ArrayLike, descriptor: CellHog) -> Floats:
    check_cell_descriptor(descriptor)
    values = np.asarray(coefficients, np.float32).ravel()
    if values.size != descriptor.length + 1:
        raise InputError(
            f"the model has {values.size} values; it must have {descriptor.length} weights and then a bias"
        )
    if not np.isfinite(values).all():
        raise InputError("the model's weights hold NaN or infinity")
    return values


def check_cell_descriptor(descriptor: object) -> None:
    if not isinstance(descriptor, CellHog):
        raise InputError(f"the descriptor is a {type(descriptor).__name__}; it must be a hogd.ops.CellHog")
