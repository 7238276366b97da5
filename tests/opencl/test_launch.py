import numpy as np
import pyopencl as cl
import pytest

from hogd.core.errors import DeviceError
from hogd.engine.self_test import self_test
from hogd.opencl import launch
from hogd.opencl.device import Device, all_devices


def test_a_group_above_the_kernels_limit_is_refused():
    device = all_devices()[0]
    program = device.build("nothing", "KERNEL void nothing(int unused) {}")
    limit = launch.group_limit(cl.Kernel(program, "nothing"))
    with pytest.raises(DeviceError, match=f"limit is {limit}"):
        launch.Launch(program, "nothing", 0, items=(1,), group=(limit + 1,))


def test_operators_keep_to_the_limits_of_their_kernels(monkeypatch):
    limits = {"hog_blocks_tiles": 96, "window_scores": 64, "choose_hits": 127, "transform_boxes": 16}
    groups, enqueue = {}, cl.enqueue_nd_range_kernel

    def recorded(queue, kernel, items, group):
        groups[kernel.function_name] = np.prod(group)
        return enqueue(queue, kernel, items, group)

    monkeypatch.setattr(launch, "group_limit", lambda kernel: limits.get(kernel.function_name, 64))
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", recorded)
    device = Device(all_devices()[0].handle, lanes=1, max_group=128, local_memory=16 * 1024)
    self_test(device)
    assert groups.pop("transform_boxes") == 16
    assert set(groups.values()) == {64}
    assert device.max_group == 128
