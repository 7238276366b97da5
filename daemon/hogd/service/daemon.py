"""The daemon's life: start, reload and stop."""

from __future__ import annotations

import logging
import queue
from pathlib import Path

from hogd.config.daemon import Config
from hogd.config.loading import load_config
from hogd.core.errors import HogdError, InputError
from hogd.engine.self_test import working_devices
from hogd.outputs.dispatcher import Dispatcher
from hogd.service.heartbeat import Heartbeat
from hogd.service.logs import ALWAYS
from hogd.service.memory import Sweeper
from hogd.service.notify import Notifier
from hogd.service.requests import Request
from hogd.service.streams.stream_group import check_streams
from hogd.service.workers.supervisor import Supervisor

log = logging.getLogger(__name__)


def serve(path: Path, requests: queue.SimpleQueue[Request | Exception]) -> None:
    """Runs until it is asked to stop or every stream has ended. An exception among the requests is raised."""
    config = load_config(path)
    check_streams(config.streams)
    with Dispatcher(config) as outputs:
        _Daemon(path, outputs, requests).run(config)


class _Daemon:
    def __init__(
        self, path: Path, outputs: Dispatcher, requests: queue.SimpleQueue[Request | Exception]
    ) -> None:
        self._path = path
        self._outputs = outputs
        self._requests = requests
        self._notifier = Notifier()
        self._sweeper = Sweeper()
        self._site = Supervisor(outputs, on_end=lambda: requests.put(Request.REVIEW), on_fault=requests.put)

    def run(self, config: Config) -> None:
        site = self._site
        names = ", ".join(device.name for device in working_devices(config.device))
        log.info("analysing on %s and publishing on %s", names, config.publish.bind)
        site.apply(config)
        heartbeat = Heartbeat(site, self._outputs, self._notifier, self._sweeper)
        self._notifier.ready()
        healthy = False
        try:
            all_ended = self._obey()
            healthy = True
        finally:
            self._notifier.stopping()
            site.stop(drain=healthy)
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
            if self._site.finished:
                return True
        log.info("stopping")
        return False

    def _told_to_stop(self) -> bool:
        return any(self._requests.get() is Request.STOP for _ in range(self._requests.qsize()))

    def _refuse_failures(self) -> None:
        if errors := self._site.errors:
            text = "; ".join(f"stream {name} failed: {error}" for name, error in errors.items())
            bad_input = all(isinstance(error, InputError) for error in errors.values())
            raise InputError(text) if bad_input else HogdError(text)

    def _reload(self) -> None:
        self._notifier.reloading()
        try:
            config = load_config(self._path)
            self._site.check(config)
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
            log.info("reloaded: %s", self._site.apply(config), extra=ALWAYS)
        self._notifier.ready()
