import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hogd.ops.box_list import BoxList
from hogd.ops.grouping import Grouping
from tests.reference.boxes import group
from tests.support.box_lists import crowd, filled_list, results_of


def grouped(device, frames, size, threshold, capacity=1000):
    source, target = filled_list(device, frames), BoxList(device, capacity, len(frames))
    grouping = Grouping(device, source, target, size, threshold)
    results_of(device, grouping, target)  # A run must leave nothing behind for the next.
    return results_of(device, grouping, target)


@given(
    seed=st.integers(0, 99),
    counts=st.lists(st.sampled_from([0, 1, 3, 33, 65, 200, 600]), min_size=1, max_size=3),
    objects=st.sampled_from([3, 12, 60]),
    threshold=st.integers(-1, 4),
    capacity=st.sampled_from([1000, 4]),
)
def test_equals_the_reference(device, seed, counts, objects, threshold, capacity):
    frames = [crowd(seed + frame, count, objects) for frame, count in enumerate(counts)]
    found = grouped(device, frames, (380, 360), threshold, capacity)
    for frame, (boxes, scores, overflowed) in zip(frames, found, strict=True):
        expected_boxes, expected_scores = group(*frame, (380, 360), threshold)
        np.testing.assert_array_equal(boxes, expected_boxes[:capacity])
        np.testing.assert_array_equal(scores, expected_scores[:capacity])
        assert overflowed == (len(expected_scores) > capacity)


def test_a_mean_that_ends_in_a_half_is_rounded_as_in_double_precision(device):
    cases = [(count, left) for count in range(2, 220, 2) for left in (-30, 0, 1, 6, 7, 125, 510, 1021)]
    frames = [
        ((left + np.arange(count)[:, None] % 2) * [1, 0, 1, 0] + [0, 0, 64, 128], np.ones(count))
        for count, left in cases
    ]
    expected = [round((left * count + count // 2) * (1 / count)) + 64 for count, left in cases]
    assert expected != [round(left + 0.5) + 64 for _, left in cases]
    found = [
        grouped(device, frames[start : start + 128], (2000, 200), 1) for start in range(0, len(cases), 128)
    ]
    assert [boxes[0, 2] for batch in found for boxes, _, _ in batch] == expected


def test_a_long_shuffled_chain_whose_sums_pass_32_bits_is_one_cluster(device):
    lefts = np.random.default_rng(0).permutation(np.arange(6001) * 10 + 900_000)
    boxes = lefts[:, None] * [1, 0, 1, 0] + [0, 0, 64, 128]
    [(merged, scores, _)] = grouped(device, [(boxes, np.arange(6001))], (1_000_000, 200), 2)
    assert (merged.tolist(), scores.tolist()) == ([[930_000, 0, 930_064, 128]], [6000])
