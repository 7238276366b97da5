"""Keeps resident memory level over months of reconnects and reloads."""

from __future__ import annotations

import ctypes
import gc
import time

_TRIM_EVERY = 2.0
_COLLECT_EVERY = 60.0
"""Rarely, as a full collection stops every thread for some tens of milliseconds."""

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it, and only glibc needs it.


class Sweeper:
    """Frees what would otherwise linger.

    Python times its collections by numbers of objects, blind to the device buffers that they hold. And glibc
    keeps what a decoder has freed for later use, in up to eight arenas a core.
    """

    def __init__(self) -> None:
        gc.freeze()  # What has been imported so far need never be searched for garbage.
        self._trim_at = time.monotonic() + _TRIM_EVERY
        self._collect_at = time.monotonic() + _COLLECT_EVERY

    def expect_garbage(self) -> None:
        self._collect_at = min(self._collect_at, time.monotonic() + _TRIM_EVERY)

    def sweep(self) -> None:
        """Does what is due."""
        now = time.monotonic()
        if now >= self._collect_at:
            self._collect_at = now + _COLLECT_EVERY
            gc.collect()
        if now >= self._trim_at and _malloc_trim:
            self._trim_at = now + _TRIM_EVERY
            _malloc_trim(0)
