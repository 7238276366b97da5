"""What the page's routes share: numbers from a query, and answers in JSON."""

from __future__ import annotations

import contextlib

from aiohttp import web

from hogd.core.messages import Message, encode

_LATEST = 2**34


def json_answer(value: Message) -> web.Response:
    return web.Response(body=encode(value), content_type="application/json")


def whole_number(request: web.Request, name: str, largest: int) -> int:
    with contextlib.suppress(KeyError, ValueError):
        if 0 <= (number := int(request.query[name])) <= largest:
            return number
    raise web.HTTPBadRequest(text=f"{name} must be a whole number from 0 to {largest}\n")


def unix_time(request: web.Request, name: str, default: float) -> float:
    if name not in request.query:
        return default
    with contextlib.suppress(ValueError):
        if abs(time := float(request.query[name])) <= _LATEST:
            return time
    raise web.HTTPBadRequest(text=f"{name} must be a Unix time\n")
