"""Copes with the weaknesses of the PoCL that pip installs. Any other build of PoCL is left alone."""

from __future__ import annotations

import ctypes
import os
import shutil
from pathlib import Path

import pyopencl as cl

from hogd.core.errors import DeviceError

_PLATFORM = "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO, POCL_DEBUG"
_TARGET_OFFSET = 0x280  # Of llvm_cpu in that build's struct _cl_device_id.

# What its built-in functions were compiled for, by the flag that selects them. It keeps the names' addresses.
_TARGETS = (("avx512f", b"skylake-avx512"), ("avx2", b"haswell"))
_BASELINE = b"x86-64"

_EMPTY_LIBRARIES = Path(__file__).with_name("empty_libraries")


def set_compiler_target(device: cl.Device) -> None:
    """Compiles for the processor that the built-in functions were compiled for, as later PoCLs do.

    For an AMD target, LLVM 14 inlines none of them, so that each `sqrt` or `min` is a call. And it names a
    newer processor "generic", which it then refuses. There is no setting, hence this repair of the record.
    """
    if device.platform.version != _PLATFORM:
        return
    target = ctypes.c_char_p.from_address(device.int_ptr + _TARGET_OFFSET)
    flags = Path("/proc/cpuinfo").read_text().split()
    if name := next((name for flag, name in _TARGETS if flag in flags), None):
        target.value = name
    elif target.value == b"generic":
        target.value = _BASELINE


def require_linker(device: cl.Device) -> None:
    """It links each kernel with the system's linker, and aborts the process if that fails.

    It also asks for the libraries that come with a C compiler. No kernel needs them, so empty ones are put
    last on the search path.
    """
    if device.platform.version != _PLATFORM:
        return
    if not (shutil.which("ld") or shutil.which("/usr/bin/ld")):
        raise DeviceError("the CPU device needs the linker ld; install the package binutils")
    folders = [*filter(None, os.environ.get("LIBRARY_PATH", "").split(os.pathsep)), str(_EMPTY_LIBRARIES)]
    os.environ["LIBRARY_PATH"] = os.pathsep.join(dict.fromkeys(folders))
