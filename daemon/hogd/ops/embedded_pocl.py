"""Lets the PoCL that pip installs compile for processors that are newer than it is.

Its LLVM 14 calls a processor that it does not know (AMD Zen 5, recent Intel) "generic", and then refuses
that name as a target, so every build fails. It takes Zen 4 for Zen 3, which has no AVX-512, while PoCL links
its AVX-512 built-in functions: none is inlined, and wide vectors reach them in the wrong registers.
That release has no setting for the target, hence this repair of the one pointer in its device record.
Any other build of PoCL is left alone.
"""

from __future__ import annotations

import ctypes
from pathlib import Path

import pyopencl as cl

_PLATFORM = "OpenCL 3.0 PoCL 3.0-rc2  Linux, Release, RELOC, LLVM 14.0.6, SLEEF, DISTRO, POCL_DEBUG"
_DOUBTFUL = ("pthread-x86_64-unknown-linux-gnu-generic", "pthread-x86_64-unknown-linux-gnu-znver3")
_TARGET_OFFSET = 0x280  # Of llvm_cpu in that build's struct _cl_device_id.

# PoCL picks its built-in functions by these same flags, and the two must agree. It keeps the names' addresses.
_TARGETS = (("avx512f", b"skylake-avx512"), ("avx2", b"haswell"), ("sse2", b"x86-64"))


def name_unknown_processor(device: cl.Device) -> None:
    if device.platform.version != _PLATFORM or not device.version.endswith(_DOUBTFUL):
        return
    target = ctypes.c_char_p.from_address(device.int_ptr + _TARGET_OFFSET)
    flags = Path("/proc/cpuinfo").read_text().split()
    if target.value == b"generic" or (target.value == b"znver3" and "avx512f" in flags):
        target.value = next(name for flag, name in _TARGETS if flag in flags)
