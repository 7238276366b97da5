"""Opens a file, URL or camera device with the options that suit it."""

from __future__ import annotations

import math
import stat
import time
import warnings
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from hogd.capture.faults import (
    SourceError,
    connection_cause,
    device_cause,
    file_cause,
    network_cause,
    no_answer,
    timed_out,
)
from hogd.capture.tls import ffmpeg_options
from hogd.capture.v4l2 import open_camera
from hogd.config.source_url import with_credentials
from hogd.config.stream import StreamConfig

if TYPE_CHECKING:
    from hogd.capture.http.feed import Feed

# FFmpeg otherwise reads for up to five seconds, only to estimate the frame rate.
_QUICK_START = {"fpsprobesize": "0", "analyzeduration": "1000000"}
# MPEG-TS may move its video to another packet id, which would otherwise be a new and unread stream.
_FOLLOW_SPLICES = {"merge_pmt_versions": "1"}
# What FFmpeg itself lets an HTTP answer refer to: no local file.
_NETWORK_PROTOCOLS = "http,https,tls,rtp,tcp,udp,crypto,httpproxy,data"
_SEGMENTS_OF_SILENCE = 1.5
"""A new HLS segment is seen up to half a segment after it is ready."""
# Before PyAV 19, which dropped this argument, a title that is not UTF-8 keeps a video from opening.
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)
# Most options suit only some formats. PyAV 19 warns of the others, and quotes their values.
warnings.filterwarnings("ignore", "The demuxer did not use")


def check_file(path: Path) -> None:
    try:
        status = path.stat()
    except OSError as error:
        hint = f"; a local camera is /dev/video{path.name}" if path.name in tuple("0123456789") else ""
        raise SourceError(str(path), f"{error.strerror}{hint}") from None
    if stat.S_ISREG(status.st_mode) and not status.st_size:
        raise SourceError(str(path), "the file is empty")


def open_container(
    config: StreamConfig, hardware: HWAccel | None, *, wary: bool, feed: Feed | None = None
) -> tuple[InputContainer, float]:
    """Also gives the seconds of silence after which reading fails."""
    if feed:
        return _open_feed(config, feed, hardware)
    if config.is_url:
        with ffmpeg_options(config) as tls:
            return _open_url(config, tls, hardware, wary=wary)
    path = Path(config.source)
    if config.live:
        return open_camera(config, partial(_open_camera_device, path, hardware)), math.inf
    return open_file(path, hardware), math.inf


def open_file(path: Path, hardware: HWAccel | None = None) -> InputContainer:
    check_file(path)
    # The prefix and the option keep a : or % in the name from being read as a protocol or a pattern.
    options = {"pattern_type": "none"} | _FOLLOW_SPLICES
    opened = try_open(f"file:{path.absolute()}", container_options=options, hwaccel=hardware)
    if isinstance(opened, av.FFmpegError):
        raise SourceError(str(path), file_cause(opened, path))
    return opened


def _open_camera_device(path: Path, hardware: HWAccel | None, options: dict[str, str]) -> InputContainer:
    check_file(path)
    opened = try_open(str(path), format="v4l2", container_options=options, hwaccel=hardware)
    if isinstance(opened, av.FFmpegError):
        raise SourceError(str(path), device_cause(opened))
    return opened


def _open_feed(config: StreamConfig, feed: Feed, hardware: HWAccel | None) -> tuple[InputContainer, float]:
    options = _demuxer_options(config) | {"protocol_whitelist": _NETWORK_PROTOCOLS} | feed.options
    opened = try_open(feed, container_options=options, hwaccel=hardware, **feed.arguments())
    if not isinstance(opened, av.FFmpegError):
        return opened, config.read_timeout + _SEGMENTS_OF_SILENCE * feed.segment
    raise feed.error or SourceError(config.shown_source, network_cause(opened))


def _open_url(
    config: StreamConfig, tls: dict[str, str], hardware: HWAccel | None, *, wary: bool
) -> tuple[InputContainer, float]:
    """Connects with the socket's time-out, and with PyAV's only if `wary`.

    PyAV's own read time-out takes the GIL for every read from the socket, several times per RTP packet.
    The socket's also applies while connecting, so a camera that is slower than `read_timeout` to answer is
    called again, with the rest of `open_timeout`.
    """
    deadline = time.monotonic() + config.open_timeout
    patience = config.read_timeout
    while True:
        started = time.monotonic()
        opened = try_open(
            _address(config),
            container_options=_url_options(config, patience) | tls,
            timeout=(deadline - started, patience if wary else None),
            hwaccel=hardware,
        )
        now = time.monotonic()
        if not isinstance(opened, av.FFmpegError):
            return opened, patience
        # Some protocols report a time-out as bad data or as the end of the stream.
        if not (timed_out(opened) or now - started >= min(patience, deadline - started)):
            raise SourceError(config.shown_source, connection_cause(opened, config.source))
        if deadline - now < 0.1:
            raise SourceError(config.shown_source, no_answer(config.open_timeout))
        patience = max(patience, deadline - now)


def _address(config: StreamConfig) -> str:
    if not config.username:
        return config.source
    password = config.password.get_secret_value() if config.password else ""
    return with_credentials(config.source, config.username, password)


def _demuxer_options(config: StreamConfig) -> dict[str, str]:
    return _FOLLOW_SPLICES | (_QUICK_START if config.live else {})


def _url_options(config: StreamConfig, patience: float) -> dict[str, str]:
    microseconds = str(min(round(patience * 1e6), 2**31 - 1))
    options = {"rw_timeout": microseconds} | _demuxer_options(config)
    if config.source.startswith("rtsp"):
        options |= {"rtsp_transport": config.transport, "allowed_media_types": "video"}
        # This ends at the first key frame, whose size says how many threads the decoder needs.
        options["analyzeduration"] = str(round(min(config.open_timeout / 2, 30) * 1e6))
    if not config.source.startswith("rtmp"):  # where the same option means: listen for a connection
        options["timeout"] = microseconds
    return options


def try_open(address: object, **arguments: Any) -> InputContainer | av.FFmpegError:
    """Returns the error, which quotes the password, so that it is never chained to the one that is raised."""
    try:
        return av.open(address, "r", **_ANY_METADATA, **arguments)
    except av.FFmpegError as error:
        return error.with_traceback(None)
