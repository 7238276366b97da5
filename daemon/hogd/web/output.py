"""The page as an output. It keeps the latest of everything, so it needs no queue."""

from __future__ import annotations

from hogd.config.daemon import Config
from hogd.core.errors import InputError
from hogd.core.messages import Envelope
from hogd.outputs.output import Output
from hogd.web.control.controller import Controller
from hogd.web.latest_state import LatestState
from hogd.web.server import WebServer


class PageOutput(Output):
    frames = True

    def __init__(self, name: str, config: Config) -> None:
        assert config.web is not None
        self._latest = LatestState(config, config.store.path if config.store else None)
        self._server = WebServer(config.web, self._latest)

    def accept(self, controller: Controller) -> None:
        self._latest.controller = controller

    def put(self, envelope: Envelope) -> None:
        if envelope.kind == "frames":
            self._latest.show_frame(envelope.message, envelope.analysed)
        elif envelope.kind == "status":
            self._latest.show_status(envelope.message)
        else:
            self._latest.journal.note_message(envelope.message)
        if envelope.kind == "events":
            self._latest.show_event(envelope.message)

    def wants_picture(self, stream: str) -> bool:
        return self._latest.awaited.pop(stream, False)

    def reload(self, config: Config) -> None:
        assert config.web is not None
        old = self._server
        if old.config.bind == config.web.bind:
            old.config = config.web
        else:
            old.close()  # First, as the new address may overlap the old one.
            try:
                self._server = WebServer(config.web, self._latest)
            except InputError:
                self._server = WebServer(old.config, self._latest)
                raise
        self._latest.reconfigure(config)

    def close(self) -> None:
        self._server.close()
