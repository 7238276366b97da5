import itertools

import numpy as np
import pytest

from hogd.analytics.fixtures import FIXTURE_AFTER
from hogd.analytics.zones import Zone
from tests.support.walkers import Scene, person, walk

RATE = 4
LONG = round(1.5 * FIXTURE_AFTER)


def room(**keys):
    return Scene(zones=[Zone("room", ((0, 0), (1, 0), (1, 1), (0, 1)), **keys)])


def keeping_still(start=0, end=LONG, lean=lambda pts: 0, **keys):
    """With a detector's jitter."""
    random = np.random.default_rng(0)
    for pts in np.arange(start, end, 1 / RATE).tolist():
        yield pts, [person(500 + lean(pts) + random.normal(0, 0.7), 400 + random.normal(0, 0.7), **keys)]


def hidden_now_and_then(frames):
    return ((pts, [] if pts % 40 > 35 else people) for pts, people in frames)


def test_a_poster_leaves_the_zone_once():
    scene = room()
    scene.play(keeping_still())
    entered, left = scene.end()
    assert (left.type, left.fields["fixture"], left.fields["occupancy"]) == ("zone_left", True, 0)
    assert left.pts - entered.pts == pytest.approx(FIXTURE_AFTER, abs=15)


def test_a_poster_whose_track_keeps_breaking_stays_out():
    scene = room()
    scene.play(hidden_now_and_then(keeping_still(end=LONG + 60)))
    assert scene.events[-1].fields["fixture"]
    assert scene.events[-1].pts < LONG


def test_passers_by_are_counted_and_do_not_bring_a_poster_to_life():
    scene = room()
    for pts, people in keeping_still(end=200):
        scene.show(pts, [*people, person(100 + 80 * (pts % 20), 410)] if pts % 20 < 10 else people)
    assert scene.regions.occupancy == {"room": 0}
    assert [event.type for event in scene.events].count("zone_entered") == 1 + 10


@pytest.mark.parametrize("view", [iter, hidden_now_and_then])
def test_someone_who_walks_in_and_sits_quite_still_stays_counted(view):
    scene = room()
    scene.play(view(itertools.chain(walk((0, 300, 400), (2, 500, 400), rate=RATE), keeping_still(2.25))))
    assert scene.regions.occupancy == {"room": 1}


def test_someone_who_was_there_from_the_start_stays_counted_by_stirring():
    scene = room()
    scene.play(keeping_still(lean=lambda pts: 3 * (pts // 50 % 2)))
    assert [event.type for event in scene.events] == ["zone_entered"]


def test_a_fixture_that_moves_after_all_is_counted_again():
    scene = room()
    scene.play(keeping_still(lean=lambda pts: 15 * (pts > LONG - 10)))
    assert [event.type for event in scene.events] == ["zone_entered", "zone_left", "zone_entered"]


@pytest.mark.parametrize(("label", "count_fixtures"), [("car", False), ("person", True)])
def test_a_parked_car_stays_counted_and_so_does_a_sleeper_where_that_is_asked(label, count_fixtures):
    scene = room(count_fixtures=count_fixtures)
    scene.play(keeping_still(label=label))
    assert scene.regions.occupancy == {"room": 1}
