import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hogd.ops.box_list import BoxList
from hogd.ops.suppression import Suppression
from tests.reference.boxes import suppress
from tests.support.box_lists import crowd, filled_list, results_of

RULES = st.fixed_dictionaries(
    {},
    optional={
        "max_overlap": st.sampled_from([0.0, 0.35, 0.65]),
        "max_covered": st.sampled_from([0.5, 0.85]),
        "min_distance": st.sampled_from([1.0, 5.0, 30.0]),
        "vote_overlap": st.sampled_from([0.0, 0.6]),
        "calibration": st.just((1.7, -0.4)),
        "min_score": st.sampled_from([0.0, 0.31]),
    },
)


def suppressed(device, frames, capacity, overflowed=False, **rules):
    source, target = (
        filled_list(device, frames, overflowed=overflowed),
        BoxList(device, capacity, len(frames)),
    )
    return results_of(device, Suppression(device, source, target, **rules), target)


@given(
    seed=st.integers(0, 99),
    counts=st.lists(st.sampled_from([0, 1, 2, 17, 64, 65, 257, 700]), min_size=1, max_size=3),
    capacity=st.sampled_from([1, 21, 128, 1000]),
    rules=RULES,
)
def test_equals_the_reference(device, seed, counts, capacity, rules):
    frames = [crowd(seed + frame, count, scatter=14) for frame, count in enumerate(counts)]
    found = suppressed(device, frames, capacity, report_full=True, **rules)
    for frame, (boxes, scores, overflowed) in zip(frames, found, strict=True):
        expected_boxes, expected_scores = suppress(*frame, **rules)
        np.testing.assert_allclose(boxes, expected_boxes[:capacity], atol=1e-3)
        np.testing.assert_allclose(scores, expected_scores[:capacity], atol=1e-6)
        assert overflowed == (len(expected_scores) > capacity)


def test_a_removed_box_removes_nothing_along_a_sorted_chain(device):
    boxes = np.arange(600)[:, None] * [3, 0, 3, 0] + [0, 0, 10, 10]
    [(kept, _, _)] = suppressed(device, [(boxes, -np.arange(600))], 600, max_overlap=0.4)
    np.testing.assert_array_equal(kept, boxes[::2])


def test_centres_exactly_at_the_distance_both_stay_and_so_does_a_score_of_zero(device):
    boxes = [[0, 0, 8, 8], [3, 4, 11, 12], [-3, -3, 5, 5]]
    [(_, scores, _)] = suppressed(device, [(boxes, [1, 0, 0.5])], 4, min_distance=5)
    assert scores.tolist() == [1, 0]


def test_drops_nan(device):
    boxes = [[0, 0, 8, 8], [0, 0, np.nan, 8], [20, 0, 28, 8]]
    [(kept, _, _)] = suppressed(device, [(boxes, [np.nan, 2, 1])], 4, max_overlap=0.5, vote_overlap=0.5)
    assert kept.tolist() == [[20, 0, 28, 8]]


@pytest.mark.parametrize("overflowed", [False, True])
def test_a_full_target_is_no_overflow_unless_asked(device, overflowed):
    [(_, scores, reported)] = suppressed(device, [crowd(0, 50)], 5, overflowed)
    assert (len(scores), reported) == (5, overflowed)


def test_sorts_hundreds_of_thousands(device):
    boxes, scores = crowd(1, 200_003, scatter=4)
    [(sorted_boxes, _, _)] = suppressed(device, [(boxes, scores)], len(scores))
    np.testing.assert_array_equal(sorted_boxes, boxes[np.argsort(-scores, kind="stable")])


@pytest.mark.parametrize("rule", [{"max_overlap": -0.1}, {"min_distance": np.nan}, {"calibration": (0, 1)}])
def test_refuses_a_senseless_rule(device, rule):
    with pytest.raises(ValueError, match=f"{next(iter(rule))} is .* must"):
        suppressed(device, [crowd(0, 1)], 1, **rule)
