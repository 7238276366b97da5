"""benchmarks/stream_cost.py compares whole labelled videos with their full scans."""

import numpy as np
import pytest

from hogd.analytics.boxes import overlaps
from hogd.config.loading import make_stream
from hogd.core.messages import frame_message
from hogd.core.values import Detections, Frame
from hogd.engine.engine import Engine
from hogd.engine.self_test import first_working_device
from hogd.pipeline.following.rota import ROUND, TICK, Rota
from hogd.pipeline.stream_analysis import StreamAnalysis, analyse
from tests.support.footage import grey, plaza
from tests.support.walkers import found

PICTURES = [grey(picture)[130:370, 230:550].copy() for picture in plaza(16)]


@pytest.fixture(scope="module")
def engine():
    return Engine(first_working_device("auto"))


def stream(**keys):
    return make_stream(**{"source": "plaza.mp4", "min_height": 64, "health": False} | keys)


def frames_of(pictures, rate=10):
    return [Frame(picture, index, index / rate, 0.0) for index, picture in enumerate(pictures)]


def tracked(result):
    return result.detections.take(np.flatnonzero(result.detections.tracks >= 0))


def test_followed_tracks_are_those_of_a_full_scan_and_a_replay_repeats_them(engine):
    frames = frames_of(PICTURES[:10])
    engines = (engine, Engine(engine.device, slots=1, batch=2))
    first, again = (list(analyse(frames, stream(), engine)) for engine in engines)
    assert [frame_message("s", each) for each in first] == [frame_message("s", each) for each in again]
    assert [each.detections.gated for each in first] == [False] + [True] * 9
    (whole,) = analyse(frames[-1:], stream(track=False), engines[0])
    assert len(whole.detections) > 0
    assert (overlaps(whole.detections.boxes, tracked(first[-1]).boxes).max(axis=1) > 0.6).all()
    assert set(tracked(first[3]).tracks) <= set(tracked(first[-1]).tracks)


@pytest.mark.parametrize("gate", [False, True])
@pytest.mark.parametrize("arrival", range(3, 3 + ROUND))
def test_someone_who_appears_and_keeps_still_is_found_within_three_tenths(engine, arrival, gate):
    (whole,) = analyse(frames_of(PICTURES[:1]), stream(track=False), engine)
    x, y, width, height = person = whole.detections.boxes[0].astype(int)
    empty = PICTURES[0].copy()
    empty[y : y + height, x : x + width] = np.median(empty)
    frames = frames_of([empty] * arrival + [PICTURES[0]] * 3)
    results = list(analyse(frames, stream(motion_gate=gate), engine))
    shown = [(overlaps(person[None], each.detections.boxes) > 0.5).any() for each in results]
    assert not any(shown[:arrival]) and shown[-1]


def test_someone_who_vanishes_is_not_followed_on(engine):
    results = list(analyse(frames_of(PICTURES[:6] + [np.full_like(PICTURES[0], 128)] * 4), stream(), engine))
    assert len(tracked(results[5])) > len(results[-1].detections) == 0


def test_frames_far_apart_are_scanned_whole(engine):
    results = analyse(frames_of(PICTURES[:3], rate=1), stream(), engine)
    assert [each.detections.gated for each in results] == [False] * 3


@pytest.mark.parametrize(
    "keys",
    [
        {"full_scan": True},
        {"track": False},
        {"model": "opencv-people"},
        {"model": ["people", "opencv-daimler"]},
        {"min_score": 0.0},
        {"suppression": "none"},
        {"pictures": "blurred"},
        {"source": "."},
    ],
    ids=str,
)
def test_what_keeps_the_full_scan(engine, keys):
    assert StreamAnalysis(stream(), engine.device).sequential
    assert not StreamAnalysis(stream(**keys), engine.device).sequential


@pytest.mark.parametrize("rate", [2.5, 10, 14, 30, 60])
@pytest.mark.parametrize("scale_step", [1.01, 1.05, 1.1, 2**0.25, 2, 4])
def test_every_level_has_its_turn_in_a_round_whatever_the_frame_rate(scale_step, rate):
    rota, last = Rota(scale_step), {}
    for pts in np.arange(0, 5, 1 / rate):
        rota.advance(pts)
        last |= {level: pts for level in range(rota.cycle) if rota.where_changed >> level & 1}
        assert all(pts - last.get(level, 0) < ROUND * TICK + 1 / rate for level in range(rota.cycle))


def test_a_check_for_all_heights_gives_every_level_a_turn(engine):
    analysis = StreamAnalysis(stream(perspective=[[0.1, 0.1, 0.1, 0.3], [0.5, 0.5, 0.1, 0.4]]), engine.device)
    unbanded, banded = 0, 0
    for frame in frames_of([np.full_like(PICTURES[0], 128)] * 60):
        focus = analysis.job(frame).focus
        if frame.pts > 1:
            banded += focus.band is not None
            unbanded |= 0 if focus.band else focus.turn.where_changed
        analysis.finish(frame, Detections.empty())
    assert banded > 40 and unbanded == 0b111111


def test_someone_whom_only_the_near_stage_sees_has_a_box_in_every_frame(engine):
    analysis, results, near_runs = StreamAnalysis(stream(), engine.device), [], 0
    for frame in frames_of([PICTURES[0]] * 60, rate=30):
        turn = analysis.job(frame).focus.turn
        left = 100 + 90 * frame.pts  # The right edge cuts them off more and more.
        runs = turn is None or turn.near
        near_runs += runs and frame.pts >= 1
        seen = [((left, 60, min(140, 320 - left), 180), 0.95, "person")] if runs else []
        results.append(analysis.finish(frame, found(*seen)).detections)
    assert all(each.tracks.tolist() == [1] for each in results[10:])
    assert max(each.boxes[0, 0] + each.boxes[0, 2] for each in results[10:]) == pytest.approx(320)
    assert 0 < near_runs <= 10  # of 30 frames
