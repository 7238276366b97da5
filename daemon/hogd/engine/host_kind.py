"""For detectors that run outside the OpenCL device. Their work goes to a thread, so that slots overlap."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import ClassVar, cast

import numpy as np

from hogd.core.values import Detections, Pixels
from hogd.engine.kind import DetectorKind, Job, Scan, joined
from hogd.engine.settings import DetectorSettings
from hogd.engine.slot import Slot, Upload
from hogd.models.model import Model
from hogd.ops.box_list import BoxRows

host_thread = ThreadPoolExecutor(1, "detector")
"""One for the process: a detector has threads of its own, and two at once would fight for the cores."""


class HostScan(Scan):
    _work: Future[list[Detections]]

    @abstractmethod
    def detect(self, slot: Slot, position: int) -> Detections:
        """Runs on the host thread, once the slot's own work is done."""

    def start(self, slot: Slot, count: int) -> None:
        def work() -> list[Detections]:
            slot.finish()
            return [self.detect(slot, position) for position in range(count)]

        self._work = host_thread.submit(work)

    @property
    def done(self) -> bool:
        return self._work.done()

    def finish(self, outputs: Sequence[BoxRows], count: int) -> list[Detections]:
        return self._work.result()


class HostModel(Model):
    """The shortest way to a new kind: a subclass is constructed from the path of a file that ends in
    `suffix`, and sets `labels`. The stream's thresholds are applied to what `detect` returns.
    """

    suffix: ClassVar[str]
    labels: tuple[str, ...] = ("object",)

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def detect(self, image: Pixels) -> Detections:
        """`image` is BGR. Calls come one at a time."""


def kind_of_host_model(model_class: type[HostModel]) -> DetectorKind:
    class Kind(DetectorKind):
        model_type, suffix = model_class, model_class.suffix

        def load(self, path: Path) -> Model:
            return model_class(path)

        def configure(self, upload: Upload, settings: DetectorSettings) -> Scan:
            return _HostModelScan(settings)

    return Kind()


class _HostModelScan(HostScan):
    def __init__(self, settings: DetectorSettings) -> None:
        self._settings = settings
        self._frames: dict[int, Job] = {}

    def add(self, position: int, job: Job) -> None:
        self._frames[position] = job

    def detect(self, slot: Slot, position: int) -> Detections:
        frame = self._frames.pop(position).frame
        image = frame.image if frame else slot.images[position].copy()
        if image.ndim == 2:
            image = np.dstack([image] * 3)
        parts = []
        for model in self._settings.models:
            found = cast(HostModel, model).detect(image)
            parts.append(found.take(np.flatnonzero(self._settings.wanted(model, found))))
        return joined([Detections.empty(), *parts])
