import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hogd.core.errors import InputError
from hogd.core.values import Size
from hogd.models.head import Layer
from hogd.opencl.device import Device, all_devices
from tests.reference.refine import crop_window, refine
from tests.support.heads import UNTOUCHED, random_head, run_refine

# No side or channel count fills a vector or a tile.
AWKWARD = random_head(
    Size(13, 22), [(7, 5, 2, 2), (35, 3, 1, 1), (18, 2, 2, 0)], linear_gain=0.7, candidates=6
)


def scene(seed, width, height, count):
    random = np.random.default_rng(seed)
    coarse = random.integers(0, 200, (height // 9 + 1, width // 9 + 1))
    image = np.kron(coarse, np.ones((9, 9)))[:height, :width] + random.integers(0, 56, (height, width))
    sides = np.exp(random.uniform(np.log(4), np.log(700), (count, 1))) * [1, 2]
    centres = random.uniform(-0.1, 1.1, (count, 2)) * [width, height]
    windows = np.hstack([centres - sides / 2, centres + sides / 2]).astype(np.float32)
    return image.astype(np.uint8), windows, random.normal(size=count).astype(np.float32)


def assert_equals_reference(device, head, image, windows, linear):
    scores, deltas = run_refine(device, head, [image], [windows], [linear])
    expected_scores, expected_deltas = refine(head, image, windows, linear)
    np.testing.assert_allclose(scores[0, : len(windows)], expected_scores, atol=1e-3)
    np.testing.assert_allclose(deltas[0, : len(windows)], expected_deltas, atol=1e-3)


@given(seed=st.integers(0, 1000), width=st.integers(1, 400), height=st.integers(1, 400))
def test_equals_the_reference_for_any_window_and_frame(device, seed, width, height):
    assert_equals_reference(device, AWKWARD, *scene(seed, width, height, 6))


def test_equals_the_reference_with_narrow_vectors():
    assert_equals_reference(Device(all_devices()[-1].handle, lanes=8), AWKWARD, *scene(1, 300, 200, 6))


def test_a_batch_changes_no_result_and_rows_past_the_count_are_left_alone(device):
    scenes = [scene(seed, 120, 90, count) for seed, count in enumerate((4, 0, 6))]
    scores, deltas = run_refine(device, AWKWARD, *zip(*scenes, strict=True))
    for frame, (image, windows, linear) in enumerate(scenes):
        alone = run_refine(device, AWKWARD, [image], [windows], [linear])
        np.testing.assert_array_equal(scores[frame], alone[0][0])
        np.testing.assert_array_equal(deltas[frame], alone[1][0])
        assert (scores[frame, len(windows) :] == UNTOUCHED).all()
        assert (deltas[frame, len(windows) :] == UNTOUCHED).all()
        assert (deltas[frame, : len(windows)] != UNTOUCHED).all()


def test_the_reference_crop_averages_fine_stripes_away():
    stripes = np.tile(np.array([0, 200], np.uint8), (128, 64))
    np.testing.assert_allclose(crop_window(stripes, (8, 8, 72, 72), Size(16, 16)), 100)
    np.testing.assert_allclose(crop_window(stripes, (8, 8, 24, 24), Size(16, 16)), stripes[8:24, 8:24])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"crop": Size(13, 40)}, r"must give \(5, 1, 1\)"),
        ({"crop": Size(13, 4000)}, "crop is 4000"),
        ({"layers": AWKWARD.layers[1:]}, "does not fit its input"),
        ({"layers": ()}, "layers is 0"),
        ({"candidates": 0}, "candidates is 0"),
        ({"linear_gain": float("nan")}, "gain is nan"),
    ],
)
def test_an_impossible_head_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        dataclasses.replace(AWKWARD, **change)


def test_a_layer_with_nan_is_refused():
    with pytest.raises(InputError, match="NaN"):
        Layer(np.full((1, 1, 1, 1), np.nan, np.float32), np.zeros(1, np.float32))
