"""The grouping of `cv2.HOGDescriptor.detectMultiScale`."""

from __future__ import annotations

import numpy as np

from hogd.opencl.device import Device
from hogd.opencl.launch import Launch, Operator
from hogd.ops.box_list import BoxList

_CLUSTER_BYTES = 64


class Grouping(Operator):
    """Merges the similar boxes of `source`, whose corners are whole numbers, into `target`, best first.

    A cluster needs more than `threshold` members; at 0 or below, nothing is merged. Either way the boxes are
    then cut to the image. `target` has overflowed if `source` has, or if a box did not fit.
    """

    def __init__(
        self, device: Device, source: BoxList, target: BoxList, image_size: tuple[int, int], threshold: int
    ) -> None:
        on_cpu = device.lanes > 1
        # Joins wait on memory, so a GPU spreads them over many items.
        program = device.program("grouping", TILE=32 if on_cpu else 4)
        spread = (4 * device.handle.max_compute_units, 1) if on_cpu else (min(source.capacity, 512), 128)
        rows = source.batch * source.capacity
        parents = device.upload(np.tile(np.arange(source.capacity, dtype=np.int32), source.batch))
        link = Launch(
            program, "link_similar", *source.arguments, parents, items=spread, group=(device.group, 1)
        )
        merge = Launch(
            program,
            "merge_clusters",
            *source.arguments,
            *target.arguments,
            parents,
            device.allocate(rows * _CLUSTER_BYTES),
            device.allocate(rows * 16),
            *map(int, (*image_size, max(threshold, 0))),
            items=(device.group,),
            group=(device.group,),
        )
        self.launches = [link, merge] if threshold > 0 else [merge]
