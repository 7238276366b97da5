import numpy as np

from hogd.core.values import Focus, Size, Turn
from hogd.engine.focus_grid import FocusGrid
from hogd.models.files import load_model
from hogd.ops.focus import FOCUS, MOST_FOLLOWED, TILES
from hogd.ops.follow import SAME_OBJECT, SEARCHED, AddFollowed
from tests.reference.follow import add_followed, window_round
from tests.support.box_lists import crowd, filled_list, results_of

MODEL = load_model("people")


def test_candidates_equal_the_reference_in_a_mixed_batch(device):
    random = np.random.default_rng(0)
    corners, heights = random.uniform(-40, 400, (150, 2)), random.uniform(60, 200, (150, 1))
    boxes = np.hstack([corners, corners + heights * (0.5, 1)]).astype(np.float32)
    scores = np.sort(crowd(0, 150)[1])[::-1]
    followed = random.uniform((0, 0, 20, 40, -1), (400, 400, 90, 160, 1), (MOST_FOLLOWED, 5)).astype(
        np.float32
    )
    boxes[:6:2] = window_round(followed[0, :4], MODEL.descriptor.window, MODEL.object_box) + np.eye(3, 4)
    # Followed boxes, levels that are searched, and a shift that puts few or many scores above 0.
    cases = [(0, 1, -2.9), (9, 1, -2.9), (9, 1, 0), (9, 0, 0), (MOST_FOLLOWED, 1, 0)]
    foci, grid = np.zeros(len(cases) + 1, FOCUS), FocusGrid(Size(640, 480))
    for frame, (count, levels, _) in enumerate(cases):
        turn = Turn(followed[:count], 6, levels, 0, np.zeros(TILES, np.uint64), near=False)
        grid.write(foci, frame, Focus(turn=turn), gated=False)
    frames = [(boxes, scores + shift) for *_, shift in cases] + [(boxes, scores)]
    operator = AddFollowed(device, MODEL, filled_list(device, frames, overflowed=True), device.upload(foci))
    *turns, plain = results_of(device, operator, operator.candidates)

    for (count, levels, shift), (windows, linear, overflowed) in zip(cases, turns, strict=True):
        searched = (boxes, scores + shift) if levels else ((), ())
        expected = add_followed(followed[:count], *searched, MODEL, SAME_OBJECT, SEARCHED)
        np.testing.assert_allclose(windows, expected[0], atol=1e-3)
        np.testing.assert_allclose(linear, expected[1], atol=1e-6)
        assert overflowed == bool(levels)
    assert len(turns[0][0]) == SEARCHED
    kept = [box.tolist() in turns[2][0].tolist() for box in boxes[:6]]
    assert kept == [True, True, False, True, False, True]
    assert len(turns[2][0]) > len(turns[1][0]) > SEARCHED
    assert np.array_equal(plain[0], boxes) and np.array_equal(plain[1], scores) and plain[2]
