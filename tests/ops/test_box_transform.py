import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hogd
from hogd.opencl.launch import download
from hogd.ops.box_transform import BoxTransform
from tests.reference import box_transform as reference
from tests.support.device_images import seeds

BOX, DELTAS, SIZE = [[10, 20, 49, 79]], [[0.1, -0.2, 0.3, 5]], (800, 600)
ROWS, CLASSES = st.integers(1, 130), st.integers(1, 5)
OPTIONS = st.fixed_dictionaries(
    {
        "image_size": st.tuples(st.integers(1, 900), st.integers(1, 900)),
        "weights": st.tuples(*[st.sampled_from([1, 0.5, 5, 10, -2])] * 4),
        "clip": st.sampled_from([reference.CLIP, 0.0, 0.5, -1.0, float("inf")]),
        "scale": st.sampled_from([1, 0.5, 1.25, 3]),
        "apply_scale": st.booleans(),
        "correct_transform_coords": st.booleans(),
    }
)


def random_input(rows, classes, seed):
    """Some of the boxes are inverted, which is allowed."""
    random = np.random.default_rng(seed)
    corner = random.uniform(0, 500, (rows, 2))
    boxes = np.hstack([corner, np.abs(corner + random.uniform(-20, 200, (rows, 2)))])
    return boxes, random.uniform(-1, 1, (rows, 4 * classes))


def assert_matches(made, wanted, boxes):
    """Even a corner near 0 is the difference of two numbers as large as the box's, and has their error."""
    magnitude = np.abs(boxes).max(axis=1, keepdims=True) + 1
    assert_allclose(made / magnitude, wanted / magnitude, rtol=0, atol=4e-6)


@given(ROWS, CLASSES, OPTIONS, seeds)
def test_float32_equals_the_reference(device, rows, classes, options, seed):
    boxes, deltas = map(np.float32, random_input(rows, classes, seed))
    made = hogd.ops.transform_boxes(boxes, deltas, **options, device=device)
    assert made.dtype == np.float32
    assert_matches(made, reference.transform_boxes(boxes, deltas, **options), boxes)


@given(ROWS, CLASSES, OPTIONS, seeds)
def test_float16_is_float32_rounded_once(device, rows, classes, options, seed):
    boxes, deltas = map(np.float16, random_input(rows, classes, seed))
    single = hogd.ops.transform_boxes(np.float32(boxes), np.float32(deltas), **options, device=device)
    made = hogd.ops.transform_boxes(boxes, deltas, **options, device=device)
    assert_array_equal(made, np.float16(single), strict=True)


@given(ROWS, CLASSES, OPTIONS, st.sampled_from([0.01, 1 / 256]), st.integers(0, 255), seeds)
def test_quantised_is_float32_rounded_once(device, rows, classes, options, step, offset, seed):
    boxes, deltas = random_input(rows, classes, seed)
    boxes, deltas = np.uint16(boxes * 8), np.uint8(deltas * 127 + 128)
    decoded = np.float32(boxes) / 8, (np.float32(deltas) - offset) * np.float32(step)
    single = hogd.ops.transform_boxes(*decoded, **options, device=device)
    made = hogd.ops.transform_boxes(
        boxes, deltas, **options, delta_scale=step, delta_offset=offset, device=device
    )
    assert_array_equal(made, np.rint(single * 8).clip(0, 65535).astype(np.uint16), strict=True)


def test_quantised_corners_saturate(device):
    boxes, deltas = np.uint16([[0, 0, 60000, 60000]]), np.uint8([[0, 0, 200, 200]])
    made = hogd.ops.transform_boxes(boxes, deltas, (20000, 20000), delta_scale=0.01, device=device)
    assert made.tolist() == [[0, 0, 65535, 65535]]


def test_float16_survives_a_width_that_it_cannot_hold(device):
    made = hogd.ops.transform_boxes(
        np.float16([[0, 0, 2000, 9]]), np.float16([[40, 0, 5, 0]]), (60001, 99), device=device
    )
    assert made.tolist() == [[18512, 0, 60000, 10]]


@pytest.mark.parametrize(
    ("deltas", "options", "expected"),
    [
        ([[0, 0, 0, 0]], {}, [10, 20, 50, 80]),
        (DELTAS, {}, [7.0028, 0, 60.9972, 599]),
        (
            DELTAS,
            {"scale": 2, "apply_scale": True, "correct_transform_coords": True},
            [6.9279, 0, 60.2721, 598],
        ),
    ],
)
def test_the_worked_examples(device, deltas, options, expected):
    assert_allclose(
        hogd.ops.transform_boxes(BOX, deltas, SIZE, **options, device=device), [expected], atol=1e-4
    )


def test_a_batch_in_place(device):
    boxes, deltas = map(np.float32, random_input(3 * 70, 1, 0))
    buffer, queue = device.upload(boxes), device.queue()
    BoxTransform(device, buffer, device.upload(deltas), buffer, 70, SIZE).enqueue(queue, 2)
    made = download(queue, buffer, boxes.shape, np.float32)
    assert_matches(made[:140], reference.transform_boxes(boxes, deltas, SIZE)[:140], boxes[:140])
    assert_array_equal(made[140:], boxes[140:])


def test_no_rows_one_bare_row_and_a_supplied_output():
    assert hogd.ops.transform_boxes(np.float32(BOX)[:0], np.zeros((0, 8), np.float32), SIZE).shape == (0, 8)
    assert hogd.ops.transform_boxes(BOX[0], [0, 0, 0, 0], SIZE).tolist() == [10, 20, 50, 80]
    out = np.zeros((1, 8), np.float32)[:, ::2]
    assert hogd.ops.transform_boxes(BOX, [[0, 0, 0, 0]], SIZE, out=out) is out
    assert out.tolist() == [[10, 20, 50, 80]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boxes": np.float64(BOX)}, "boxes are float64; they must be float32, float16 or uint16"),
        ({"boxes": np.float16(BOX)}, "deltas are float32; with float16 boxes they must be float16"),
        ({"boxes": np.uint16(BOX)}, "with uint16 boxes they must be uint8"),
        ({"boxes": np.uint16(BOX), "deltas": np.uint8(BOX)}, "uint8 deltas need one"),
        ({"boxes": np.uint16(BOX), "deltas": np.uint8(BOX), "delta_scale": 0}, "scale is 0; .* above 0"),
        ({"delta_scale": 0.1}, "only uint8 deltas take them"),
        ({"boxes": [BOX]}, r"boxes have shape \(1, 1, 4\)"),
        ({"boxes": [[1, 2, 3]]}, r"boxes have shape \(1, 3\); it must be \(rows, 4\)"),
        ({"deltas": [DELTAS]}, r"deltas have shape \(1, 1, 4\)"),
        ({"deltas": [[0] * 6]}, "a multiple of 4"),
        ({"deltas": DELTAS * 2}, "deltas have 2 rows; they must have as many as the boxes, 1"),
        ({"scale": 0}, "scale is 0; it must be a finite number above 0"),
        ({"weights": (1, 1, 0, 1)}, r"weights is \(1, 1, 0, 1\); it must be four numbers, none of them 0"),
        ({"weights": (1, 1)}, "four numbers"),
        ({"clip": float("nan")}, "clip is nan"),
        ({"image_size": 800}, r"must be \(width, height\)"),
        ({"image_size": (800, 0)}, "image_size is 0"),
        ({"out": np.zeros((1, 4))}, r"out is float64 of shape \(1, 4\); it must be a float32 array"),
        ({"out": np.zeros((2, 4), np.float32)}, r"of shape \(1, 4\)"),
    ],
)
def test_refusals_give_the_value_and_the_rule(arguments, message):
    with pytest.raises(ValueError, match=message):
        hogd.ops.transform_boxes(**{"boxes": BOX, "deltas": DELTAS, "image_size": SIZE, **arguments})
