"""Checks that a device computes what it should, before anything relies on it."""

from __future__ import annotations

import functools
import logging
import math
import zlib
from collections.abc import Iterator

import numpy as np

from hogd.core.errors import DeviceError, InputError
from hogd.core.values import Floats, Pixels, Size
from hogd.engine.engine import Engine, Job
from hogd.engine.settings import DetectorSettings
from hogd.models.descriptors import OpenCvHog
from hogd.models.head import Head, Layer
from hogd.models.hog import HogModel
from hogd.opencl.device import Device, device_errors, matching_devices
from hogd.opencl.launch import download
from hogd.ops.canny_edges import Canny
from hogd.ops.images import SLACK, Images

log = logging.getLogger(__name__)

KNOWN_BOXES = (
    (123.921, 35.623, 58.161, 117.504),
    (126.329, 18.424, 56.812, 117.453),
    (148.821, 0.965, 57.542, 118.104),
    (147.885, 17.912, 58.273, 118.341),
)
KNOWN_SCORES = (0.71891, 0.71872, 0.71643, 0.71073)
"""The objects in `pattern` under `pattern_model`. A test derives them from the NumPy reference."""
KNOWN_EDGES = 2021788113
"""The CRC-32 of the pattern's edges. A test derives it from OpenCV's."""
EDGE_THRESHOLDS = (100, 1200)

# Shaped as the bundled model's head is, so that the two share one compiled program.
_CROP = Size(32, 64)
_LAYERS = (
    ((16, 1, 5, 5), 2, 2),
    ((32, 16, 3, 3), 2, 1),
    ((32, 32, 3, 3), 1, 1),
    ((64, 32, 3, 3), 2, 1),
    ((64, 64, 3, 3), 1, 1),
    ((64, 64, 3, 3), 2, 1),
    ((128, 64, 4, 2), 1, 0),
    ((5, 128, 1, 1), 1, 0),
)


def pattern() -> Pixels:
    y, x = np.mgrid[:176, :208]
    return ((x * x + 3 * x * y + 2 * y * y) // 48 % 256).astype(np.uint8)


def pattern_model() -> HogModel:
    descriptor = OpenCvHog()
    layers = tuple(
        Layer(_weights(shape, 1.5 / math.prod(shape[1:]) ** 0.5), _weights(shape[:1], 0.1), stride, padding)
        for shape, stride, padding in _LAYERS
    )
    head = Head(_CROP, layers, linear_gain=1, candidates=len(KNOWN_SCORES), thinning=1)
    weights = _weights((descriptor.length,), 0.2)
    return HogModel(descriptor, weights, head=head, scale_step=1.25, window_threshold=-100, min_score=0)


def _weights(shape: tuple[int, ...], largest: float) -> Floats:
    steps = np.arange(math.prod(shape)).reshape(shape) ** 2 % 101 - 50
    return (steps * largest / 50).astype(np.float32)


@functools.cache
def self_test(device: Device) -> None:
    """Runs the whole pipeline, and the edge finder of camera health, on a pattern. Raises DeviceError."""
    for part, is_right in (("detections", _detects_rightly), ("edges", _finds_the_edges)):
        if not is_right(device):
            raise DeviceError(
                f"{device.name} gave wrong results in its self-test ({part}); update its driver"
            )


def _detects_rightly(device: Device) -> bool:
    settings = DetectorSettings((pattern_model(),), suppression="none")
    (found,) = Engine(device, slots=1, batch=1).stream(settings, [Job(pattern())])
    return (
        len(found) == len(KNOWN_SCORES)
        and np.allclose(found.scores, KNOWN_SCORES, rtol=0, atol=2e-4)
        and np.allclose(found.boxes, KNOWN_BOXES, rtol=0, atol=0.02)
    )


def _finds_the_edges(device: Device) -> bool:
    image = pattern()
    with device_errors(device):
        source = Images(device.upload(np.pad(image.ravel(), (0, SLACK))), Size.of(image), 0)
        canny, queue = Canny(device, source, *EDGE_THRESHOLDS, ties="opencv"), device.queue()
        canny.enqueue(queue)
        return zlib.crc32(download(queue, canny.edges.buffer, image.size, np.uint8).data) == KNOWN_EDGES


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
