"""Blocking requests to one camera or web server."""

from __future__ import annotations

import asyncio
import codecs
import os
import string
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar
from urllib.parse import quote, urljoin
from urllib.request import proxy_bypass

import aiohttp
from yarl import URL

from hogd.capture.faults import NOT_VIDEO, HungUp, SourceError, socket_cause, status_cause
from hogd.capture.http.login import Login
from hogd.capture.tls import client_context
from hogd.config.stream import StreamConfig

Result = TypeVar("Result")

_MOST_REQUESTS = 12
"""For one URL, with its redirects and logins."""
_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {"User-Agent": "hogd", "Accept-Encoding": "identity", "Cache-Control": "no-cache"}


class NotHttp(SourceError):
    """An answer whose head aiohttp cannot parse."""


class LoginRefused(SourceError):
    """Asking again would only lock the account."""


class Client:
    """Its event loop runs in the caller's thread, and only while that waits, so nothing piles up unread.

    Every wait raises TimeoutError at `deadline`, which is on the monotonic clock. Other faults are
    SourceErrors.
    """

    def __init__(self, config: StreamConfig) -> None:
        self.deadline = time.monotonic() + config.open_timeout
        self.name = config.shown_source
        self._source = config.source
        self._tls = client_context(config)
        password = config.password.get_secret_value() if config.password else ""
        self._login = Login(config.username, password) if config.username else None
        self._session: aiohttp.ClientSession | None = None
        self._loop = asyncio.new_event_loop()

    @property
    def closed(self) -> bool:
        return self._loop.is_closed()

    def get(self, url: str, start: int | None = None, end: int | None = None) -> Answer:
        """`start` and `end` ask for a range of bytes."""
        wanted = {} if start is None else {"Range": f"bytes={start}-{end - 1 if end else ''}"}
        return self.wait(lambda: self._get(url, wanted))

    def wait(self, work: Callable[[], Awaitable[Result]]) -> Result:
        async def in_time() -> Result:
            if time.monotonic() >= self.deadline:
                raise TimeoutError
            async with asyncio.timeout_at(self.deadline):
                return await work()

        task = self._loop.create_task(in_time())
        try:
            return self._loop.run_until_complete(task)
        except SourceError:
            raise
        except TimeoutError:
            fault: Exception = TimeoutError()
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            fault = self._fault(error)
        except BaseException:  # Ctrl-C. A task that is left behind would log a traceback.
            task.cancel()
            self._loop.run_until_complete(asyncio.gather(task, return_exceptions=True))
            raise
        raise fault  # Outside the handler, as aiohttp's errors quote the URL.

    def close(self) -> None:
        if self._session and not self.closed:
            self._loop.run_until_complete(self._session.close())
        self._loop.close()

    async def _get(self, address: str, wanted: dict[str, str]) -> Answer:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=self._tls),
            headers=_HEADERS,
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),  # Cameras have no host names.
            timeout=aiohttp.ClientTimeout(total=None),
        )
        for _ in range(_MOST_REQUESTS):
            url = as_typed(address)
            login = self._login if _same_server(as_typed(self._source), url) else None
            headers = wanted | (login.headers(url.raw_path_qs) if login else {})
            response = await self._session.get(url, headers=headers, allow_redirects=False, proxy=_proxy(url))
            if response.status < 300:
                return Answer(self, response, address)
            response.release()
            if response.status in _REDIRECTS and "Location" in response.headers:
                address = urljoin(address, response.headers["Location"])
            elif response.status != 401:
                raise SourceError(self.name, status_cause(response.status))
            elif not (login and self._accepts(login, response)):
                break
        if response.status == 401:
            raise LoginRefused(self.name, status_cause(401))
        raise SourceError(self.name, "the server redirects in a circle")

    def _accepts(self, login: Login, response: aiohttp.ClientResponse) -> bool:
        try:
            return login.accept(response.headers.getall("WWW-Authenticate", ()))
        except ValueError as error:
            cause = str(error)
        raise LoginRefused(self.name, cause)

    def _fault(self, error: Exception) -> SourceError:
        if isinstance(error, aiohttp.ClientConnectorCertificateError):
            return SourceError(self.name, socket_cause(error.certificate_error))
        if isinstance(error, aiohttp.ClientConnectorError):
            return SourceError(self.name, socket_cause(error.os_error))
        if isinstance(error, aiohttp.ClientResponseError):
            return NotHttp(self.name, NOT_VIDEO)
        if isinstance(error, ValueError | aiohttp.NonHttpUrlClientError):
            return SourceError(self.name, "the server points to a URL that is not valid or not HTTP")
        return HungUp(self.name, "the connection was closed early")


class Answer:
    def __init__(self, client: Client, response: aiohttp.ClientResponse, url: str) -> None:
        self.url = url
        """After redirects."""
        self.content_type = response.content_type
        self.is_range = response.status == 206
        self.length = None if "Content-Encoding" in response.headers else response.content_length
        self.seekable = bool(self.length) and (
            self.is_range or response.headers.get("Accept-Ranges") == "bytes"
        )
        self._client = client
        self._response = response
        self._buffer = bytearray(self._arrived())

    def peek(self, size: int) -> bytes:
        """Waits for this many bytes or the end, and leaves them to be read."""
        while len(self._buffer) < size and (more := self._receive()):
            self._buffer += more
        return bytes(self._buffer[:size])

    def start(self) -> bytes:
        """The first few bytes, less the blank lines that scripts print by mistake."""
        return self.peek(16).removeprefix(codecs.BOM_UTF8).lstrip()

    def read(self, most: int = 2**20) -> bytes:
        """What has arrived, waiting only if that is nothing. Empty at the end."""
        self.peek(1)
        content = bytes(self._buffer[:most])
        del self._buffer[:most]
        return content

    def unread(self, content: bytes) -> None:
        self._buffer[:0] = content

    def read_all(self, limit: int, what: str) -> bytes:
        content = self.peek(limit + 1)
        if len(content) > limit:
            raise SourceError(self._client.name, f"{what} is over the limit of {limit >> 20} MiB")
        return content

    def close(self) -> None:
        """The connection is kept for the next request if all was read."""
        self._response.release()

    def _receive(self) -> bytes:
        if time.monotonic() >= self._client.deadline:
            raise TimeoutError
        return self._arrived() or self._client.wait(self._response.content.readany)

    def _arrived(self) -> bytes:
        """Taken before the loop runs on, as aiohttp discards it when the connection breaks."""
        content = self._response.content
        return b"" if content.exception() else content.read_nowait()


def as_typed(address: str) -> URL:
    """Cameras tell %2F from / and sign their queries, so nothing is encoded anew."""
    url = URL(quote(address, safe=string.punctuation, errors="surrogateescape"), encoded=True)
    host = URL(address).raw_host
    return url if address.isascii() or not host else url.with_host(host)


def _same_server(source: URL, url: URL) -> bool:
    """Whether the login may go there. A camera may send its visitors to another port, or to https."""
    return url.host == source.host and url.scheme in (source.scheme, "https")


def _proxy(url: URL) -> str | None:
    """As FFmpeg has it: this variable alone, for https too."""
    proxy = os.environ.get("http_proxy", "")
    return proxy if proxy.startswith("http://") and not proxy_bypass(url.host or "") else None
