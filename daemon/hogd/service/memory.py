"""Keeps resident memory level over months of reconnects and reloads."""

from __future__ import annotations

import ctypes
import gc

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # Only glibc has it, and only glibc needs it.


def exempt_libraries_from_collection() -> None:
    """A full collection stops every thread, so it should not walk through all that has been imported."""
    gc.freeze()


def release_unused_memory() -> None:
    """Python times its collections by numbers of objects, blind to the device buffers that they hold.

    And glibc keeps what a reader has freed for that thread's successors, in up to eight arenas a core.
    """
    gc.collect()
    if _malloc_trim:
        _malloc_trim(0)
