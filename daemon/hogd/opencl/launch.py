"""Configure once, run per frame: kernels with their arguments bound, and the operators made of them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyopencl as cl
from numpy.typing import DTypeLike, NDArray


class Launch:
    """One kernel, ready to enqueue. The dimension after those of `items` counts the frames of a batch.

    `items` is rounded up to whole groups. Python ints and floats are passed as int and float.
    """

    def __init__(
        self, program: cl.Program, name: str, *arguments: Any, items: tuple[int, ...], group: tuple[int, ...]
    ) -> None:
        self.name = name
        self._kernel = cl.Kernel(program, name)
        self._arguments = list(arguments)  # A kernel does not own its buffers.
        self.rebind(*arguments)
        self._items = tuple(round_up(max(count, 1), size) for count, size in zip(items, group, strict=True))
        self._group = (*group, 1)

    def rebind(self, *arguments: Any) -> None:
        """Replaces the first arguments."""
        for position, argument in enumerate(map(_typed, arguments)):
            self._arguments[position] = argument
            self._kernel.set_arg(position, argument)

    def enqueue(self, queue: cl.CommandQueue, frames: int = 1) -> cl.Event:
        return cl.enqueue_nd_range_kernel(queue, self._kernel, (*self._items, frames), self._group)


class Operator:
    """Its constructor validates, allocates, builds and binds; `enqueue` does nothing else than that."""

    launches: list[Launch]

    def enqueue(self, queue: cl.CommandQueue, frames: int = 1) -> None:
        for launch in self.launches:
            launch.enqueue(queue, frames)


def download(
    queue: cl.CommandQueue, buffer: cl.Buffer, shape: int | tuple[int, ...], dtype: DTypeLike
) -> NDArray[Any]:
    """Waits for the queue and returns the start of a buffer."""
    array = np.empty(shape, dtype)
    if array.size:
        cl.enqueue_copy(queue, array, buffer)
    return array


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _typed(argument: Any) -> Any:
    if isinstance(argument, int):
        return np.int32(argument)
    return np.float32(argument) if isinstance(argument, float) else argument
