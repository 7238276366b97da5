"""Bursts and overload on a simulated clock, and live HLS through `hogd detect`."""

import json
import time
from itertools import islice, pairwise

import pytest

from hogd.capture.bursts import LONGEST_BURST, BurstPacer, Delivery
from hogd.capture.sources import open_source
from hogd.config.stream import StreamConfig
from tests.support.commands import run_hogd
from tests.support.footage import small
from tests.support.hls import serve_files, serve_live, write_hls
from tests.support.slow_servers import scripted_server

RATE = 25
NEWEST = 1 / RATE + 0.002
"""The most latency of a frame that has no successor yet, with its decoding."""
TCP = Delivery(waits=True)


class Simulation:
    """A reader, one waiting frame, and an analysis that runs at `speed` times the camera's rate."""

    def __init__(self, arrival, speed, delivery=TCP, seconds=60, stamp=lambda taken: taken):
        """`arrival` and `stamp` give a frame's from the time at which it was taken."""
        self.now = self._free_at = 0.0
        self.analysed = {}
        """The latency of each frame, by the time at which it was taken."""
        self._cost, self._waiting = 1 / RATE / speed, None
        pacer = BurstPacer(delivery, clock=lambda: self.now)
        for taken in (number / RATE for number in range(seconds * RATE)):
            self._run_until(max(arrival(taken), self.now + 0.001))
            pacer.hold(stamp(taken) if delivery.timestamped else self.now, self._wanted_within)
            self._waiting = taken
        self._run_until(self.now + 100)
        self.share = len(self.analysed) / (seconds * RATE)

    def latency(self, since):
        return max(latency for taken, latency in self.analysed.items() if taken >= since)

    def _run_until(self, time):
        start = max(self.now, self._free_at)
        if self._waiting is not None and start <= time:
            self.analysed[self._waiting] = start - self._waiting
            self._free_at, self._waiting = start + self._cost, None
        self.now = time

    def _wanted_within(self, seconds):
        if self._waiting is not None:
            self._run_until(min(max(self.now, self._free_at), self.now + seconds))
        return self._waiting is None


def every(period):
    return lambda taken: (taken // period + 1) * period


def stall(start, seconds):
    return lambda taken: start + seconds if start <= taken < start + seconds else taken


@pytest.mark.parametrize(
    ("arrival", "speed"),
    [
        (every(0.5), 1.1),
        (every(2), 1.1),
        (every(2), 5),
        (every(10), 1.1),
        (stall(20, 3), 1.3),
        (stall(20, 3), 5),
    ],
)
def test_bursts_lose_nothing_where_analysis_is_faster_than_the_camera(arrival, speed):
    assert Simulation(arrival, speed).share == 1
    assert Simulation(arrival, speed, Delivery(waits=False)).share < 0.96


def test_nor_does_a_burst_with_no_timestamps():
    assert Simulation(stall(20, 3), 3, Delivery(waits=True, timestamped=False)).share == 1


@pytest.mark.parametrize("timestamped", [True, False])
def test_a_steady_camera_under_overload_gets_its_newest_frame(timestamped):
    run = Simulation(lambda taken: taken, 0.3, Delivery(waits=True, timestamped=timestamped))
    assert run.latency(since=0) < 0.5
    assert run.latency(since=2) <= NEWEST
    assert run.share == pytest.approx(0.3, abs=0.01)


def test_under_overload_a_single_burst_is_given_up():
    assert Simulation(stall(20, 4), 0.3).latency(since=25) <= NEWEST


@pytest.mark.parametrize("delivery", [TCP, Delivery(waits=True, segment=2)])
def test_under_overload_recurring_bursts_are_thinned_evenly_and_do_not_pile_up(delivery):
    run = Simulation(every(2), 0.3, delivery, seconds=300)
    assert run.share > 0.25
    assert run.latency(since=30) < 2.5
    assert max(later - earlier for earlier, later in pairwise(run.analysed) if earlier > 30) < 0.5


@pytest.mark.parametrize("pace", [0.3, 3])
def test_timestamps_that_run_at_the_wrong_pace_build_no_lasting_delay(pace):
    run = Simulation(lambda taken: taken, 0.6, stamp=lambda taken: taken * pace)
    assert run.latency(since=LONGEST_BURST + 2) <= NEWEST


def test_an_hls_backlog_that_is_read_steadily_is_not_taken_for_a_fast_clock(tmp_path, monkeypatch):
    monkeypatch.setattr("hogd.capture.camera_clock._SPAN", 0.15)
    playlist = write_hls(tmp_path, small(6) * 10, seconds=2) / "a.m3u8"
    playlist.write_text(playlist.read_text().replace("#EXT-X-ENDLIST", ""))
    with (
        scripted_server(serve_files(tmp_path)) as host,
        open_source(StreamConfig(source=f"http://{host}/files/a.m3u8")) as source,
    ):
        times = [(frame.pts, time.sleep(0.02))[0] for frame in islice(source.frames(), 50)]
    assert source.live
    assert times == pytest.approx([number / 10 for number in range(50)])


def test_detect_analyses_live_hls_whole_though_a_segment_outlasts_the_read_timeout(tmp_path):
    write_hls(tmp_path, small(20), rate=5, seconds=2)
    config = tmp_path / "hogd.yaml"
    assert (
        run_hogd("detect", tmp_path / "a0.ts", "--model", "opencv-people").status == 0
    )  # builds the kernels
    with scripted_server(serve_live(tmp_path, 2)) as host:
        keys = {
            "source": f"http://{host}/a.m3u8",
            "model": "opencv-people",
            "health": False,
            "read_timeout": 1,
        }
        config.write_text(json.dumps({"streams": {"a": keys}}))
        outcome = run_hogd("detect", "--config", config)
    assert outcome.status == 0, outcome.errors
    messages = list(map(json.loads, outcome.output.splitlines()))
    assert [message["frame"] for message in messages if "time" in message] == list(range(20))
