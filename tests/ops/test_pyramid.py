import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hogd
from hogd.core.values import Size
from hogd.ops.byte_rows import MAX_IMAGE_SIDE, download_image
from hogd.ops.pyramid import GaussianPyramid, level_sizes
from tests.reference import pyramid as reference
from tests.support.device_images import borders, seeds, sides, uploaded

KINDS = pytest.mark.parametrize("kind", ["half", "orb"])


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)


def assert_levels_equal(levels, expected):
    for level, wanted in zip(levels, expected, strict=True):
        assert_array_equal(level, wanted, strict=True)


@KINDS
@settings(max_examples=60)
@given(sides(32, 128, 256), sides(64, 128), st.integers(1, 9), borders, st.integers(0, 255), seeds)
@example(1, 1, 3, "constant", 255, 0)
@example(98, 110, 3, "replicate", 0, 0)  # Sizes at which exact arithmetic would sample other pixels.
@example(MAX_IMAGE_SIDE, 3, 3, "constant", 9, 0)
@example(2, MAX_IMAGE_SIDE, 3, "replicate", 0, 0)
def test_equals_the_reference(device, kind, width, height, levels, border, constant, seed):
    image = noise(width, height, seed)
    made = hogd.ops.gaussian_pyramid(image, levels, kind, border, constant=constant, device=device)
    assert_levels_equal(made, reference.gaussian_pyramid(image, levels, kind, border, constant))


@KINDS
def test_the_frames_of_a_batch_are_kept_apart(device, kind):
    frames = [noise(150, 71, seed) for seed in range(3)]
    source, queue = uploaded(device, frames), device.queue()
    pyramid = GaussianPyramid(device, source, 6, kind, batch=3)
    pyramid.enqueue(queue, 3)
    assert pyramid.levels[0] is source
    for index, frame in enumerate(frames):
        made = [download_image(queue, level, index) for level in pyramid.levels]
        assert_levels_equal(made, reference.gaussian_pyramid(frame, 6, kind))


@KINDS
def test_white_stays_white(device, kind):
    levels = hogd.ops.gaussian_pyramid(np.full((40, 70), 255, np.uint8), kind=kind, device=device)
    assert [np.unique(level).tolist() for level in levels] == [[255]] * 4


def test_sizes_of_the_worked_examples():
    assert [size.width for size in level_sizes(Size(101, 1), 9, "half")] == [101, 51, 26, 13, 7, 4, 2, 1, 1]
    widths, heights = zip(*level_sizes(Size(640, 480), 9, "orb"), strict=True)
    assert widths == (640, 539, 453, 381, 320, 270, 227, 191, 160)
    assert heights == (480, 404, 340, 286, 240, 202, 170, 143, 120)


def test_at_odd_sizes_half_is_pyrdown_but_for_rounding(device):
    image = noise(101, 77)
    level = hogd.ops.gaussian_pyramid(image, 2, device=device)[1]
    difference = level.astype(int) - cv2.pyrDown(image, borderType=cv2.BORDER_REPLICATE)
    assert np.unique(difference).tolist() == [-1, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"levels": 0}, "levels is 0; it must be a whole number from 1 to 64"),
        ({"levels": 2.5}, "levels is 2.5"),
        ({"levels": 10**400}, "levels is 1000"),
        ({"levels": [2]}, r"levels is \[2\]"),
        ({"kind": "linear"}, "kind is 'linear'; it must be one of 'half', 'orb'"),
        ({"border": "reflect"}, "border is 'reflect'; it must be one of 'replicate', "),
        ({"border": "constant", "constant": 256}, "constant is 256; .* from 0 to 255"),
        ({"image": np.zeros((4, 4), np.float32)}, "float32 .* must be uint8"),
        ({"image": np.zeros((4, 4, 3), np.uint8)}, "3 channels; it must have 1"),
        ({"image": np.zeros(4, np.uint8)}, r"shape \(4,\)"),
        ({"image": np.zeros((0, 4), np.uint8)}, "4x0; each side must be from 1 to 16384"),
        ({"image": np.zeros((1, 16385), np.uint8)}, "16385x1"),
        ({"image": None}, "must be uint8"),
        ({"device": "abacus"}, "no device matches 'abacus'"),
    ],
)
def test_refusals_give_the_value_and_the_rule(arguments, message):
    with pytest.raises(ValueError, match=message):
        hogd.ops.gaussian_pyramid(**{"image": noise(8, 8), **arguments})
