"""A short vector for each box, by which the tracker tells objects apart."""

from __future__ import annotations

import numpy as np

from hogd.core.values import Floats, Pixels
from hogd.opencl.device import Device
from hogd.opencl.launch import Launch, Operator
from hogd.ops.box_list import BoxList
from hogd.ops.images import Images

STRIPES = 6
MIDDLE = 0.5
"""The share of a box's width that is looked at. The rest is mostly background."""
APPEARANCE_BYTES = 8 * STRIPES


class Appearance(Operator):
    """Fills the appearance of `objects`, a list that was made with APPEARANCE_BYTES, from grey frames."""

    def __init__(self, device: Device, frames: Images, objects: BoxList) -> None:
        program = device.program("appearance", STRIPES=STRIPES, MIDDLE=MIDDLE)
        arguments = (frames.buffer, frames.offset, frames.frame_stride, *frames.size, *objects.arguments)
        self.launches = [
            Launch(program, "describe_boxes", *arguments, items=(device.group,), group=(device.group,))
        ]


def unit_vectors(rows: Pixels) -> Floats:
    """Each stripe's shares sum to 1, so every row has the same length, but for rounding."""
    return rows * np.float32(1 / (255 * STRIPES**0.5))
