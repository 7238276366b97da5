"""The daemon's life: start, reload and stop."""

from __future__ import annotations

import logging
import queue
from pathlib import Path

from hogd.config.daemon import Config
from hogd.config.loading import load_config
from hogd.engine.self_test import working_devices
from hogd.errors import HogdError, InputError
from hogd.service.fleet import Fleet, check_streams
from hogd.service.heartbeat import Heartbeat
from hogd.service.logs import ALWAYS
from hogd.service.memory import Sweeper
from hogd.service.notify import Notifier
from hogd.service.outputs import Outputs
from hogd.service.requests import Request

log = logging.getLogger(__name__)


def serve(path: Path, requests: queue.SimpleQueue[Request | Exception]) -> None:
    """Runs until it is asked to stop or every stream has ended. An exception among the requests is raised."""
    config = load_config(path)
    check_streams(config.streams)
    with Outputs(config) as outputs:
        _Daemon(path, config, outputs, requests).run()


class _Daemon:
    def __init__(
        self, path: Path, config: Config, outputs: Outputs, requests: queue.SimpleQueue[Request | Exception]
    ) -> None:
        self._path = path
        self._config = config
        self._outputs = outputs
        self._requests = requests
        self._notifier = Notifier()
        self._sweeper = Sweeper()
        self._fleet = Fleet(outputs, on_end=lambda: requests.put(Request.REVIEW), on_fault=requests.put)

    def run(self) -> None:
        config, fleet = self._config, self._fleet
        devices = working_devices(config.device)
        names = ", ".join(device.name for device in devices)
        log.info("analysing on %s and publishing on %s", names, config.publish.bind)
        fleet.apply(config.streams, devices, fleet.changes(config.streams, devices))
        heartbeat = Heartbeat(fleet, self._outputs, self._notifier, self._sweeper)
        self._notifier.ready()
        healthy = False
        try:
            all_ended = self._obey()
            healthy = True
        finally:
            self._notifier.stopping()
            fleet.stop(drain=healthy)
            heartbeat.stop()
        if all_ended:
            self._outputs.finish(interrupted=self._told_to_stop)
            self._refuse_failures()
            log.info("every stream has ended")

    def _obey(self) -> bool:
        """Returns True when every stream has ended, and False when it is told to stop."""
        while (request := self._requests.get()) is not Request.STOP:
            if isinstance(request, Exception):
                raise request
            if request is Request.RELOAD:
                self._reload()
            self._sweeper.expect_garbage()
            if self._fleet.finished:
                return True
        log.info("stopping")
        return False

    def _told_to_stop(self) -> bool:
        return any(self._requests.get() is Request.STOP for _ in range(self._requests.qsize()))

    def _refuse_failures(self) -> None:
        if errors := self._fleet.errors:
            text = "; ".join(f"stream {name} failed: {error}" for name, error in errors.items())
            bad_input = all(isinstance(error, InputError) for error in errors.values())
            raise InputError(text) if bad_input else HogdError(text)

    def _reload(self) -> None:
        self._notifier.reloading()
        fleet = self._fleet
        try:
            config = load_config(self._path)
            moved = config.device != self._config.device
            devices = working_devices(config.device) if moved else fleet.devices
            changes = fleet.changes(config.streams, devices)
            check_streams({name: config.streams[name] for name in changes.added + changes.restarted})
            self._outputs.reconfigure(config)
        except Exception as error:
            unforeseen = not isinstance(error, HogdError)
            log.error(
                "not reloaded, the old configuration keeps running: %s",
                error,
                exc_info=unforeseen,
                extra=ALWAYS,
            )
        else:
            self._config = config
            fleet.apply(config.streams, devices, changes)
            log.info("reloaded: %s", changes, extra=ALWAYS)
        self._notifier.ready()
