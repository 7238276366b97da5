"""Opens a file, URL or camera device with the options that suit it."""

from __future__ import annotations

import math
import stat
import time
from pathlib import Path
from typing import Any

import av
from av.codec.hwaccel import HWAccel
from av.container import InputContainer

from hogd.capture.faults import SourceError, connection_cause, device_cause, file_cause, timed_out
from hogd.config.source_url import with_credentials
from hogd.config.stream import StreamConfig

# FFmpeg otherwise reads for up to five seconds, only to estimate the frame rate.
_QUICK_START = {"fpsprobesize": "0", "analyzeduration": "1000000"}
# MPEG-TS may move its video to another packet id, which would otherwise be a new and unread stream.
_FOLLOW_SPLICES = {"merge_pmt_versions": "1"}
# Before PyAV 19, which dropped this argument, a title that is not UTF-8 keeps a video from opening.
_ANY_METADATA: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


def check_file(path: Path) -> None:
    try:
        status = path.stat()
    except OSError as error:
        hint = f"; a local camera is /dev/video{path.name}" if path.name in tuple("0123456789") else ""
        raise SourceError(str(path), f"{error.strerror}{hint}") from None
    if stat.S_ISREG(status.st_mode) and not status.st_size:
        raise SourceError(str(path), "the file is empty")


def open_container(
    config: StreamConfig, hardware: HWAccel | None, *, wary: bool
) -> tuple[InputContainer, float]:
    """Also gives the seconds of silence after which reading fails."""
    if config.is_url:
        return _open_url(config, hardware, wary=wary)
    opener = _open_camera_device if config.live else open_file
    return opener(Path(config.source), hardware), math.inf


def open_file(path: Path, hardware: HWAccel | None = None) -> InputContainer:
    check_file(path)
    # The prefix and the option keep a : or % in the name from being read as a protocol or a pattern.
    options = {"pattern_type": "none"} | _FOLLOW_SPLICES
    opened = _try_open(f"file:{path.absolute()}", container_options=options, hwaccel=hardware)
    if isinstance(opened, av.FFmpegError):
        raise SourceError(str(path), file_cause(opened, path))
    return opened


def _open_camera_device(path: Path, hardware: HWAccel | None) -> InputContainer:
    check_file(path)
    opened = _try_open(str(path), format="v4l2", hwaccel=hardware)
    if isinstance(opened, av.FFmpegError):
        raise SourceError(str(path), device_cause(opened))
    return opened


def _open_url(config: StreamConfig, hardware: HWAccel | None, *, wary: bool) -> tuple[InputContainer, float]:
    """Connects with the socket's time-out, and with PyAV's only if `wary`.

    PyAV's own read time-out takes the GIL for every read from the socket, several times per RTP packet.
    The socket's also applies while connecting, so a camera that is slower than `read_timeout` to answer is
    called again, with the rest of `open_timeout`.
    """
    deadline = time.monotonic() + config.open_timeout
    patience = config.read_timeout
    while True:
        started = time.monotonic()
        opened = _try_open(
            _address(config),
            container_options=_url_options(config, patience),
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
            raise SourceError(config.shown_source, f"no answer within {config.open_timeout:g} s")
        patience = max(patience, deadline - now)


def _address(config: StreamConfig) -> str:
    if not config.username:
        return config.source
    password = config.password.get_secret_value() if config.password else ""
    return with_credentials(config.source, config.username, password)


def _url_options(config: StreamConfig, patience: float) -> dict[str, str]:
    microseconds = str(min(round(patience * 1e6), 2**31 - 1))
    options = {"rw_timeout": microseconds} | _FOLLOW_SPLICES | (_QUICK_START if config.live else {})
    if config.source.startswith("rtsp"):
        options |= {"rtsp_transport": config.transport, "allowed_media_types": "video"}
        # This ends at the first key frame, whose size says how many threads the decoder needs.
        options["analyzeduration"] = str(round(min(config.open_timeout / 2, 30) * 1e6))
    if not config.source.startswith("rtmp"):  # where the same option means: listen for a connection
        options["timeout"] = microseconds
    return options


def _try_open(address: str, **arguments: Any) -> InputContainer | av.FFmpegError:
    """Returns the error, which quotes the password, so that it is never chained to the one that is raised."""
    try:
        return av.open(address, "r", **_ANY_METADATA, **arguments)
    except av.FFmpegError as error:
        return error.with_traceback(None)
