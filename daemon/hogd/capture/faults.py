"""Why a source gives no frames, in plain words."""

from __future__ import annotations

import errno
import socket
from pathlib import Path
from urllib.parse import urlsplit

import av

from hogd.core.errors import InputError

_REFUSED_LOGIN = "the user name or password was refused"
_OF_URLS: dict[type[av.FFmpegError], str] = {
    av.error.HTTPUnauthorizedError: f"{_REFUSED_LOGIN} (401)",
    av.error.HTTPForbiddenError: "access is forbidden for this user (403)",
    av.error.HTTPNotFoundError: "the server has no stream at this path (404)",
    av.error.HTTPBadRequestError: "the server refused the request (400); check the path",
    av.error.HTTPOtherClientError: "the server refused the request (4xx); check the path and the transport",
    av.error.HTTPServerError: "the server failed or is busy (5xx)",
    av.error.InvalidDataError: "the answer is not a video stream",
    av.error.EOFError: "the connection was closed",
}
_OF_NETWORKS = {
    errno.ECONNREFUSED: "connection refused; nothing listens on that port",
    errno.ECONNRESET: "the connection was closed",
    errno.EPIPE: "the connection was closed",
    errno.EHOSTUNREACH: "the host cannot be reached",
    errno.ENETUNREACH: "the network cannot be reached",
    errno.EIO: "the connection was closed early, or the answer is not a video stream",
    errno.EPROTONOSUPPORT: "the server does not offer this transport",
}
_OF_CAMERA_DEVICES = {
    errno.EACCES: "permission denied; the user must be in the group `video`",
    errno.EBUSY: "another program is using the camera",
    errno.ENOTTY: "not a camera",
    errno.ENODEV: "not a camera, or it was unplugged",
}


class SourceError(InputError):
    """`cause` is the message without the source's name. Neither holds a password."""

    def __init__(self, source: str, cause: str) -> None:
        super().__init__(source, cause)
        self.cause = cause

    def __str__(self) -> str:
        return ": ".join(self.args)


def timed_out(error: av.FFmpegError) -> bool:
    return isinstance(error, av.error.ExitError | av.error.TimeoutError)


def hung_up(error: av.FFmpegError) -> bool:
    """FFmpeg reports the end of an HTTP answer of unknown length as an I/O error."""
    return error.errno == errno.EIO


# These use an error's type and number only: its text quotes the URL, password and all.


def network_cause(error: av.FFmpegError) -> str:
    return _OF_URLS.get(type(error)) or _OF_NETWORKS.get(error.errno or 0) or str(error.strerror)


def connection_cause(error: av.FFmpegError, url: str) -> str:
    """FFmpeg has one error number for a name that does not resolve and for a broken connection."""
    if error.errno == errno.EIO:
        try:
            socket.getaddrinfo(urlsplit(url).hostname, None)
        except (OSError, UnicodeError):
            return "the host name is unknown"
    return network_cause(error)


def device_cause(error: av.FFmpegError) -> str:
    return _OF_CAMERA_DEVICES.get(error.errno or 0) or str(error.strerror)


def file_cause(error: av.FFmpegError, path: Path) -> str:
    if error.errno in (errno.EACCES, errno.ENOENT, errno.ENOMEM, errno.EMFILE):
        return str(error.strerror)
    if _starts_like_mp4(path):
        return "an MP4 file that was cut short or is still being written: its index is missing"
    return "not a video or an image, or too damaged to open"


def _starts_like_mp4(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(8)[4:] == b"ftyp"
