"""Adds the windows of followed objects to a head's candidates."""

from __future__ import annotations

import numpy as np
import pyopencl as cl

from hogd.models.hog import HogModel
from hogd.opencl.device import Device
from hogd.opencl.launch import Launch, Operator
from hogd.ops.box_list import BoxList
from hogd.ops.focus import MOST_FOLLOWED

SAME_OBJECT = 0.55
"""A window of the search that overlaps a followed one by more than this shows the same object."""
SEARCHED = 16
"""So many of the others are kept, and any further ones that score above 0."""


class AddFollowed(Operator):
    """Fills `candidates`. `foci` is a buffer of FOCUS records; without a turn, all `searched` stay."""

    def __init__(self, device: Device, model: HogModel, searched: BoxList, foci: cl.Buffer) -> None:
        self.candidates = BoxList(device, searched.capacity + MOST_FOLLOWED, searched.batch)
        shape = (np.array(model.descriptor.window, np.float32), np.array(model.object_box, np.float32))
        arguments = (*searched.arguments, *self.candidates.arguments, foci, *shape, SAME_OBJECT, SEARCHED)
        self.launches = [
            Launch(
                device.program("follow"),
                "add_followed",
                *arguments,
                items=(device.group,),
                group=(device.group,),
            )
        ]
