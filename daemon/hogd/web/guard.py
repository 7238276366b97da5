"""Who may see the page, and what a browser may do with it."""

from __future__ import annotations

import base64
import contextlib
import hmac
import logging
from collections.abc import Callable
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware
from pydantic import SecretStr

from hogd.config.addresses import is_loopback
from hogd.config.outputs import WebConfig

log = logging.getLogger(__name__)

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "media-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
    "Server": "hogd",
}


async def add_security_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def checks_its_visitors(handler: Handler) -> Handler:
    """Marks a handler that asks for another token than the viewers'."""
    handler.checks_its_visitors = True  # type: ignore[attr-defined]
    return handler


def guard(config: Callable[[], WebConfig]) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path != "/healthz" and not hasattr(request.match_info.handler, "checks_its_visitors"):
            _check_visitor(request, config())
        try:
            return await handler(request)
        except (web.HTTPException, ConnectionError):
            raise
        except Exception:
            log.exception("the page could not answer a request")
            raise web.HTTPInternalServerError from None

    return check


def _check_visitor(request: web.Request, config: WebConfig) -> None:
    if config.token is None:
        # Any web site can point its own name at 127.0.0.1, and so read the cameras through a visitor.
        if not _names_this_machine(request.host):
            raise web.HTTPForbidden(text="Use localhost or 127.0.0.1. Any other name needs web.token.\n")
    elif not (is_viewing_token(request, config) or _matches(_presented_token(request), config.admin_token)):
        raise web.HTTPUnauthorized(
            headers={"WWW-Authenticate": 'Basic realm="hogd", charset="UTF-8"'},
            text="Give the token as the password, with any user name, or as a Bearer token.\n",
        )


def _names_this_machine(host: str) -> bool:
    try:
        name = urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return False
    return name != "lo" and is_loopback(name)


def is_viewing_token(request: web.Request, config: WebConfig) -> bool:
    return _matches(_presented_token(request), config.token)


def is_admin_bearer(request: web.Request, config: WebConfig) -> bool:
    return _matches(_bearer_token(request), config.admin_token)


def _matches(presented: bytes, token: SecretStr | None) -> bool:
    return token is not None and hmac.compare_digest(presented, token.get_secret_value().encode())


def _bearer_token(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    return credentials.strip().encode(errors="surrogateescape") if scheme.lower() == "bearer" else b""


def _presented_token(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    with contextlib.suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(credentials).partition(b":")[2]
    return _bearer_token(request)
