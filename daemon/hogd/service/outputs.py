"""Where results go: the bus, the event store and the web page."""

from __future__ import annotations

import logging
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Self

from hogd.config.daemon import Config
from hogd.core.errors import InputError
from hogd.core.messages import Message, event_message, frame_message
from hogd.core.values import Analysed, Event
from hogd.outputs.store.counting import CountKey, count_rows
from hogd.outputs.store.reader import StoreReader
from hogd.outputs.store.recorder import Recorder
from hogd.outputs.zeromq.history import History
from hogd.outputs.zeromq.protocol import FINISHED, STOPPED, events_topic, frames_topic
from hogd.outputs.zeromq.publisher import Publisher
from hogd.web.board import Board
from hogd.web.server import WebServer

log = logging.getLogger(__name__)

_STORE_GRACE = 1.5
_BUS_GRACE = 1.5
_SETTLING = 0.2
"""A subscriber asks for its topics one by one, and counts from the first."""


class Outputs:
    """Thread-safe. Only `wait_for_subscribers`, `finish` and `close` wait for anything."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._fixed = _fixed_settings(config)
        self._run = secrets.token_hex(6)
        self._audience_came = threading.Event()
        self._counting = threading.Lock()
        self._counts: Counter[CountKey] = Counter()
        self._status: Message = {"devices": [], "streams": {}}
        self._live: set[str] = set()
        self._restart_needed: list[str] = []
        self._closed = False
        self._recorder: Recorder | None = None
        self._web: WebServer | None = None
        self._store_path = config.store.path if config.store else None
        self._board = Board(config, self._store_path)
        self._publisher = self._open_bus(config)
        try:
            self._apply(config)
            if config.store:
                self._recorder = Recorder(config.store, self._run, self._number_event, self._deliver_event)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def wait_for_subscribers(self, stop: threading.Event) -> None:
        """Returns at once if enough have ever been there."""
        while not self._audience_came.is_set() and not stop.is_set():
            wanted = self._config.publish.wait_for_subscribers
            if self._publisher.wait_for_subscribers(wanted, timeout=0.5):
                stop.wait(_SETTLING if wanted else 0)
                self._audience_came.set()

    def has_room(self) -> bool:
        """False while recordings must wait, for a subscriber of a lossless replay or for the store."""
        return not self._publisher.held_back and not (self._recorder and self._recorder.busy)

    def publish(self, stream: str, analysed: Analysed, *, pictured: bool = True) -> None:
        """Unless `pictured`, the frame's pixels were left in a camera process. One with events has them."""
        message = frame_message(stream, analysed)
        self._publisher.publish(frames_topic(stream), message, expendable=stream in self._live)
        if self._web:
            self._board.show_frame(stream, analysed, pictured)
        if analysed.events:
            self._record([event_message(stream, e, analysed.frame.time) for e in analysed.events], analysed)

    def take_picture_request(self, stream: str) -> bool:
        """Whether a viewer has asked for a new picture since the last call."""
        return self._board.awaited.pop(stream, False)

    def publish_events(self, stream: str, events: Sequence[Event], time: float) -> None:
        if events:
            self._record([event_message(stream, event, time) for event in events], None)

    def publish_status(self, status: Message) -> None:
        self._status = status
        self._send_status(status)

    def reconfigure(self, config: Config) -> None:
        """Raises InputError, with nothing changed, if the page cannot move to its new address."""
        self._apply(config)
        if self._recorder and config.store and config.store.path == self._store_path:
            self._recorder.reconfigure(config.store)
        if self._restart_needed:
            log.warning("a restart is needed to change %s", ", ".join(self._restart_needed))

    def finish(self, interrupted: Callable[[], bool]) -> None:
        """Closes when every source has ended: says so, and lets a lossless replay be read to its end.

        That may take any time, so `interrupted` is asked ten times a second whether to give up.
        """
        self._shut_down(FINISHED, interrupted)

    def close(self) -> None:
        """Flushes what it can in about 3 s at most."""
        self._shut_down(STOPPED, None)

    def _open_bus(self, config: Config) -> Publisher:
        publish, curve = config.publish, config.publish.curve
        stored_events = self._stored_events if config.store else None
        history = History(self._run, round(publish.buffer_mb * 2**20), stored_events)
        keys = (curve.secret_key.get_secret_value(), curve.clients) if curve else (None, ())
        return Publisher(publish.bind, publish.replay, history, *keys)

    def _stored_events(
        self, stream: str, start: tuple[str, int], end: tuple[str, int], limit: int
    ) -> list[bytes]:
        assert self._store_path is not None
        with StoreReader(self._store_path) as reader:
            return reader.between(stream, start, end, limit)

    def _apply(self, config: Config) -> None:
        self._serve_page(config)
        self._config = config
        self._board.reconfigure(config)
        self._live = {name for name, stream in config.streams.items() if stream.live}
        has_recordings = len(self._live) < len(config.streams)
        self._publisher.set_lossless(config.publish.wait_for_subscribers if has_recordings else 0)
        if config.publish.curve:
            self._publisher.allow(config.publish.curve.clients)
        self._restart_needed = [
            key for key, value in _fixed_settings(config).items() if value != self._fixed[key]
        ]

    def _serve_page(self, config: Config) -> None:
        old, wanted = self._web, config.web
        if old and wanted and old.config.bind == wanted.bind:
            old.config = wanted
            return
        if old:
            old.close()  # First, as the new address may overlap the old one.
        else:
            self._board = Board(config, self._store_path)  # It was not kept up while there was no page.
        try:
            self._web = WebServer(wanted, self._board) if wanted else None
        except InputError:
            self._web = WebServer(old.config, self._board) if old else None
            raise

    def _record(self, events: list[Message], pictured: Analysed | None) -> None:
        if self._recorder:
            self._recorder.add(events, pictured)
            return
        with self._publisher.in_order:
            for event in events:
                self._deliver_event(self._number_event(event))

    def _number_event(self, event: Message) -> Message:
        return self._publisher.number(events_topic(event["stream"]), event)

    def _deliver_event(self, event: Message) -> None:
        self._publisher.send(events_topic(event["stream"]), event, expendable=event["stream"] in self._live)
        with self._counting:
            self._counts[CountKey.of(event)] += 1
        if self._web:
            self._board.show_event(event)

    def _send_status(self, status: Message, *, last: bool = False) -> None:
        with self._counting:
            totals = self._counts.copy()
        status = {"time": round(time.time(), 6), **status}
        if self._recorder:
            totals.update(self._recorder.earlier_totals)
            status["store"] = self._recorder.status()
        streams = self._config.streams
        status["totals"] = count_rows({key: count for key, count in totals.items() if key.stream in streams})
        if self._restart_needed:
            status["restart_needed"] = self._restart_needed
        self._publisher.publish_status(status, last=last)
        self._board.show_status({**status, "run": self._run, "subscribers": self._publisher.subscribers})

    def _shut_down(self, state: str, interrupted: Callable[[], bool] | None) -> None:
        if self._closed:
            return
        self._closed = True
        if self._recorder:
            self._recorder.close()
            if not _wait(self._recorder.wait_closed, _STORE_GRACE, interrupted):
                log.error("the event store did not finish in time; its last events are lost")
        self._send_status({**self._status, "state": state}, last=True)
        if self._web:
            self._web.close()
        if interrupted and not self._publisher.wait_closed(_BUS_GRACE):
            log.info("waiting for a subscriber to read the rest of the replay")
        if not _wait(self._publisher.wait_closed, _BUS_GRACE, interrupted):
            log.warning("stopping before a subscriber has read all its messages")


def _wait(done_within: Callable[[float], bool], grace: float, interrupted: Callable[[], bool] | None) -> bool:
    while interrupted and not interrupted():
        if done_within(0.1):
            return True
    return done_within(grace)


def _fixed_settings(config: Config) -> dict[str, object]:
    """Those that hold from start to exit."""
    publish = config.publish
    return {
        "camera_processes": config.camera_processes,
        "publish.bind": publish.bind,
        "publish.replay": publish.replay,
        "publish.buffer_mb": publish.buffer_mb,
        "publish.curve.secret_key": publish.curve and publish.curve.secret_key,
        "store.path": config.store and config.store.path,
    }
