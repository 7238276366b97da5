import itertools
from dataclasses import replace

import numpy as np
import pytest

from hogd.analytics.attention import BAND_CHECK_EVERY, FULL_SCAN_EVERY, Attention
from hogd.analytics.perspective import Perspective
from hogd.core.values import Size
from tests.support.walkers import SIZE, Scene, found, person


def adult(row):
    return 0.25 * row + 10


def allows(band, row, height):
    return band is None or band.low <= height / (band.slope * row + band.intercept) <= band.high


class Camera:
    """Finds only what the band allows, as the engine does."""

    def __init__(self, gated=False, perspective=None):
        self.scene = Scene()
        self.attention = Attention(self.scene.tracker, gated, perspective)
        self._frames = itertools.count()

    def watch(self, seconds, people=lambda pts: [], size=SIZE):
        foci = []
        for index in itertools.islice(self._frames, round(10 * seconds)):
            pts = index / 10
            foci.append(self.attention.focus(pts, size))
            seen = [
                each for each in people(pts) if allows(foci[-1].band, each[0][1] + each[0][3], each[0][3])
            ]
            self.scene.show(pts, seen, size)
            self.attention.observe(pts, size)
        return foci


def strollers(height=adult, rows=(200, 260, 330, 400, 470)):
    return lambda pts: [person(500 + 300 * np.sin(pts / 4 + row), row, height(row)) for row in rows]


def learned():
    camera = Camera(perspective=Perspective())
    assert camera.watch(15, strollers())[-1].band
    return camera


def test_the_gate_is_opened_at_the_start_and_then_rarely():
    foci = Camera(gated=True).watch(2.5 * FULL_SCAN_EVERY, lambda pts: [person(100 + pts)])
    full = [index / 10 for index, focus in enumerate(foci) if not focus.changed_only]
    assert full == [0, FULL_SCAN_EVERY, 2 * FULL_SCAN_EVERY]


def test_a_new_frame_size_is_scanned_in_full():
    camera = Camera(gated=True)
    camera.watch(1)
    assert [focus.changed_only for focus in camera.watch(0.2, size=Size(500, 250))] == [False, True]


def test_the_gate_keeps_the_place_where_a_track_will_be():
    focus = Camera(gated=True).watch(3.1, lambda pts: [person(100 + 100 * pts)])[-1]
    np.testing.assert_allclose(focus.keep, [person(400)[0]], atol=1)


def test_an_object_at_rest_is_checked_now_and_then_and_remembered_in_between():
    camera = Camera(gated=True)
    foci = camera.watch(5.5, lambda pts: [person(100), person(300 + 100 * pts)])
    assert sorted(len(focus.keep) for focus in foci[20:40]) == [1] * 19 + [2]

    def completed(*people):
        return camera.attention.complete(replace(found(*people), gated=True)).boxes[:, 0].tolist()

    assert completed() == [80]
    assert completed(person(850, score=0.6)) == [80, 830]
    assert completed(person(104)) == [84]
    assert completed(person(104, score=0.6, label="dog")) == [80, 84]
    assert len(camera.watch(0.1)[0].keep) == 2  # it was found without being kept, so it is not at rest


def test_the_band_is_learned_and_leaves_room_for_children():
    band = learned().watch(0.2)[1].band
    assert (band.slope, band.intercept) == pytest.approx((0.25, 10), abs=0.02)
    assert allows(band, 300, 0.66 * adult(300))
    assert not allows(band, 300, 2 * adult(300))


def test_a_child_and_a_post_do_not_bend_the_fit():
    def people(pts):
        return [
            *strollers()(pts),
            *strollers(lambda row: 0.66 * adult(row), [440])(pts),
            person(50, 300, 250),
        ]

    band = Camera(perspective=Perspective()).watch(19, people)[-1].band
    assert band.slope == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize(
    "people",
    [
        pytest.param(strollers({200: 150, 260: 50, 330: 220, 400: 60, 470: 120}.get), id="no common ground"),
        pytest.param(strollers(rows=(300, 305, 310, 315)), id="all on one row"),
        pytest.param(strollers(rows=(200, 400)), id="two people"),
        pytest.param(
            lambda pts: [person(2 * row, row, adult(row)) for row in (200, 300, 400)], id="fixtures"
        ),
    ],
)
def test_poor_evidence_narrows_nothing(people):
    assert not any(focus.band for focus in Camera(perspective=Perspective()).watch(30, people))


def test_someone_outside_the_band_is_found_by_a_check_and_then_followed():
    camera = learned()
    camera.watch(BAND_CHECK_EVERY + 7, lambda pts: [person(20 * pts, 150, 130)])
    assert [track.height for track in camera.scene.tracker.tracks if track.id > 0] == [pytest.approx(130)]


def test_a_post_outside_the_band_suspends_it_only_once():
    camera = learned()
    foci = camera.watch(8 * BAND_CHECK_EVERY, lambda pts: [person(50, 300, 250)])
    assert sum(focus.band is None for focus in foci[:200]) > 40
    assert sum(focus.band is None for focus in foci[200:]) == 4


def test_two_examples_narrow_at_once_and_until_the_camera_moves():
    camera = Camera(perspective=Perspective([(0.1, 0.28, 0.05, 0.12), (0.5, 0.58, 0.1, 0.22)]))
    band = camera.watch(0.2)[-1].band
    assert (band.slope, band.intercept) == pytest.approx((0.25, 10))
    camera.attention.camera_moved()
    assert not any(focus.band for focus in camera.watch(5))
    assert camera.watch(13, strollers(lambda row: 0.4 * row))[-1].band.slope == pytest.approx(0.4, abs=0.02)
