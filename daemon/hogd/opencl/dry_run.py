"""Tells how much memory some work would take, without taking it or compiling anything."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import NDArray

from hogd.opencl.device import Device


class DryRun(Device):
    """Stands in for a device while operators are configured. They can never run."""

    def __init__(self, device: Device) -> None:
        self.__dict__ = {**device.__dict__, "context": device.context}
        self.host_bytes = 0
        """What the buffers would take of the process's own memory."""

    def pinned(self, queue: cl.CommandQueue, size: int) -> NDArray[np.uint8]:
        self.host_bytes += size
        return np.empty(size, np.uint8)

    def build(self, name: str, text: str, **defines: Any) -> Any:
        return None

    def _new_buffer(self, size: int, cure: str) -> cl.Buffer:
        self.host_bytes += size if self.shares_memory else 0
        return cl.Buffer(self.context, cl.mem_flags.READ_WRITE, 1)
