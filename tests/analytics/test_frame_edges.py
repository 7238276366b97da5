"""People who come and go through the frame's edges, as at a door."""

import numpy as np
import pytest

from hogd.analytics.lines import Line
from tests.support.walkers import SIZE, Scene, clipped, person


def crossings(anchor, row, people):
    scene = Scene([Line("gate", (0, row), (1, row), anchor)])
    frames = scene.play((n / 10, [each]) for n, each in enumerate(people))
    assert {track for frame in frames for track in frame} - {-1} == {1}
    return [event.fields["direction"] for event in scene.end()]


def leaving_by_the_side(part):
    """They stand from row 100 to 400. The less of them is in view, the more the box is only this part."""
    for x in range(600, 1050, 10):
        (left, _, width, _), score, label = clipped(person(x, 400, 300))
        top, bottom = (np.interp(width, (20, 90), ends) for ends in zip(part, (100, 400), strict=True))
        yield (left, top, width, bottom - top), score, label


@pytest.mark.parametrize("order", [1, -1], ids=["leaving", "entering"])
@pytest.mark.parametrize(
    ("part", "anchor", "row"),
    [((280, 400), "centre", 0.56), ((280, 400), "head", 0.3), ((100, 240), "feet", 0.7)],
    ids=["a leg by the centre", "a leg by the head", "a shoulder by the feet"],
)
def test_a_part_of_someone_at_the_side_makes_no_crossing(order, part, anchor, row):
    assert crossings(anchor, row, list(leaving_by_the_side(part))[::order]) == []


@pytest.mark.parametrize("anchor", ["feet", "centre", "head"])
def test_someone_who_walks_along_the_side_is_counted(anchor):
    people = [clipped(person(SIZE.width - 5, y)) for y in range(150, 450, 5)]
    assert crossings(anchor, 0.5, people) == ["left"]


@pytest.mark.parametrize("step", [20, 40, 60])
def test_someone_who_comes_up_from_below_is_counted_from_their_first_weak_box(step):
    tops = [*range(340, 60, -step), *[60] * 10]
    people = [clipped(person(500, top + 450, 450, score=0.3 if top > 150 else 0.9)) for top in tops]
    assert crossings("centre", 0.65, people) == ["right"]


@pytest.mark.parametrize(("step", "expected"), [(10, ["right"]), (0, [])], ids=["advancing", "staying"])
def test_someone_found_late_just_past_the_line_is_counted_if_they_came_from_the_edge(step, expected):
    people = [clipped(person(500, 580 - step * min(n, 8), 450)) for n in range(20)]
    assert crossings("centre", 0.65, people) == expected


@pytest.mark.parametrize(("step", "expected"), [(10, ["left"]), (0, [])], ids=["going", "staying"])
def test_someone_lost_just_short_of_the_line_is_counted_if_they_made_for_the_edge(step, expected):
    scene = Scene([Line("gate", (0, 0.65), (1, 0.65), "centre")])
    people = [[clipped(person(500, 580 - step * min(n, 12), 450))] for n in range(20, -1, -1)]
    scene.play((n / 10, each) for n, each in enumerate([*people, *[[]] * 40]))
    assert [event.fields["direction"] for event in scene.end()] == expected
