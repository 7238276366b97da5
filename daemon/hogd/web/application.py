"""Runs the aiohttp application on the server's socket."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import socket
from collections.abc import Callable

from aiohttp import web

from hogd.config.outputs import WebConfig
from hogd.web.control.openapi import describe
from hogd.web.control.routes import PREFIX, ControlRoutes, unknown_path
from hogd.web.guard import add_security_headers, guard
from hogd.web.latest_state import LatestState
from hogd.web.routes import Routes

MAX_CONNECTIONS = 128

# aiohttp logs malformed requests word for word: anyone could flood the log, and a token could land in it.
_unheard = logging.Logger("hogd.web.requests", level=logging.CRITICAL + 1)


def serve(
    listener: socket.socket, stop: socket.socket, latest: LatestState, config: Callable[[], WebConfig]
) -> None:
    """Returns when `stop` becomes readable."""
    asyncio.run(_serve(listener, stop, latest, config))


async def _serve(
    listener: socket.socket, stop: socket.socket, latest: LatestState, config: Callable[[], WebConfig]
) -> None:
    routes = Routes(latest)
    application = web.Application(middlewares=[guard(config)])
    application.on_response_prepare.append(add_security_headers)
    application.add_routes(routes.table())
    application.add_routes(ControlRoutes(latest, config).table())
    application.router.add_get(f"{PREFIX}/openapi.json", describe)
    application.router.add_route("*", f"{PREFIX}/{{rest:.*}}", unknown_path)
    runner = web.AppRunner(application, access_log=None, logger=_unheard, shutdown_timeout=0.1)
    await runner.setup()
    loop = asyncio.get_running_loop()
    stop.setblocking(False)
    with contextlib.closing(await loop.create_server(lambda: _admit(runner), sock=listener)):
        await loop.sock_recv(stop, 1)
    for connection in _connections(runner):
        connection.abort()
    await runner.cleanup()
    routes.close()


def _admit(runner: web.AppRunner) -> asyncio.Protocol:
    """The oldest connections make way, so stalled ones can use up neither descriptors nor others' turn."""
    assert runner.server is not None
    for connection in _connections(runner)[: 1 - MAX_CONNECTIONS]:
        connection.abort()
    return runner.server()


def _connections(runner: web.AppRunner) -> list[asyncio.Transport]:
    assert runner.server is not None
    return [handler.transport for handler in runner.server.connections if handler.transport]
