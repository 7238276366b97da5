"""Finds the drivers, whichever ICD loader another library has brought into the process.

pyopencl's wheel has a loader of its own, the only one that knows of the PoCL that pip installs. OpenCV, among
others, opens the system's loader with RTLD_GLOBAL, and if pyopencl is imported after that, all its calls go
there. Any loader passes a call on to the driver of the object in it, so only the list of drivers is lost.
"""

from __future__ import annotations

import contextlib
import ctypes

import pyopencl as cl

_MOST_PLATFORMS = 64


def device_handles() -> list[cl.Device]:
    platforms = []
    with contextlib.suppress(cl.Error):  # A loader with no driver reports an error.
        platforms = cl.get_platforms()
    handles: list[cl.Device] = []
    for platform in (*platforms, *_platforms_of_pyopencls_loader()):
        with contextlib.suppress(cl.Error):  # One broken driver must not hide the others.
            handles += [handle for handle in platform.get_devices() if handle not in handles]
    return handles


def _platforms_of_pyopencls_loader() -> list[cl.Platform]:
    # Looking a name up in one library searches what that library links, and not the global names.
    list_platforms = ctypes.CDLL(cl._cl.__file__).clGetPlatformIDs
    pointers = (ctypes.c_void_p * _MOST_PLATFORMS)()
    list_platforms(len(pointers), pointers, None)
    return [cl.Platform.from_int_ptr(pointer) for pointer in pointers if pointer]
