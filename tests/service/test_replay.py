"""A replay through the daemon gives exactly what `hogd detect` gives."""

import json
import subprocess
import sys

import av
import numpy as np
import pytest

from hogd.core.values import Size
from hogd.models.descriptors import CellHog
from hogd.models.files import save_model
from hogd.models.hog import HogModel
from tests.support.cameras import write_clip
from tests.support.daemon import Daemon, Listener, stream
from tests.support.footage import hevc_without

ANALYTICS = {
    "min_height": 48,
    "health": True,
    "lines": {f"at {x}": {"from": [x, 0], "to": [x, 1]} for x in (0.4, 0.5, 0.6, 0.7)},
    "zones": {"all": {"polygon": [[0, 0], [1, 0], [1, 1], [0, 1]], "loitering_after": 1}},
}
# A CPU device takes one frame at a time. This has it mix streams in batches, as a GPU does.
BATCHES = """
import hogd.engine.slot_pool as pool
pool.batch_for = lambda *given, real=pool.batch_for: max(3, real(*given))
"""
LENGTHS = {"plain": 30, "twin": 30, "gated": 30, "followed": 30, "cells": 8, "resized": 6}


def cell_model(path, label, descriptor):
    weights = np.random.default_rng(1).normal(0, 0.1, descriptor.length).astype(np.float32)
    save_model(HogModel(descriptor, weights - weights.mean(), label=label, window_threshold=0.0), path)
    return str(path)


def pictures_that_change_size(folder, clip):
    folder.mkdir()
    with av.open(clip) as video:
        for index, frame in zip(range(6), video.decode(video=0), strict=False):
            frame.reformat(*[(384, 288), (333, 251), (40, 30)][index // 2], "gray").save(
                folder / f"{index}.png"
            )
    return folder


@pytest.fixture(scope="module")
def replay(tmp_path_factory, clip):
    folder = tmp_path_factory.mktemp("replay")
    models = [
        cell_model(folder / "tall.npz", "tall", CellHog()),
        cell_model(folder / "square.npz", "square", CellHog(window=Size(48, 48))),
    ]
    wide = write_clip(folder / "wide.mp4", (320, 180), 10, frames=8)
    streams = {
        "plain": stream(clip, pace="fast", **ANALYTICS),
        "twin": stream(clip, pace="realtime", **ANALYTICS),
        "gated": stream(clip, pace="fast", motion_gate=True, **ANALYTICS),
        "followed": stream(clip, pace="fast", model="people", **ANALYTICS),
        "dated": stream(hevc_without({33}, folder / "lost.ts"), start_time="2026-03-28 23:30"),
        "cells": stream(wide, pace="fast", model=models, pyramid="orb"),
        "resized": stream(pictures_that_change_size(folder / "stills", clip), pace="fast", min_height=48),
    }
    with (
        Daemon(
            folder, streams, publish={"wait_for_subscribers": 1}, prelude=BATCHES, timezone="Europe/Berlin"
        ) as daemon,
        Listener(daemon) as listener,
    ):
        assert daemon.wait() == 0, daemon.output
        listener.wait_for_end()
    return daemon, listener, streams


def without(message, *keys):
    return {key: value for key, value in message.items() if key not in keys}


def comparable(messages):
    return [without(message, "run", "time", "seq") for message in messages]


@pytest.mark.parametrize("name", ["plain", "gated", "followed", "cells", "resized"])
def test_messages_equal_those_of_detect(replay, name):
    daemon, listener, streams = replay
    command = ["detect", streams[name]["source"], "--config", daemon.config, "--stream", name]
    output = subprocess.run([sys.executable, "-m", "hogd", *command], capture_output=True, check=True).stdout
    expected = [json.loads(line) for line in output.splitlines()]
    assert any(message.get("detections") for message in expected)
    assert comparable(listener.frames[name]) == comparable(m for m in expected if "type" not in m)
    assert comparable(listener.events[name]) == comparable(m for m in expected if "type" in m)


def test_each_frame_comes_once_and_in_order(replay):
    _, listener, _ = replay
    for name, length in LENGTHS.items():
        assert [(m["seq"], m["frame"]) for m in listener.frames[name]] == [(n, n) for n in range(length)]
        assert listener.status(name).items() >= {"state": "ended", "analysed": length, "dropped": 0}.items()
    assert listener.statuses[-1]["state"] == "finished"


def test_a_recording_has_its_true_time_and_a_real_latency(replay):
    _, listener, _ = replay
    assert [m["time"] for m in listener.frames["dated"]] == [1_774_737_000 + n / 10 for n in range(33)]
    latencies = [status["streams"]["dated"]["latency_ms"] for status in listener.statuses]
    assert 0 < max(filter(None, latencies)) < 600_000


def test_frames_that_the_decoder_dropped_are_in_the_status(replay):
    _, listener, _ = replay
    assert (listener.status("dated")["undecodable"], listener.status("plain")["undecodable"]) == (6, 0)


def test_pace_and_batching_change_no_answer(replay):
    _, listener, _ = replay
    for messages in (listener.frames, listener.events):
        fast, paced = (
            [without(m, "stream") for m in comparable(messages[name])] for name in ("plain", "twin")
        )
        assert fast == paced
    first, *_, last = listener.frames["twin"]
    assert last["time"] - first["time"] > last["pts"] - 0.2


def test_there_were_events_and_every_entry_has_its_exit(replay):
    _, listener, _ = replay
    types = [event["type"] for event in listener.events["plain"]]
    assert "line_crossed" in types
    assert types.count("zone_entered") == types.count("zone_left") > 0


def test_both_cell_models_find_something(replay):
    _, listener, _ = replay
    assert {found["label"] for m in listener.frames["cells"] for found in m["detections"]} == {
        "tall",
        "square",
    }
