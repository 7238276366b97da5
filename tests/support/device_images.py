"""Puts arrays where an operator expects its source."""

import numpy as np
from hypothesis import strategies as st

from hogd.core.values import Size
from hogd.ops.images import SLACK, Images

borders = st.sampled_from(["replicate", "constant", "undefined"])
seeds = st.integers(0, 2**32 - 1)


def sides(*notable):
    """Small, large, or on either side of a length at which a kernel's work is divided."""
    near = [side + step for side in notable for step in (-1, 0, 1)]
    return st.integers(1, 9) | st.sampled_from(near) | st.integers(10, 300)


def uploaded(device, frames, offset=5, gap=3):
    """A batch at an odd address, with other bytes before, between and after its frames."""
    stride = frames[0].size + gap
    memory = np.full(offset + len(frames) * stride + SLACK, 99, np.uint8)
    for index, frame in enumerate(frames):
        memory[offset + index * stride :][: frame.size] = frame.ravel()
    return Images(device.upload(memory), Size.of(frames[0]), stride, offset)
