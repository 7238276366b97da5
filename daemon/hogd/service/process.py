"""The daemon as a process: signals, and an exit that no hung camera or driver can hold up."""

from __future__ import annotations

import contextlib
import logging
import os
import queue
import resource
import signal
import sys
import time
from pathlib import Path
from typing import NoReturn

from hogd.errors import HogdError, InputError
from hogd.service.kernel_cache import writable_kernel_cache
from hogd.service.logs import configure_logging, log_fatal
from hogd.service.requests import Request
from hogd.service.threads import start_thread

log = logging.getLogger(__name__)

STOP_TIME = 4.5
_SIGNALS = {signal.SIGTERM: Request.STOP, signal.SIGINT: Request.STOP, signal.SIGHUP: Request.RELOAD}


def run_process(path: Path) -> NoReturn:
    """The main thread only hears signals, as Python delivers none while that thread is inside a driver."""
    requests: queue.SimpleQueue[Request | Exception] = queue.SimpleQueue()
    news: queue.SimpleQueue[Request | int] = queue.SimpleQueue()  # Its `put` is safe in a signal handler.
    for number, request in _SIGNALS.items():
        signal.signal(number, lambda *_, request=request: news.put(request))
    configure_logging()
    _allow_more_descriptors()
    with writable_kernel_cache():
        start_thread("hogd", lambda: news.put(_serve(path, requests)))
        status = _relay(news, requests)
    sys.stderr.flush()
    # The interpreter's own exit would free devices and decoders under threads that may still be inside them.
    os._exit(status)


def _relay(news: queue.SimpleQueue[Request | int], requests: queue.SimpleQueue[Request | Exception]) -> int:
    deadline = None
    while True:
        try:
            item = news.get(timeout=deadline and max(0.0, deadline - time.monotonic()))
        except queue.Empty:
            log.warning("exiting without waiting longer for a device or an output")
            return 0
        if isinstance(item, int):
            return item
        if item is Request.STOP:
            deadline = deadline or time.monotonic() + STOP_TIME
        requests.put(item)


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
