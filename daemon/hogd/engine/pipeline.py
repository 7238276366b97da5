"""The slots for one kind of work: one frame shape under one set of settings."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hogd.core.errors import InputError
from hogd.core.values import MAX_FRAME_SIDE, Detections, Focus, Pixels, Size
from hogd.engine.copying import Copy
from hogd.engine.detection import configure_detection, read_detections
from hogd.engine.motion_gate import MotionGate
from hogd.engine.scales import scales_for
from hogd.engine.settings import DetectorSettings
from hogd.engine.slot import Slot
from hogd.engine.tiles import Tiles
from hogd.opencl.device import Device

_GPU_BATCH_PIXELS = 100_000_000
_LARGEST_BATCH = 16
_UNCHANGED = replace(Detections.empty(), gated=True)


class Job(NamedTuple):
    image: Pixels
    focus: Focus | None = None
    gate: MotionGate | None = None
    limited_range: bool = False
    """As in Frame; for grey images."""


def batch_for(device: Device, level_pixels: int) -> int:
    """A GPU needs many pixels a launch to be full. A CPU gains nothing from them, and loses its cache."""
    if device.is_cpu:
        return 1
    affordable = min(_GPU_BATCH_PIXELS, device.handle.global_mem_size // 256)
    return max(1, min(_LARGEST_BATCH, affordable // max(level_pixels, 1)))


def check_frame_size(size: Size) -> None:
    if max(size) > MAX_FRAME_SIDE:
        raise InputError(f"the frame is {size}; the limit is {MAX_FRAME_SIDE}x{MAX_FRAME_SIDE}")
    if min(size) < 1:
        raise InputError(f"the frame is {size}; it must have at least one pixel")


class Pipeline:
    def __init__(
        self, device: Device, settings: DetectorSettings, shape: tuple[int, ...], batch: int | None = None
    ) -> None:
        size = Size(shape[1], shape[0])
        check_frame_size(size)
        scales = {scale for scales in scales_for(settings, size).values() for scale in scales}
        pixels = sum(scale.size.width * scale.size.height for scale in scales)
        self.batch = batch or batch_for(device, max(pixels, size.width * size.height))
        self.settings, self.shape = settings, shape
        self.tiles = Tiles(size, settings.masks)
        configure = functools.partial(configure_detection, settings=settings)
        self.new_slot = functools.partial(Slot, device, shape, self.batch, configure)
        self.idle: list[Slot] = []

    def warm_up(self, slots: int) -> None:
        """Makes the slots and runs one, as some drivers finish compiling only at a kernel's first launch."""
        self.idle = [self.new_slot() for _ in range(slots)]
        batch = Batch(self)
        batch.add(Job(np.zeros(self.shape, np.uint8)))
        batch.slot.foci[0]["narrowed"], batch.slot.foci[0]["active"] = True, 0
        batch.start()
        batch.finish()


class Batch:
    """Borrows a slot from a pipeline until it is finished."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self.slot = pipeline.idle.pop() if pipeline.idle else pipeline.new_slot()
        self._gates: dict[int, MotionGate] = {}
        self._gated: list[bool] = []
        # On a CPU, launches that find nothing to do cost more than asking the gates first.
        self._gates_first = self.slot.upload.device.is_cpu

    @property
    def full(self) -> bool:
        return len(self._gated) == self.pipeline.batch

    def add(self, job: Job, copy: Copy = np.copyto) -> None:
        """Copies the image, so its owner may reuse it."""
        frame, (image, focus, gate, limited_range) = len(self._gated), job
        copy(self.slot.images[frame], image)
        self.slot.limited_range[frame] = limited_range
        compares = False
        if gate:
            wanted = bool(focus and focus.changed_only)
            compares = gate.bind(self.slot.upload, frame, self.pipeline.tiles, wanted)
            self._gates[frame] = gate
        self.pipeline.tiles.write(self.slot.foci, frame, focus, compares)
        self._gated.append(compares or bool(focus and focus.band))
        keeps = focus is not None and focus.keep is not None and len(focus.keep) > 0
        self._gates_first &= compares and not keeps

    def start(self) -> None:
        self.slot.send(len(self._gated), [gate.launch for gate in self._gates.values()])
        if not self._gates_first:
            self.slot.scan(len(self._gated))

    def finish(self) -> list[Detections]:
        found = self._found()
        self.pipeline.idle.append(self.slot)
        return found

    def _found(self) -> list[Detections]:
        slot, models = self.slot, self.pipeline.settings.models
        outputs = slot.finish()
        for frame, gate in self._gates.items():
            gate.closed = not np.count_nonzero(slot.foci["active"][frame])
        if self._gates_first:
            if all(gate.closed for gate in self._gates.values()):
                return [_UNCHANGED] * len(self._gated)
            slot.scan(len(self._gated))
            outputs = slot.finish()
        return [read_detections(models, outputs, frame, gated) for frame, gated in enumerate(self._gated)]
