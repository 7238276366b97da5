import os
import platform
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.conftest import ROOT

pytestmark = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="pip has a PoCL only for x86-64 Linux"
)

# Makes this processor one that PoCL does not know. In a process of its own, as a wrong offset may crash it.
UNKNOWN_PROCESSOR = """
import ctypes
import numpy as np
from hogd.core.errors import DeviceError
from hogd.opencl import embedded_pocl as pocl
from hogd.opencl.device import Device
from hogd.opencl.launch import Launch, download
from hogd.opencl.platforms import device_handles

(handle,) = [handle for handle in device_handles() if handle.platform.version == pocl._PLATFORM]
target = ctypes.c_char_p.from_address(handle.int_ptr + pocl._TARGET_OFFSET)
assert handle.version.endswith("-" + target.value.decode()), target.value
device = Device(handle)
target.value = generic = b"generic"
source = "KERNEL void root(__global float16 *x) { *x = sqrt(*x); }"
try:
    device.build("root", source)
except DeviceError:
    print("refused")

device = Device(handle)
queue, squares = device.queue(), device.upload(np.full(16, 9, np.float32))
Launch(device.build("root", source), "root", squares, items=(1,), group=(1,)).enqueue(queue)
print(download(queue, squares, 16, np.float32).mean())
"""


def test_the_build_that_is_patched_is_pinned():
    pin = f"pocl-binary-distribution=={version('pocl-binary-distribution')};"
    assert pin in (ROOT / "pyproject.toml").read_text()


def test_the_patch_makes_an_unknown_processor_compile_with_built_in_functions_inlined(tmp_path):
    environment = os.environ | dict.fromkeys(["OCL_ICD_VENDORS", "POCL_CACHE_DIR"], str(tmp_path))
    output = subprocess.check_output([sys.executable, "-c", UNKNOWN_PROCESSOR], env=environment, text=True)
    assert output.split() == ["refused", "3.0"]
    if "avx2" in Path("/proc/cpuinfo").read_text():
        (library,) = tmp_path.rglob("root.so")
        assert b"_cl_sqrt" not in library.read_bytes()


@pytest.mark.own_network  # For the leave to mount that comes with it.
def test_kernels_link_on_a_machine_with_no_c_compiler(tmp_path):
    hide_gcc = ["unshare", "-m", "sh", "-c", '[ ! -d $0 ] || mount -t tmpfs none $0 && "$@"', "/usr/lib/gcc"]
    settings = dict.fromkeys(["OCL_ICD_VENDORS", "POCL_CACHE_DIR"], str(tmp_path)) | {"LIBRARY_PATH": ""}
    command = [*hide_gcc, sys.executable, "-c", UNKNOWN_PROCESSOR]
    assert subprocess.check_output(command, env=os.environ | settings, text=True).split()[-1] == "3.0"
