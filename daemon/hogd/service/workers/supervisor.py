"""All of the daemon's streams: its own fleet, and camera processes when one interpreter is not enough."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

from hogd.config.daemon import Config
from hogd.config.stream import StreamConfig
from hogd.core.errors import HogdError
from hogd.engine.self_test import working_devices
from hogd.opencl.device import Device
from hogd.outputs.dispatcher import Dispatcher
from hogd.service.streams.stream_group import Changes, StreamGroup, check_streams
from hogd.service.workers.process import ProcessWorker

CAMERAS_IN_ONE_PROCESS = 24
CAMERAS_PER_ANNEX = 16


def annexes_wanted(config: Config, devices: list[Device]) -> int:
    """A CPU device is the limit long before the interpreter is."""
    if config.camera_processes != "auto":
        return config.camera_processes
    cameras = sum(stream.live for stream in config.streams.values())
    if devices[0].is_cpu or cameras <= CAMERAS_IN_ONE_PROCESS:
        return 0
    return min(-(-cameras // CAMERAS_PER_ANNEX), (os.cpu_count() or 1) // 2)


class Supervisor:
    """A stream stays in the process that it started in. Any thread may read `status` and `stuck_for`."""

    def __init__(
        self, outputs: Dispatcher, on_end: Callable[[], None], on_fault: Callable[[Exception], None]
    ) -> None:
        self._fleet = StreamGroup(outputs, on_end, on_fault)
        self._new_annex = lambda: ProcessWorker(outputs, on_end, on_fault)
        self._annexes: tuple[ProcessWorker, ...] = ()
        self._names: tuple[str, ...] = ()

    @property
    def devices(self) -> list[Device]:
        return self._fleet.devices

    @property
    def stuck_for(self) -> float:
        return max([self._fleet.stuck_for, *(annex.stuck_for for annex in self._annexes)])

    @property
    def finished(self) -> bool:
        return self._fleet.finished and all(annex.report.finished for annex in self._annexes)

    @property
    def errors(self) -> dict[str, HogdError]:
        distant = (annex.report.errors for annex in self._annexes)
        return self._fleet.errors | {name: error for errors in distant for name, error in errors.items()}

    def status(self) -> dict[str, dict[str, Any]]:
        streams = self._fleet.status()
        for annex in self._annexes:
            streams |= annex.status()
        return {name: streams[name] for name in self._names if name in streams}

    def check(self, config: Config) -> None:
        """Raises whatever would keep `apply` from starting a stream."""
        for annex in self._annexes:
            annex.check()
        changes = self._fleet.changes(config.streams, working_devices(config.device))
        check_streams({name: config.streams[name] for name in changes.added + changes.restarted})

    def apply(self, config: Config) -> Changes:
        devices = working_devices(config.device)
        own, *shares = self._share_out(config, annexes_wanted(config, devices))
        self._annexes += tuple(self._new_annex() for _ in shares[len(self._annexes) :])
        for annex, share in zip(self._annexes, shares, strict=True):
            annex.apply(share, config.device)
        parts = [annex.changes() for annex in self._annexes]
        parts.append(self._fleet.changes(own, devices))
        self._fleet.apply(own, devices, parts[-1])
        self._names = tuple(config.streams)

        idle = [annex for annex in self._annexes if not annex.streams]
        self._annexes = tuple(annex for annex in self._annexes if annex.streams)
        for annex in idle:
            annex.stop()
            annex.join()
        return Changes.merged(parts)

    def stop(self, *, drain: bool) -> None:
        for annex in self._annexes:
            annex.stop()
        self._fleet.stop(drain=drain)
        for annex in self._annexes:
            annex.join()

    def _share_out(self, config: Config, annexes: int) -> list[dict[str, StreamConfig]]:
        """The streams of this process, then those of each annex. A new camera goes where there are fewest."""
        homes = dict.fromkeys(self._names, 0)
        homes |= {name: place for place, annex in enumerate(self._annexes, 1) for name in annex.streams}
        shares: list[dict[str, StreamConfig]] = [{} for _ in range(1 + max(annexes, len(self._annexes)))]
        for name, stream in sorted(config.streams.items(), key=lambda item: item[0] not in homes):
            emptiest = min(shares[1 : 1 + annexes] or shares[:1], key=len)
            share = shares[0] if not stream.live else shares[homes[name]] if name in homes else emptiest
            share[name] = stream
        while len(shares) > 1 + len(self._annexes) and not shares[-1]:
            shares.pop()
        return shares
