"""Checks that a device computes what it should, before anything relies on it."""

from __future__ import annotations

import functools
import logging
from collections.abc import Iterator

import numpy as np

from hogd.core.errors import DeviceError, InputError
from hogd.core.values import Pixels
from hogd.engine.engine import Engine, Job
from hogd.engine.settings import DetectorSettings
from hogd.models.descriptors import OpenCvHog
from hogd.models.hog import HogModel
from hogd.opencl.device import Device, matching_devices

log = logging.getLogger(__name__)

KNOWN_BOXES = (
    (120.0, 32.0, 64.0, 128.0),
    (120.0, 48.0, 64.0, 128.0),
    (144.0, 16.0, 64.0, 128.0),
    (144.0, 32.0, 64.0, 128.0),
)
KNOWN_SCORES = (0.67289, 0.6722, 0.66922, 0.66283)
"""The best windows of `pattern` under `pattern_model`. A test derives them from the NumPy reference."""


def pattern() -> Pixels:
    y, x = np.mgrid[:176, :208]
    return ((x * x + 3 * x * y + 2 * y * y) // 48 % 256).astype(np.uint8)


def pattern_model() -> HogModel:
    descriptor = OpenCvHog()
    weights = (np.arange(descriptor.length) ** 2 % 101 - 50) / 250
    return HogModel(
        descriptor, weights.astype(np.float32), scale_step=1.25, window_threshold=-100, min_score=0
    )


@functools.cache
def self_test(device: Device) -> None:
    """Runs the whole pipeline on a pattern. Raises DeviceError with the cause."""
    settings = DetectorSettings((pattern_model(),), suppression="none")
    (found,) = Engine(device, slots=1, batch=1).stream(settings, [Job(pattern())])
    best = found.take(range(min(len(found), len(KNOWN_SCORES))))
    if not (
        len(best) == len(KNOWN_SCORES)
        and np.allclose(best.scores, KNOWN_SCORES, rtol=0, atol=2e-4)
        and np.allclose(best.boxes, KNOWN_BOXES, rtol=0, atol=0.02)
    ):
        raise DeviceError(f"{device.name} gave wrong results in its self-test; update its driver")


def working_devices(choice: str) -> list[Device]:
    """The devices that match and pass. For `auto`, a CPU serves only if no GPU does."""
    return list(_passing(choice))


def first_working_device(choice: str | Device) -> Device:
    if isinstance(choice, Device):
        return choice
    if not isinstance(choice, str):
        raise InputError(f"device is {choice!r}; it must be 'auto', 'cpu', 'gpu' or part of a device's name")
    return next(_passing(choice))


def _passing(choice: str) -> Iterator[Device]:
    candidates, passed = matching_devices(choice), False
    for device in candidates:
        if passed and device.is_cpu:  # A second CPU device is another driver for the same cores.
            return
        try:
            self_test(device)
        except DeviceError as error:
            if device is candidates[-1] and not passed:
                raise
            log.warning("%s; going on without this device", error)
        else:
            passed = True
            yield device
