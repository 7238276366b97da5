"""The streams that run in one process, and the way from one configuration's streams to another's."""

from __future__ import annotations

import copy
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hogd.capture.sources import open_source
from hogd.capture.timeline import Timeline
from hogd.config.stream import StreamConfig
from hogd.core.errors import HogdError, InputError
from hogd.opencl.device import Device
from hogd.pipeline.settings import detector_settings
from hogd.pipeline.stream_analysis import StreamAnalysis
from hogd.service.streams.device_runner import DeviceRunner
from hogd.service.streams.reader import Reader
from hogd.service.streams.result_sink import ResultSink
from hogd.service.streams.stream import Stream

log = logging.getLogger(__name__)

_DRAIN_TIME = 2.0
"""Seconds that a stopped stream's frames in flight are waited for."""


def check_streams(configs: Mapping[str, StreamConfig]) -> None:
    """Refuses a model or a local recording that cannot be read, before anything is started or stopped."""
    opened = set()
    for name, config in configs.items():
        try:
            detector_settings(config)
            # Opening a pipe would use up its start.
            if not (config.live or config.is_url or config.source in opened or Path(config.source).is_fifo()):
                with open_source(config):
                    opened.add(config.source)
        except InputError as error:
            raise InputError(f"stream {name}: {error}") from None


@dataclass(frozen=True)
class Changes:
    added: list[str]
    restarted: list[str]
    removed: list[str]

    @classmethod
    def merged(cls, parts: list[Changes]) -> Changes:
        """A stream that one process removed and another added was restarted."""
        added = [name for part in parts for name in part.added]
        removed = [name for part in parts for name in part.removed]
        restarted = [name for part in parts for name in part.restarted]
        return cls(
            [name for name in added if name not in removed],
            restarted + [name for name in added if name in removed],
            [name for name in removed if name not in added],
        )

    def __str__(self) -> str:
        parts = [f"{verb} {', '.join(names)}" for verb, names in vars(self).items() if names]
        return "; ".join(parts) or "no stream changed"


class StreamGroup:
    """`status` and `stuck_for` may be read from any thread; the rest belongs to one."""

    def __init__(
        self, outputs: ResultSink, on_end: Callable[[], None], on_fault: Callable[[Exception], None]
    ) -> None:
        self.devices: list[Device] = []
        self._outputs = outputs
        self._on_end = on_end
        self._on_fault = on_fault
        # Both are replaced whole, never changed, as the heartbeat reads them.
        self._workers: dict[Device, DeviceRunner] = {}
        self._readers: dict[str, Reader] = {}

    @property
    def stuck_for(self) -> float:
        return max((worker.stuck_for for worker in self._workers.values()), default=0.0)

    @property
    def finished(self) -> bool:
        return all(stream.finished.is_set() for stream in self._streams())

    @property
    def errors(self) -> dict[str, HogdError]:
        return {stream.name: stream.error for stream in self._streams() if stream.error}

    def status(self) -> dict[str, dict[str, Any]]:
        return {stream.name: stream.status() for stream in self._streams()}

    def changes(self, configs: Mapping[str, StreamConfig], devices: list[Device]) -> Changes:
        return Changes(
            added=[name for name in configs if name not in self._readers],
            restarted=[
                name
                for name, reader in self._readers.items()
                if name in configs and _must_restart(reader, configs[name], devices)
            ],
            removed=[name for name in self._readers if name not in configs],
        )

    def apply(self, configs: Mapping[str, StreamConfig], devices: list[Device], changes: Changes) -> None:
        """Touches only the streams that `changes` names."""
        self.devices = devices
        old = {name: self._readers[name] for name in changes.restarted + changes.removed}
        _drain([reader.stream for reader in old.values()])
        readers = {name: reader for name, reader in self._readers.items() if name not in old}
        for position, (name, config) in enumerate(configs.items()):
            if name not in readers:
                worker = self._least_loaded(readers.values())
                analysis = StreamAnalysis(config, worker.device)
                stream = Stream(name, config, analysis, worker.scheduler, self._outputs)
                timeline = _timeline_after(old.get(name), config)
                readers[name] = Reader(stream, worker, self._outputs, timeline, position)
        self._readers = {name: readers[name] for name in configs}

    def stop(self, *, drain: bool) -> None:
        """`drain` waits for the frames in flight. Either way every zone is closed."""
        _drain(self._streams(), _DRAIN_TIME if drain else 0)
        for worker in self._workers.values():
            worker.stop()

    def _streams(self) -> list[Stream]:
        return [reader.stream for reader in self._readers.values()]

    def _least_loaded(self, readers: Iterable[Reader]) -> DeviceRunner:
        load = Counter(reader.worker.device for reader in readers if not reader.stream.finished.is_set())
        device = min(self.devices, key=lambda device: load[device])
        if device not in self._workers:
            self._workers = {**self._workers, device: DeviceRunner(device, self._on_end, self._on_fault)}
        return self._workers[device]


def _timeline_after(predecessor: Reader | None, config: StreamConfig) -> Timeline:
    """Under one name, an endless source's `frame` and `pts` carry on. A recording starts afresh."""
    return copy.copy(predecessor.timeline) if predecessor and (config.live or config.loop) else Timeline()


def _must_restart(reader: Reader, config: StreamConfig, devices: list[Device]) -> bool:
    stream = reader.stream
    return (
        stream.config != config
        or stream.error is not None
        or reader.worker.device not in devices
        or stream.settings.models != detector_settings(config).models  # A model file was replaced.
    )


def _drain(streams: list[Stream], seconds: float = _DRAIN_TIME) -> None:
    for stream in streams:
        stream.stop()
    deadline = time.monotonic() + seconds
    for stream in streams:
        if not stream.finished.wait(max(0.0, deadline - time.monotonic())):
            if stream.lane.in_flight:
                log.warning(
                    "%s: its last frames were still on the device, and are not published", stream.name
                )
            stream.end()
