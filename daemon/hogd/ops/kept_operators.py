"""Keeps the operators that the array functions configured, so that calling one in a loop only runs it."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import pyopencl as cl

from hogd.errors import InputError
from hogd.ops.device import Device, device_errors, resolve_device

KEPT = 8

Configured = TypeVar("Configured")


@contextmanager
def borrowed(
    configure: Callable[..., Configured], device: str | Device, **parameters: Any
) -> Iterator[tuple[Configured, cl.CommandQueue]]:
    """Lends `configure(device, **parameters)` and a queue to one thread at a time."""
    for name, value in parameters.items():
        if not isinstance(value, Hashable):
            raise InputError(f"{name} is {value!r}; it must be a single value")
    device = resolve_device(device)
    with device_errors(device):
        configured, queue, lock = _kept(configure, device, **parameters)
        with lock:
            yield configured, queue


@functools.lru_cache(maxsize=KEPT, typed=True)
def _kept(
    configure: Callable[..., Any], device: Device, **parameters: Any
) -> tuple[Any, cl.CommandQueue, threading.Lock]:
    return configure(device, **parameters), device.queue(), threading.Lock()
