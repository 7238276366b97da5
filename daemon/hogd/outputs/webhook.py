"""Posts messages to a URL one at a time, signed as Standard Webhooks (standardwebhooks.com) lays down."""

from __future__ import annotations

import asyncio
import base64
import hmac
import time
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from hogd.capture.faults import no_answer, socket_cause
from hogd.capture.http.client import as_typed
from hogd.config.addresses import is_loopback
from hogd.config.daemon import Config
from hogd.config.webhooks import WebhookConfig, signing_key
from hogd.core.messages import Envelope, encode, message_id
from hogd.outputs.outbox import Outbox
from hogd.outputs.sender import Sender, Undelivered, tls_context

# These, and redirects, say nothing about the message, so it is never given up.
_BUSY = (408, 425, 429, 502, 503, 504)
_WRONG_SETTINGS = {
    **dict.fromkeys((401, 403), "the receiver refused the signature or the login"),
    **dict.fromkeys((404, 405, 410), "the receiver takes no messages at this URL"),
    407: "the proxy refused the login",
}
_TRIES_WHEN_REFUSED = 3
_TRIES_WHEN_FAILED = 100
_LONGEST_RETRY_AFTER = 300


class WebhookOutput(Sender):
    longest_delay = 15.0

    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, Outbox())
        self._rejections = 0
        self.reload(config)

    def reload(self, config: Config) -> None:
        self._config = config.webhooks[self.name.partition(".")[2]]
        self.outbox.types = self._config.types
        self.retry_now()

    def send(self) -> None:
        if not self.outbox:
            self.wait_for_work()
            return
        try:
            asyncio.run(self._post_all())
        except TimeoutError:
            raise Undelivered(no_answer(self._config.timeout)) from None
        except aiohttp.ClientError as error:
            raise Undelivered(_connection_cause(error)) from None

    async def _post_all(self) -> None:
        """The connection is not kept beyond them, as the receiver could close it unseen."""
        async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as session:
            while oldest := self.outbox.oldest(1):
                await self._post(session, oldest[0])
                self._rejections = 0
                self.outbox.settle()
                self.note_success()

    async def _post(self, session: aiohttp.ClientSession, envelope: Envelope) -> None:
        config = self._config
        url, body = as_typed(config.url.get_secret_value()), encode(envelope.message)
        async with session.post(
            url,
            data=body,
            headers=_headers(config, message_id(envelope.message), body),
            allow_redirects=False,
            ssl=tls_context(config) if config.uses_tls else True,
            proxy=_proxy(url),
            timeout=aiohttp.ClientTimeout(total=config.timeout),
        ) as response:
            if not 200 <= response.status < 300:
                raise self._rejection(response.status, response.headers.get("Retry-After", ""), envelope)

    def _rejection(self, status: int, retry_after: str, envelope: Envelope) -> Undelivered:
        if status in _BUSY:
            seconds = min(float(retry_after), _LONGEST_RETRY_AFTER) if retry_after.isdecimal() else 0
            return Undelivered(f"the receiver is busy or down ({status})", seconds)
        if status < 400:
            return Undelivered(
                f"the receiver redirects ({status}), which is not followed; give the final URL"
            )
        if status in _WRONG_SETTINGS:
            return Undelivered(f"{_WRONG_SETTINGS[status]} ({status})")
        cause = f"the receiver {'refused the message' if status < 500 else 'failed'} ({status})"
        self._rejections += 1
        if self._rejections < (_TRIES_WHEN_REFUSED if status < 500 else _TRIES_WHEN_FAILED):
            return Undelivered(cause)
        tries, self._rejections = self._rejections, 0
        self.outbox.settle(delivered=False)
        return Undelivered(f"{cause}; {message_id(envelope.message)} is dropped after {tries} tries")


def _headers(config: WebhookConfig, identity: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "hogd",
        "webhook-id": identity,
        "webhook-timestamp": now,
    }
    if config.secret:
        signature = hmac.digest(signing_key(config.secret), f"{identity}.{now}.".encode() + body, "sha256")
        headers["webhook-signature"] = "v1," + base64.b64encode(signature).decode()
    if config.username:
        login = f"{config.username}:{config.password.get_secret_value() if config.password else ''}"
        headers["Authorization"] = "Basic " + base64.b64encode(login.encode()).decode()
    return headers


def _proxy(url: URL) -> str | None:
    host = url.host or ""
    return None if is_loopback(host) or proxy_bypass(host) else getproxies().get(url.scheme)


def _connection_cause(error: aiohttp.ClientError) -> str:
    """In our own words, as aiohttp's quote the URL."""
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return socket_cause(error.certificate_error)
    if isinstance(error, aiohttp.ClientConnectorError):
        return socket_cause(error.os_error)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy refused the connection ({error.status})"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the answer is not HTTP; check the scheme and the port"
    return "the connection was closed before an answer came"
