"""What a stream looked like when each of its tiles was last scanned."""

from __future__ import annotations

import numpy as np

from hogd.core.values import Size
from hogd.engine.focus_grid import FocusGrid
from hogd.engine.slot import Upload
from hogd.opencl.device import Device
from hogd.opencl.launch import Launch, Operator
from hogd.ops.focus import FOCUS, TILES
from hogd.ops.images import Images


class _ChangedTiles(Operator):
    def __init__(self, device: Device, frames: Images, tiles: FocusGrid) -> None:
        self.launches = [
            Launch(
                device.program("changed_tiles"),
                "changed_tiles",
                frames.buffer,
                np.zeros(4, np.int32),
                device.allocate(frames.frame_stride),
                *frames.size,
                tiles.side,
                items=(tiles.grid.width, tiles.grid.height),
                group=(min(64, device.max_group), 1),
            )
        ]


class MotionGate:
    """One for each gated stream. Pass it with every grey frame, and keep one frame in flight at most."""

    def __init__(self) -> None:
        self.active = np.ones(TILES, np.uint64)
        """The last finished frame's tiles that changed or were kept, as a row of bits for each row."""
        self.launch: Launch
        self._made_for: tuple[object, Size] | None = None
        self._bound_to: tuple[Upload, int, bool] | None = None

    @property
    def closed(self) -> bool:
        return not np.count_nonzero(self.active)

    def bind(self, upload: Upload, frame: int, tiles: FocusGrid, compare: bool) -> bool:
        """Readies `launch`, and returns whether it compares. If not, it takes the frame as the reference."""
        device, frames = upload.device, upload.frames
        if self._made_for != (device, frames.size):
            self._made_for, self._bound_to, compare = (device, frames.size), None, False
            (self.launch,) = _ChangedTiles(device, frames, tiles).launches
        if self._bound_to != (upload, frame, compare):
            self._bound_to = (upload, frame, compare)
            active = frame * FOCUS.itemsize + FOCUS.fields["active"][1]  # type: ignore[index]
            request = np.array([frames.offset + frame * frames.frame_stride, active, compare, 0], np.int32)
            self.launch.rebind(frames.buffer, request)
        return compare
