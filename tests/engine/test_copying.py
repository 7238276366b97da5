import subprocess
import sys

import numpy as np
import pytest

from hogd.engine.copying import copy_in_bands


@pytest.mark.parametrize("shape", [(5, 7), (1081, 1919), (721, 1283, 3), (1, 1_600_000), (2, 800_000)])
def test_every_row_is_copied_from_any_strides(shape):
    image = np.random.default_rng(0).integers(1, 256, shape, np.uint8)[::-1]
    target = np.zeros(shape, np.uint8)
    copy_in_bands(target, image)
    assert np.array_equal(target, image)


def test_a_thread_that_outlives_the_main_one_can_still_copy():
    program = """
import threading, numpy as np
from hogd.engine.copying import copy_in_bands
def copy():
    threading.main_thread().join()
    target = np.zeros((1080, 1920), np.uint8)
    copy_in_bands(target, np.ones_like(target))
    print(target.all())
threading.Thread(target=copy).start()
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).stdout == b"True\n"
