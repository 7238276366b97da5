"""Each case needs a process of its own, as libraries stay loaded."""

import ctypes.util
import os
import subprocess
import sys

import pytest

from hogd.opencl.device import all_devices
from tests.conftest import skip_outside_ci

OPENCV_FIRST = "import cv2; cv2.ocl.haveOpenCL()"
ANY_LIBRARY_FIRST = "import ctypes; ctypes.CDLL('libOpenCL.so.1', ctypes.RTLD_GLOBAL); import pyopencl"
LIST = "from hogd.opencl.device import all_devices; print(sorted(device.name for device in all_devices()))"
COMPUTE = "import hogd; print(hogd.ops.transform_boxes([[0., 0., 4., 4.]], [[0.] * 4], (9, 9)).shape)"


def output_of(*steps, **variables):
    if not ctypes.util.find_library("OpenCL"):
        skip_outside_ci("needs the system's OpenCL loader: see docs/development.md")
    command = [sys.executable, "-c", "\n".join(steps)]
    return subprocess.check_output(command, env=os.environ | variables, text=True).splitlines()


@pytest.mark.parametrize("first", [OPENCV_FIRST, ANY_LIBRARY_FIRST, f"import pyopencl; {OPENCV_FIRST}"])
def test_every_device_is_found_once_whoever_loaded_the_systems_loader(first):
    assert output_of(first, LIST, COMPUTE) == [str(sorted(device.name for device in all_devices())), "(1, 4)"]


def test_a_driver_that_the_user_names_stays_the_only_one(tmp_path):
    (tmp_path / "absent.icd").write_text("libabsent.so")
    assert output_of(OPENCV_FIRST, LIST, OCL_ICD_VENDORS=str(tmp_path / "absent.icd")) == ["[]"]
