"""Snapshot URLs, which are polled, on real loopback sockets."""

import itertools
import json

import cv2
import numpy as np
import pytest

from hogd.capture.sources import open_source
from hogd.config.stream import StreamConfig
from tests.support.commands import run_hogd
from tests.support.footage import small
from tests.support.http_cameras import (
    JPEGS,
    encoded,
    failure,
    first_frames,
    hang_up,
    shown,
    snapshots,
    with_thumbnail,
)
from tests.support.slow_servers import scripted_server

SNAPSHOTS = {
    "kept alive": lambda visit, jpeg: visit.answer(jpeg, "200 OK", "Content-Type: image/jpeg"),
    "no length": lambda visit, jpeg: hang_up(visit, b"HTTP/1.0 200 OK\r\n\r\n" + jpeg),
    "long length": lambda visit, jpeg: hang_up(
        visit, b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n" + jpeg
    ),
    "never ends": lambda visit, jpeg: visit.send(
        b"HTTP/1.0 200 OK\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg
    ),
    "closed unannounced": lambda visit, jpeg: (visit.answer(b"\r\n" + with_thumbnail(jpeg)), hang_up(visit)),
    "png": lambda visit, jpeg: visit.answer(encoded(cv2.imdecode(np.frombuffer(jpeg, np.uint8), 1), ".png")),
}


@pytest.mark.parametrize("kind", SNAPSHOTS)
def test_a_snapshot_url_is_polled(kind):
    answers = [lambda visit, jpeg=jpeg: SNAPSHOTS[kind](visit, jpeg) for jpeg in JPEGS]
    with scripted_server(snapshots(*answers)) as host:
        frames = first_frames(f"http://{host}/snap", 4, frame_rate=50)
    assert shown(frames) == [frame.index for frame in frames] == [0, 1, 2, 3]


@pytest.mark.parametrize(("keys", "rate"), [({}, 5), ({"max_fps": 10}, 10)])
def test_polling_keeps_to_its_rate_and_is_timed_by_the_clock(keys, rate):
    with scripted_server(snapshots(lambda visit: visit.answer(JPEGS[0]))) as host:
        with open_source(StreamConfig(source=f"http://{host}/snap.jpg", **keys)) as source:
            frames = list(itertools.islice(source.frames(), 4))
        assert (source.live, source.rate) == (True, rate)
    assert frames[-1].pts > 2 / rate
    assert frames[-1].pts == pytest.approx(frames[-1].time - frames[0].time, abs=0.25)


def test_a_bad_snapshot_is_passed_over_until_the_fault_lasts():
    def busy(visit):
        visit.answer(b"", "503 Busy")

    bad = [busy, hang_up, lambda visit: visit.answer(b"<html>busy</html>"), lambda visit: visit.answer(b"")]
    good = [lambda visit, jpeg=jpeg: visit.answer(jpeg) for jpeg in JPEGS]
    with scripted_server(snapshots(good[0], *bad, good[1])) as host:
        assert shown(first_frames(f"http://{host}/", 2, frame_rate=100, read_timeout=60)) == [0, 1]
    with scripted_server(snapshots(good[0], busy)) as host:
        assert failure(f"http://{host}/?pwd=Zq9", frame_rate=50, read_timeout=0.1).endswith("busy (503)")
    with scripted_server(snapshots(good[0], lambda visit: visit.pause())) as host:
        assert failure(f"http://{host}/?pwd=Zq9", frame_rate=50, open_timeout=1) == "no answer within 1 s"


def test_detect_reads_a_picture_once_unless_it_is_given_a_rate():
    jpeg = encoded(small()[0])
    answers = [lambda visit: visit.answer(jpeg)] * 3 + [lambda visit: visit.answer(b"", "401 No")]
    with scripted_server(snapshots(*answers)) as host:
        detect = ("detect", f"http://{host}/a.jpg", "--model", "opencv-people")
        once, polled = run_hogd(*detect), run_hogd(*detect, "--frame-rate", 20)
    assert (once.status, json.loads(once.output)["frame"]) == (0, 0)
    assert (polled.status, json.loads(polled.output.splitlines()[-1])["frame"]) == (2, 1)
