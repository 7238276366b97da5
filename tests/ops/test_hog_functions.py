import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hogd import ops
from hogd.ops import CellHog, cell_detection
from tests.reference import hog as reference
from tests.reference.boxes import suppress
from tests.support.footage import grey, plaza

STANDARD = CellHog()
SMALL = CellHog(window=(32, 24))
COARSE = CellHog(window=(30, 12), block=(6, 4), block_stride=(12, 4), cell=(3, 4), bins=4)

BORDERS = st.sampled_from([("replicate", 0), ("undefined", 0), ("constant", 0), ("constant", 201)])


def noise(seed, width, height):
    return np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)


def scene(width=150, height=171):
    return grey(plaza()[0])[150 : 150 + height, 200 : 200 + width]


def random_model(descriptor, seed=0):
    weights = np.random.default_rng(seed).normal(0, 0.3, descriptor.length)
    return np.append(weights - weights.mean(), 0.1).astype(np.float32)


def expected_hits(blocks, model, descriptor, step=(1, 1), threshold=0.0):
    """{box: score}, best first."""
    scores = reference.window_scores(blocks, descriptor, model[:-1], model[-1])
    across, down = descriptor.block_stride
    hits = {
        (x * across, y * down, *descriptor.window): score
        for (y, x), score in np.ndenumerate(scores)
        if x % step[0] == 0 and y % step[1] == 0 and score > threshold
    }
    return dict(sorted(hits.items(), key=lambda hit: -hit[1]))


def hits_of(found, class_index=0):
    rows = found.classes == class_index
    assert (np.diff(found.scores[rows]) <= 0).all()
    return dict(zip(map(tuple, found.boxes[rows].tolist()), found.scores[rows], strict=True))


@given(
    seed=st.integers(0, 9),
    width=st.integers(1, 300),
    height=st.integers(1, 9),
    signed=st.booleans(),
    border=BORDERS,
)
def test_gradient_equals_the_reference(device, seed, width, height, signed, border):
    image = noise(seed, width, height)
    found = ops.hog_gradient(image, signed, border[0], constant=border[1], device=device)
    for ours, wanted in zip(found, reference.cell_gradient(image, signed, *border), strict=True):
        np.testing.assert_array_equal(ours, wanted, strict=True)


@pytest.mark.parametrize(
    ("gx", "gy", "magnitude", "degrees", "turn"),
    [
        (0, 0, 0, 0, 0),
        (3, 4, 5, 53, 38),
        (-9, 0, 9, 180, 128),
        (7, 7, 10, 45, 32),
        (-255, -255, 361, 45, 160),
        (0, -1, 1, 90, 192),
        (255, -1, 255, 179, 0),
    ],
)
def test_gradients_worked_by_hand(device, gx, gy, magnitude, degrees, turn):
    image = np.array([[0, max(-gy, 0), 0], [max(-gx, 0), 0, max(gx, 0)], [0, max(gy, 0), 0]], np.uint8)
    for signed, phase in (False, degrees), (True, turn):
        assert [plane[1, 1] for plane in ops.hog_gradient(image, signed, device=device)] == [magnitude, phase]


@given(
    cell=st.tuples(st.integers(1, 9), st.integers(1, 9)),
    spare=st.tuples(st.integers(0, 140), st.integers(0, 20)),
    kind=st.sampled_from([(9, False), (9, True), (1, False)]),
)
def test_histograms_equal_the_reference(device, cell, spare, kind):
    gradient = reference.cell_gradient(noise(0, *np.add(cell, spare)), kind[1])
    wanted = reference.cell_histograms(*gradient, cell, *kind)
    np.testing.assert_allclose(ops.hog_histograms(*gradient, cell, *kind, device=device), wanted, 1e-6, 1e-9)


@pytest.mark.parametrize(
    ("phase", "signed", "votes"),
    [(170, False, {0: 10}), (10, False, {1: 10}), (180, False, {0: 5, 1: 5}), (85, True, {3: 5, 4: 5})],
)
def test_bin_k_peaks_half_a_width_before_k_and_a_signed_turn_is_255(device, phase, signed, votes):
    found = ops.hog_histograms(np.int16([[10]]), np.uint8([[phase]]), (1, 1), 9, signed, device=device)
    np.testing.assert_allclose(found.ravel(), [votes.get(index, 0) for index in range(9)], atol=1e-6)


def test_a_block_worked_by_hand(device):
    """A ramp has magnitude 2 and phase 0, so each cell gives 64 to bins 0 and 1."""
    ramp = np.tile(np.arange(32, dtype=np.uint8), (32, 1))
    l2 = 64 / (np.sqrt(8 * 64**2) + 3.6)
    for norm, value in (
        ("l2", l2),
        ("l2hys", 0.2 / (np.sqrt(0.32) + 0.001)),
        ("l1", 64 / (np.sqrt(512) + 3.6)),
    ):
        blocks = ops.hog_descriptor(ramp, CellHog(window=(16, 16), norm=norm), device=device)
        assert blocks.shape == (3, 3, 36)
        np.testing.assert_allclose(blocks[1, 1], np.tile([value, value, *[0] * 7], 4), atol=1e-4)


@settings(max_examples=15)
@given(
    descriptor=st.sampled_from([STANDARD, SMALL, COARSE]),
    spare=st.tuples(st.integers(0, 200), st.integers(0, 150)),
    step=st.tuples(st.integers(1, 3), st.integers(1, 3)),
    threshold=st.sampled_from([0.0, -0.4, -np.inf]),
    capacity=st.sampled_from([5, 100_000]),
)
def test_detector_equals_the_reference(device, descriptor, spare, step, threshold, capacity):
    blocks = reference.cell_blocks(scene(*np.add(descriptor.window, spare)), descriptor)
    model, stride = random_model(descriptor), np.multiply(descriptor.block_stride, step)
    found = ops.hog_detect(
        blocks, model, descriptor, stride, threshold, class_index=7, capacity=capacity, device=device
    )
    wanted = expected_hits(blocks, model, descriptor, step, threshold)
    assert hits_of(found, 7) == pytest.approx(dict(list(wanted.items())[:capacity]), abs=1e-4)
    assert found.overflow == (len(wanted) > capacity)


def test_a_hit_must_exceed_the_threshold_and_an_image_of_window_size_has_one_window(device):
    blocks, model = ops.hog_descriptor(scene(64, 128), device=device), np.zeros(3781)
    assert blocks.shape == (15, 7, 36)
    assert ops.hog_detect(blocks, model, device=device).boxes.shape == (0, 4)
    assert hits_of(ops.hog_detect(blocks, model, threshold=-1e-3, device=device)) == {(0, 0, 64, 128): 0}


@pytest.mark.parametrize("min_distance", [None, 16, 25.5])
def test_multi_detection_equals_each_model_alone(device, min_distance):
    descriptors, steps = [STANDARD, COARSE, SMALL, SMALL], [(1, 1), (1, 2), (2, 1), (1, 1)]
    models = [(descriptor, random_model(descriptor, seed)) for seed, descriptor in enumerate(descriptors)]
    strides = [np.multiply(one.block_stride, step) for one, step in zip(descriptors, steps, strict=True)]
    options = {"suppress": True, "min_distance": min_distance} if min_distance else {}
    found = ops.hog_multi_detect(
        scene(), models, strides, -0.5, "constant", constant=9, **options, device=device
    )
    assert (np.diff(found.classes) >= 0).all() and not found.overflow
    for index, (descriptor, model) in enumerate(models):
        blocks = reference.cell_blocks(scene(), descriptor, "constant", 9)
        hits = expected_hits(blocks, model, descriptor, steps[index], -0.5)
        corners = [(x, y, x + width, y + height) for x, y, width, height in hits]
        kept, scores = suppress(corners, list(hits.values()), min_distance=min_distance or 0)
        wanted = {
            (*box[:2], *descriptor.window): score for box, score in zip(kept.tolist(), scores, strict=True)
        }
        assert wanted and hits_of(found, index) == pytest.approx(wanted, abs=1e-4)


def test_a_full_list_holds_the_best_of_all_classes():
    models = [(SMALL, random_model(SMALL, seed)) for seed in range(3)]
    every, few = (ops.hog_multi_detect(scene(), models, capacity=capacity) for capacity in (5000, 40))
    assert few.overflow and not every.overflow
    assert sorted(few.scores) == sorted(every.scores)[-40:]


def test_models_with_the_same_blocks_share_them(monkeypatch):
    made, blocks = [], cell_detection.HogBlocks
    monkeypatch.setattr(cell_detection, "HogBlocks", lambda *arguments: made.append(1) or blocks(*arguments))
    ops.hog_multi_detect(scene(99, 133), [(one, random_model(one)) for one in (STANDARD, COARSE, SMALL)])
    assert len(made) == 2


def pair(descriptor=SMALL, **changes):
    return dataclasses.replace(descriptor, **changes), np.zeros(descriptor.length + 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CellHog(cell=(0, 8)), r"cell is \(0, 8\); it must .* from 1"),
        (lambda: CellHog(cell=8), r"cell is \(8\); it must be a width and a height"),
        (lambda: CellHog(block=(12, 16)), "block is 12x16; it must be a multiple of the cell"),
        (lambda: CellHog(block_stride=(4, 8)), "block_stride is 4x8; it must be a multiple of the cell"),
        (lambda: CellHog(window=(60, 128)), "window is 60x128; it must be the block"),
        (lambda: CellHog(window=(8, 8)), "window is 8x8"),
        (lambda: CellHog(bins=0), "bins is 0"),
        (lambda: CellHog(norm="max"), "norm is 'max'"),
        (lambda: CellHog(clip=0), "clip is 0"),
        (lambda: ops.hog_gradient(np.zeros((4, 4, 3), np.uint8)), r"shape \(4, 4, 3\)"),
        (lambda: ops.hog_gradient(np.zeros((0, 4), np.uint8)), r"size of image is \(4, 0\)"),
        (lambda: ops.hog_gradient(scene(), border="wrap"), "border is 'wrap'"),
        (lambda: ops.hog_histograms(scene(), scene()), "magnitude is uint8.* must be int16"),
        (lambda: ops.hog_histograms(np.int16(scene(9, 9)), scene()), "magnitude's size, 9x9"),
        (lambda: ops.hog_histograms(np.int16(scene(7, 9)), scene(7, 9)), "as large as the cell"),
        (lambda: ops.hog_descriptor(scene(63, 128)), "image is 63x128; .* window, 64x128"),
        (lambda: ops.hog_descriptor(scene(), "l2"), "must be a hogd.ops.CellHog"),
        (lambda: ops.hog_detect(np.zeros((15, 7, 36)), np.zeros(3780)), "3780 values.* then a bias"),
        (lambda: ops.hog_detect(np.zeros((15, 7, 9)), np.zeros(3781)), r"\(rows, columns, 36\)"),
        (lambda: ops.hog_detect(np.zeros((15, 6, 36)), np.zeros(3781)), "as large as the window"),
        (lambda: ops.hog_detect(np.zeros((15, 7, 36)), np.zeros(3781), class_index=-1), "class_index is -1"),
        (lambda: ops.hog_multi_detect(scene(), []), "one or more"),
        (lambda: ops.hog_multi_detect(scene(), [pair()], [(12, 8)]), "12x8; it must be a multiple"),
        (lambda: ops.hog_multi_detect(scene(), [pair()], [(8, 8)] * 2), "has 2 entries"),
        (lambda: ops.hog_multi_detect(scene(), [pair()], capacity=0), "capacity is 0"),
        (lambda: ops.hog_multi_detect(scene(), [pair()], threshold=np.nan), "threshold is nan"),
        (lambda: ops.hog_multi_detect(scene(), [pair()], min_distance=-1), "min_distance is -1"),
        (lambda: ops.hog_multi_detect(scene(), [pair(), pair(norm="l1")]), "norm is .* same in all"),
        (lambda: ops.hog_multi_detect(scene(), [pair(), pair(clip=0.3)]), "clip is .* same in all"),
    ],
)
def test_refuses_with_the_value_and_the_rule(call, message):
    with pytest.raises(ValueError, match=message):
        call()
