"""Fetches an HLS stream's files for FFmpeg, which would not pass its TLS settings on to them."""

from __future__ import annotations

import io
import re
import tempfile
from typing import Any
from urllib.parse import urljoin
from urllib.request import urlopen

import av

from hogd.capture.faults import SourceError
from hogd.capture.http.client import Answer, Client
from hogd.capture.http.feed import Feed

PLAYLIST_START = b"#EXTM3U"

_LARGEST_PLAYLIST = 16 * 2**20
_LARGEST_ENCRYPTED_SEGMENT = 128 * 2**20
_LONGEST_SEGMENT = 60
_SEGMENT_SECONDS = re.compile(r"^#EXT-X-TARGETDURATION:\s*([0-9]{1,9})", re.MULTILINE)
_REFERENCE = re.compile(r'^[^#\s][^\r\n]*|(?<=URI=")[^"\r\n]*', re.MULTILINE)


class HlsFeed(Feed):
    format = "hls"

    def __init__(self, client: Client, answer: Answer) -> None:
        super().__init__(client, answer)
        self.name = answer.url  # FFmpeg asks for it again.
        # Both reach into FFmpeg's own client.
        self.options = {"http_persistent": "0", "http_multiple": "0"}
        playlist = self._playlist(answer)
        self._first, self.length, self._seekable = io.BytesIO(playlist), len(playlist), False

    def arguments(self) -> dict[str, Any]:
        return super().arguments() | {"io_open": self._open}

    def _read(self, most: int) -> bytes:
        return self._first.read(most)

    def _open(self, url: str, _: int, options: dict[str, str]) -> io.BytesIO | _Segment:
        """FFmpeg passes over a segment that is empty, as it would over one that is gone."""
        if self.error and not isinstance(self.error, SourceError):
            return io.BytesIO()
        return self.guarded(lambda: self._fetch(url, options)) or io.BytesIO()

    def _fetch(self, url: str, options: dict[str, str]) -> io.BytesIO | _Segment:
        if url.startswith("data:"):  # a key in the playlist itself
            return io.BytesIO(urlopen(url).read())
        start, end = (int(options[key]) if key in options else None for key in ("offset", "end_offset"))
        answer = self.client.get(url.removeprefix("crypto+"), start, end)
        if start and not answer.is_range:
            answer.close()
            raise SourceError(
                self.client.name, "the playlist has byte ranges, which the server does not serve"
            )
        self.error = None
        if url.startswith("crypto+"):
            return io.BytesIO(_decrypted(_whole(answer, _LARGEST_ENCRYPTED_SEGMENT, "a segment"), options))
        if answer.start().startswith(PLAYLIST_START):
            return io.BytesIO(self._playlist(answer))
        return _Segment(self, answer)

    def _playlist(self, answer: Answer) -> bytes:
        """With whole URLs, since FFmpeg does not learn of a redirect."""
        text = _whole(answer, _LARGEST_PLAYLIST, "the playlist").decode("utf-8-sig", "replace").lstrip()
        if seconds := _SEGMENT_SECONDS.search(text):
            self.segment = max(self.segment, min(int(seconds[1]), _LONGEST_SEGMENT))
        try:
            return _REFERENCE.sub(lambda found: urljoin(answer.url, found[0].strip()), text).encode()
        except ValueError:
            raise SourceError(self.client.name, "the playlist holds a URL that is not valid") from None


class _Segment:
    def __init__(self, feed: HlsFeed, answer: Answer) -> None:
        self._feed = feed
        self._answer = answer

    def read(self, most: int) -> bytes:
        return self._feed.guarded(lambda: self._answer.read(most)) or b""

    def close(self) -> None:
        if not self._feed.client.closed:
            self._answer.close()


def _whole(answer: Answer, limit: int, what: str) -> bytes:
    try:
        return answer.read_all(limit, what)
    finally:
        answer.close()


def _decrypted(segment: bytes, options: dict[str, str]) -> bytes:
    """FFmpeg has the AES, but only for what it opens itself."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(segment)
        file.flush()
        keys = {key: options[key] for key in ("key", "iv")}
        try:
            with av.open(f"crypto:file:{file.name}", format="data", container_options=keys) as container:
                return b"".join(map(bytes, container.demux()))
        except av.FFmpegError:
            return b""
