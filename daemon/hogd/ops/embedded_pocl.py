"""Lets the PoCL that pip installs compile for processors that are newer than it is.

Its LLVM 14 calls a processor that it does not know (AMD Zen 5, recent Intel) "generic", and then refuses
that name as a target, so every build fails. That release has no setting for the target, hence this repair
of the one pointer in its device record. Any other build of PoCL is left alone.
"""

from __future__ import annotations

import ctypes
from pathlib import Path

import pyopencl as cl

_PLATFORM = "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO, POCL_DEBUG"
_UNKNOWN_PROCESSOR = "pthread-x86_64-unknown-linux-gnu-generic"
_TARGET_OFFSET = 0x280  # Of llvm_cpu in that build's struct _cl_device_id.

# PoCL picks its built-in functions by these same flags, and the two must agree. It keeps the names' addresses.
_TARGETS = (("avx512f", b"skylake-avx512"), ("avx2", b"haswell"), ("sse2", b"x86-64"))


def name_unknown_processor(device: cl.Device) -> None:
    if device.platform.version != _PLATFORM or not device.version.endswith(_UNKNOWN_PROCESSOR):
        return
    target = ctypes.c_char_p.from_address(device.int_ptr + _TARGET_OFFSET)
    if target.value == b"generic":
        flags = Path("/proc/cpuinfo").read_text().split()
        target.value = next(name for flag, name in _TARGETS if flag in flags)
