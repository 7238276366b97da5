"""Shares the streams out: to the daemon's own worker, and to camera processes when one is not enough."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from hogd.config.daemon import Config
from hogd.config.stream import StreamConfig
from hogd.core.errors import HogdError
from hogd.opencl.device import Device
from hogd.outputs.dispatcher import Dispatcher
from hogd.service.plan import Plan
from hogd.service.streams.resume import Resume
from hogd.service.workers.process import ProcessWorker
from hogd.service.workers.supervised_stream import SupervisedStream
from hogd.service.workers.supervised_worker import SupervisedWorker
from hogd.service.workers.thread import ThreadWorker

CAMERAS_WITHOUT_PROCESSES = 24
CAMERAS_PER_PROCESS = 16

_DRAIN_TIME = 2.0
"""Seconds that a stopped stream's frames in flight are waited for."""
_REPORT_TIME = 0.1
"""Seconds that a heartbeat waits for the workers' reports. A late one serves the next heartbeat."""


def processes_wanted(config: Config, devices: list[Device]) -> int:
    """A CPU device is the limit long before the interpreter is."""
    if config.camera_processes != "auto":
        return config.camera_processes
    cameras = sum(stream.live for stream in config.enabled_streams.values())
    if devices[0].is_cpu or cameras <= CAMERAS_WITHOUT_PROCESSES:
        return 0
    return min(-(-cameras // CAMERAS_PER_PROCESS), (os.cpu_count() or 1) // 2)


class Supervisor:
    """A camera stays with the worker that it started in. Only one thread may call `apply` and `stop`."""

    def __init__(
        self, outputs: Dispatcher, on_end: Callable[[], None], on_fault: Callable[[Exception], None]
    ) -> None:
        self.devices: list[Device] = []
        self._outputs = outputs
        self._supervise = partial(
            SupervisedWorker, wait_for_subscribers=outputs.wait_for_subscribers, on_end=on_end
        )
        self._own = self._supervise(partial(ThreadWorker, has_room=outputs.has_room), on_fault=on_fault)
        # Both are replaced whole, never changed, as the heartbeat reads them.
        self._others: tuple[SupervisedWorker, ...] = ()
        self._streams: dict[str, SupervisedStream] = {}

    @property
    def stuck_for(self) -> float:
        """Of the one worker that only a restart of the daemon can cure."""
        return self._own.stuck_for

    @property
    def finished(self) -> bool:
        return all(stream.ended.is_set() for stream in self._streams.values())

    @property
    def errors(self) -> dict[str, HogdError]:
        return {name: stream.error for name, stream in self._streams.items() if stream.error}

    def poll(self) -> dict[str, dict[str, Any]]:
        """Each stream's status. Call it once a second: that is also how a hung worker is found."""
        deadline = time.monotonic() + _REPORT_TIME
        for reported in [worker.poll() for worker in (*self._others, self._own)]:
            reported.wait(deadline - time.monotonic())
        return {name: stream.status for name, stream in self._streams.items()}

    def apply(self, plan: Plan) -> None:
        """Touches only the streams that the plan changes."""
        homes, streams = self._homes(), dict(self._streams)
        self._stop_streams(plan.restarted + plan.removed)
        for name in plan.reshaped:
            homes[name].reshape(streams[name], plan.config.streams[name])
        wanted = processes_wanted(plan.config, plan.devices)
        for name in plan.restarted + plan.added:
            config = plan.config.streams[name]
            resume = _resume(streams.get(name), config)
            streams[name] = SupervisedStream(name, config, plan.config.device, self._outputs, resume)
            worker = (homes.get(name) or self._emptiest(wanted)) if config.live else self._own
            worker.start(streams[name])
        self.devices, self._streams = (
            plan.devices,
            {name: streams[name] for name in plan.config.enabled_streams},
        )
        for worker in self._others:
            if not worker.streams:
                worker.close()
        self._others = tuple(worker for worker in self._others if worker.streams)

    def stop(self) -> None:
        self._stop_streams(self._streams)
        for worker in (self._own, *self._others):
            worker.close()

    def _homes(self) -> dict[str, SupervisedWorker]:
        return {name: worker for worker in (self._own, *self._others) for name in worker.streams}

    def _emptiest(self, wanted: int) -> SupervisedWorker:
        if len(self._others) < wanted and all(worker.streams for worker in self._others):
            self._others += (self._supervise(ProcessWorker),)
        return min(self._others[:wanted] or [self._own], key=lambda worker: len(worker.streams))

    def _stop_streams(self, names: Iterable[str]) -> None:
        """Every zone is closed, whatever the workers do."""
        homes = self._homes()
        stopping = [(homes[name], self._streams[name]) for name in names]
        for worker, stream in stopping:
            worker.stop(stream)
        deadline = time.monotonic() + _DRAIN_TIME
        for worker, stream in stopping:
            stream.ended.wait(deadline - time.monotonic())
            worker.remove(stream)


def _resume(predecessor: SupervisedStream | None, config: StreamConfig) -> Resume:
    """Under one name, an endless source carries on. A recording starts afresh."""
    return predecessor.progress.resume if predecessor and (config.live or config.loop) else Resume()
