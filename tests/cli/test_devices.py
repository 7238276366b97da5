import os
import subprocess
import sys
from pathlib import Path

from hogd.opencl.device import all_devices
from tests.support.commands import run_hogd


def test_each_device_is_listed_and_passes():
    status, output, _ = run_hogd("devices")
    assert status == 0
    assert [line for line in output.splitlines() if not line.startswith(" ")] == [
        d.name for d in all_devices()
    ]
    assert output.count("self-test  passed") == len(all_devices())


def test_a_device_whose_compiler_fails_is_reported(tmp_path):
    broken = {"PYOPENCL_BUILD_OPTIONS": "-Dvoid=broken", "XDG_CACHE_HOME": str(tmp_path)}
    command = [sys.executable, "-m", "hogd", "devices"]
    done = subprocess.run(command, env=os.environ | broken, capture_output=True, text=True)
    assert done.returncode == 1
    assert "self-test  FAILED" in done.stdout
    assert done.stderr.splitlines()[-1].startswith("hogd: no device passed")


def test_a_cache_that_cannot_be_written_is_worked_around(tmp_path):
    (tmp_path / "file").touch()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file")}
    command = [sys.executable, "-m", "hogd", "check", "config/replay.yaml"]
    done = subprocess.run(command, env=environment, cwd=Path(__file__).parents[2], capture_output=True)
    assert done.returncode == 0
    assert b"set XDG_CACHE_HOME to a writable folder" in done.stderr
