"""The daemon as a process: signals, and an exit that no hung camera or driver can hold up."""

from __future__ import annotations

import contextlib
import logging
import os
import queue
import resource
import select
import signal
import sys
import time
from pathlib import Path
from typing import NoReturn

from hogd.core.errors import HogdError, InputError
from hogd.opencl.kernel_cache import writable_kernel_cache
from hogd.service.logs import configure_logging, log_fatal
from hogd.service.requests import Request
from hogd.service.threads import start_thread

log = logging.getLogger(__name__)

STOP_TIME = 4.5
_EXITED = 128
"""Added to the exit status, which then differs from every signal's number."""
_SIGNALS: dict[int, Request] = {
    signal.SIGTERM: Request.STOP,
    signal.SIGINT: Request.STOP,
    signal.SIGHUP: Request.RELOAD,
}


def run_process(path: Path) -> NoReturn:
    """The main thread only relays signals and keeps the deadline, so that no driver call can delay either."""
    requests: queue.SimpleQueue[Request | Exception] = queue.SimpleQueue()
    news, announce = os.pipe()
    os.set_blocking(announce, False)
    # Python's own handlers may not run while the main thread sleeps. This descriptor always gets the number.
    signal.set_wakeup_fd(announce)
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    configure_logging()
    _allow_more_descriptors()

    def serve_and_announce() -> None:
        os.write(announce, bytes([_EXITED + _serve(path, requests)]))

    with writable_kernel_cache():
        start_thread("hogd", serve_and_announce)
        status = _relay(news, requests)
    sys.stderr.flush()
    # The interpreter's own exit would free devices and decoders under threads that may still be inside them.
    os._exit(status)


def _relay(news: int, requests: queue.SimpleQueue[Request | Exception]) -> int:
    """Returns the exit status."""
    deadline = None
    while select.select([news], [], [], deadline and max(0.0, deadline - time.monotonic()))[0]:
        (number,) = os.read(news, 1)
        if number >= _EXITED:
            return number - _EXITED
        if request := _SIGNALS.get(number):
            requests.put(request)
        if request is Request.STOP:
            deadline = deadline or time.monotonic() + STOP_TIME
    log.warning("exiting without waiting longer for a device or an output")
    return 0


def _serve(path: Path, requests: queue.SimpleQueue[Request | Exception]) -> int:
    try:
        from hogd.service.daemon import serve  # Loads OpenCL, which must find its cache folder settled.

        serve(path, requests)
    except (HogdError, OSError) as error:
        log_fatal(error)
        return 2 if isinstance(error, InputError) else 1
    except Exception:
        log.exception("internal error")
        return 1
    return 0


def _allow_more_descriptors() -> None:
    """Cameras and subscribers take a few each, and a shell's usual allowance is 1024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 16384)), hard))
