"""The best of a frame's hits, as windows in the frame's coordinates."""

from __future__ import annotations

import numpy as np

from hogd.opencl.device import Device
from hogd.opencl.launch import Launch, Operator
from hogd.ops.box_list import BoxList
from hogd.ops.window_scores import WindowScores

_PLACEMENT = np.dtype([("window", np.float32, 2), ("numbers", np.int32, 4)])
_MOST_TO_COUNT = 8192
_ROOM_PER_STRONG_HIT = 16


class BestWindows(Operator):
    """Fills `target` best first, ties in scan order, and marks it as overflowed if hits were left out.

    `whole_pixels` rounds each window's corner and size, as OpenCV does. With `usual`, only that many are
    kept, unless there are so many hits above 0 that they need more room, as in a crowd.
    """

    def __init__(
        self,
        device: Device,
        scores: WindowScores,
        target: BoxList,
        *,
        whole_pixels: bool = False,
        usual: int | None = None,
    ) -> None:
        descriptor, levels = scores.descriptor, scores.blocks.levels
        place = np.rint if whole_pixels else np.asarray
        placements = np.zeros(len(levels), _PLACEMENT)
        edges, edge_count = [], 0
        for index, (level, record) in enumerate(zip(levels, scores.blocks.records, strict=True)):
            lefts, tops = (place(level.block_edges(descriptor, axis)) for axis in (0, 1))
            numbers = (record["first_block"], len(lefts), edge_count, edge_count + len(lefts))
            placements[index] = (place(np.multiply(descriptor.window, level.scale)), numbers)
            edges += [lefts, tops]
            edge_count += len(lefts) + len(tops)

        usual = usual or target.capacity
        program = device.program(
            "best_windows",
            SORTED=device.lanes > 1 or usual > _MOST_TO_COUNT,
            ROOM_PER_STRONG_HIT=_ROOM_PER_STRONG_HIT,
        )
        chosen = device.allocate(8 * target.capacity * target.batch)
        self.launches = [
            Launch(
                program,
                "choose_hits",
                scores.hits,
                scores.window_count,
                scores.hit_counts,
                usual,
                chosen,
                *target.arguments,
                items=(device.group,),
                group=(device.group,),
            ),
            Launch(
                program,
                "place_windows",
                chosen,
                device.upload(placements),
                len(levels),
                device.upload(np.concatenate(edges).astype(np.float32)),
                *target.arguments,
                items=(target.capacity,),
                group=(min(64, device.max_group),),
            ),
        ]
