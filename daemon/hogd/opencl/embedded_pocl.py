"""Copes with two weaknesses of the PoCL that pip installs. Any other build of PoCL is left alone."""

from __future__ import annotations

import ctypes
import shutil
from pathlib import Path

import pyopencl as cl

from hogd.core.errors import DeviceError

_PLATFORM = "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO, POCL_DEBUG"
_DOUBTFUL = ("pthread-x86_64-unknown-linux-gnu-generic", "pthread-x86_64-unknown-linux-gnu-znver3")
_TARGET_OFFSET = 0x280  # Of llvm_cpu in that build's struct _cl_device_id.

# PoCL picks its built-in functions by the same flags, and the two must agree. It keeps the names' addresses.
_TARGETS = (("avx512f", b"skylake-avx512"), ("avx2", b"haswell"), ("sse2", b"x86-64"))


def name_unknown_processor(device: cl.Device) -> None:
    """Its LLVM 14 calls a newer processor (AMD Zen 5, recent Intel) "generic", and then refuses that name as
    a target, so every build fails. It has no setting for the target, hence this repair of its device record.
    """
    if device.platform.version != _PLATFORM or not device.version.endswith(_DOUBTFUL):
        return
    target = ctypes.c_char_p.from_address(device.int_ptr + _TARGET_OFFSET)
    flags = Path("/proc/cpuinfo").read_text().split()
    if target.value == b"generic" or (target.value == b"znver3" and "avx512f" in flags):
        target.value = next(name for flag, name in _TARGETS if flag in flags)


def require_linker(device: cl.Device) -> None:
    """It links each kernel with the system's linker, and aborts the process if there is none."""
    if device.platform.version == _PLATFORM and not (shutil.which("ld") or shutil.which("/usr/bin/ld")):
        raise DeviceError("the CPU device needs the linker ld; install the package binutils")
