"""What the functions of hogd.ops have in common."""

import gc
import pkgutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hogd
from hogd.ops.arrays.kept_operators import KEPT, borrowed
from tests.reference import canny as reference

IMAGE = np.random.default_rng(0).integers(0, 256, (60, 90), np.uint8)
IMAGE.flags.writeable = False


def test_no_module_can_take_a_functions_place():
    modules = {module.name for module in pkgutil.iter_modules(hogd.ops.__path__)}
    assert not modules & set(hogd.ops.__all__)
    assert all(callable(getattr(hogd.ops, name)) for name in hogd.ops.__all__)


def test_importing_the_package_loads_nothing():
    code = "import sys, hogd.ops; print(*{'numpy', 'pyopencl'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


@pytest.mark.parametrize("view", [IMAGE[5:40, 7:61], IMAGE[::2, ::-3], IMAGE.T, IMAGE[..., None]])
def test_a_view_gives_what_a_copy_gives(view):
    copy = np.array(view.squeeze(), order="C")
    assert_array_equal(hogd.ops.canny(view), hogd.ops.canny(copy), strict=True)
    assert_array_equal(hogd.ops.gaussian_pyramid(view)[2], hogd.ops.gaussian_pyramid(copy)[2], strict=True)


def test_strided_boxes_give_what_copies_give():
    table = np.float32(IMAGE) / 100
    views = table[::2, 3:7], table.T[:30, :8].astype(">f4")
    copies = [np.array(view, np.float32, order="C") for view in views]
    assert_array_equal(hogd.ops.transform_boxes(*views, (9, 9)), hogd.ops.transform_boxes(*copies, (9, 9)))


def test_results_belong_to_the_caller():
    first = hogd.ops.gaussian_pyramid(IMAGE)
    saved = [level.copy() for level in first]
    hogd.ops.gaussian_pyramid(255 - IMAGE)
    assert all(map(np.array_equal, first, saved))
    assert not np.shares_memory(first[0], IMAGE)


def test_threads_may_share_a_configuration():
    images = [np.roll(IMAGE, shift) for shift in range(40)]
    with ThreadPoolExecutor(4) as pool:
        for image, edges in zip(images, pool.map(hogd.ops.canny, images), strict=True):
            assert_array_equal(edges, reference.canny(image, 50, 150))


def test_only_the_latest_configurations_are_kept():
    class Configured:
        def __init__(self, device, number):
            made.append(number)

    made = []
    for number in [0, 0, *range(1, 3 * KEPT), 0]:
        with borrowed(Configured, "auto", number=number):
            pass
    assert made == [*range(3 * KEPT), 0]
    assert sum(type(thing) is Configured for thing in gc.get_objects()) == KEPT
