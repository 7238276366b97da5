"""Copies frames into a slot's pinned memory. For one fast source on a GPU, that is the slowest step."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hogd.core.values import Pixels
from hogd.opencl.device import Device

Copy = Callable[[Pixels, Pixels], None]

_WORTH_SHARING = 1_500_000
"""Bytes. A smaller frame is copied before the helpers have woken."""

_helpers = ThreadPoolExecutor(2, "copy")


def fastest_copy(device: Device) -> Copy:
    """A CPU device has better use for the other cores."""
    return np.copyto if device.is_cpu else copy_in_bands


def copy_in_bands(target: Pixels, image: Pixels) -> None:
    """On three threads, as one core draws only a part of the memory's bandwidth."""
    if image.nbytes < _WORTH_SHARING:
        np.copyto(target, image)
        return
    own = len(image) * 2 // 5  # This thread starts first, so it takes more.
    middle = (own + len(image)) // 2
    bands = slice(own, middle), slice(middle, None)
    try:
        copies = [_helpers.submit(np.copyto, target[band], image[band]) for band in bands]
    except RuntimeError:  # The pool closes when the main thread ends, and other threads may run on.
        copies, own = [], len(image)
    np.copyto(target[:own], image[:own])
    for copy in copies:
        copy.result()
