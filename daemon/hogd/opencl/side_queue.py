"""Runs a chain of small launches beside other work, which fills the device while they wait for each other."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import pyopencl as cl

from hogd.opencl.device import Device
from hogd.opencl.launch import Launch, Operator


class SideQueue:
    """`operators` run after all that comes before `fork`, and before all that comes after `join`."""

    def __init__(self, device: Device, name: str, operators: Sequence[Operator]) -> None:
        self._queue, self._operators = device.queue(), operators
        self._forked: cl.Event
        self.fork, self.join = Operator(), Operator()
        self.fork.launches, self.join.launches = (
            [_Step(f"before_{name}", self._fork)],
            [_Step(name, self._join)],
        )

    def _fork(self, queue: cl.CommandQueue, frames: int) -> cl.Event:
        self._forked = cl.enqueue_marker(queue)
        return self._forked

    def _join(self, queue: cl.CommandQueue, frames: int) -> cl.Event:
        queue.flush()
        cl.enqueue_barrier(self._queue, wait_for=[self._forked])
        for operator in self._operators:
            operator.enqueue(self._queue, frames)
        done = cl.enqueue_marker(self._queue)
        self._queue.flush()
        return cl.enqueue_barrier(queue, wait_for=[done])


class _Step(Launch):
    def __init__(self, name: str, enqueue: Callable[[cl.CommandQueue, int], cl.Event]) -> None:
        self.name, self._enqueue = name, enqueue

    def enqueue(self, queue: cl.CommandQueue, frames: int = 1) -> cl.Event:
        return self._enqueue(queue, frames)
