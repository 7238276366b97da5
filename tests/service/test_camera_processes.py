import os
import signal
import urllib.request
from collections import Counter
from types import SimpleNamespace

import cv2
import numpy as np
import psutil
import pytest

from hogd.config.daemon import Config
from hogd.service.workers.supervisor import annexes_wanted
from tests.support.daemon import free_port, stream, wait_until

EVERYWHERE = {"all": {"polygon": [[0, 0], [1, 0], [1, 1], [0, 1]]}}


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(
    ("cameras", "is_cpu", "setting", "wanted"),
    [
        (24, False, "auto", 0),
        (25, False, "auto", 2),
        (64, False, "auto", 4),
        (300, False, "auto", 8),
        (64, True, "auto", 0),
        (64, False, 0, 0),
        (2, True, 2, 2),
    ],
)
def test_how_many_processes(monkeypatch, cameras, is_cpu, setting, wanted):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    streams = {f"cam{n}": {"source": "rtsp://127.0.0.1/live"} for n in range(cameras)}
    config = Config(camera_processes=setting, streams=streams)
    assert annexes_wanted(config, [SimpleNamespace(is_cpu=is_cpu)]) == wanted


def test_cameras_in_other_processes_behave_as_any(start, cameras, clip):
    plain, watched = stream(cameras.url()), stream(cameras.url(), min_height=48, zones=EVERYWHERE)
    streams = {"door": watched, "gate": plain, "recording": stream(clip, loop=True)}
    page = f"127.0.0.1:{free_port()}"
    daemon, listener = start(streams, camera_processes=2, web={"bind": page})
    listener.wait_for_status("door", lambda status: status["occupancy"].get("all"), "someone in the zone")
    listener.wait_for_frames("gate")
    _, *children = daemon.pids
    assert len(children) == 2
    assert list(listener.statuses[-1]["streams"]) == list(streams)
    assert {(message["width"], message["height"]) for message in listener.frames["gate"]} == {(384, 288)}

    url = f"http://{page}/api/frame?stream=gate&width=384"
    body = daemon.wait_until(lambda: urllib.request.urlopen(url).read(), "a picture")
    assert cv2.imdecode(np.frombuffer(body.partition(b"\n")[2], np.uint8), cv2.IMREAD_GRAYSCALE).std() > 20

    daemon.configure(streams | {"gate": streams["recording"]}, camera_processes=1)
    assert daemon.reload().endswith("reloaded: restarted gate")
    assert "a restart is needed to change camera_processes" in daemon.output
    daemon.wait_until(lambda: sum(map(has_ended, children)) == 1, "the idle process to end")
    listener.wait_for_status("door", lambda status: status["occupancy"].get("all"), "someone in the zone")

    for pid in daemon.pids:  # As systemd does.
        os.kill(pid, signal.SIGTERM)
    assert daemon.wait() == 0
    listener.wait_for_end()
    types = Counter(event["type"] for event in listener.events["door"])
    assert types["zone_entered"] == types["zone_left"] > 0
    assert [message["seq"] for message in listener.frames["door"]] == list(
        range(len(listener.frames["door"]))
    )
    wait_until(lambda: all(map(has_ended, children)), "the processes to end")


def test_the_death_of_one_process_ends_them_all(start, cameras):
    daemon, listener = start({name: stream(cameras.url()) for name in ("door", "gate")}, camera_processes=2)
    listener.wait_for_state("gate", "running")
    _, killed, other = daemon.pids
    os.kill(killed, signal.SIGKILL)
    assert daemon.wait() == 1
    assert "has died (Killed)" in daemon.output and "Traceback" not in daemon.output
    listener.wait_for_end()
    assert sorted(listener.status(name)["state"] for name in ("door", "gate")) == ["ended", "failed"]
    wait_until(lambda: has_ended(other), "the other process to end")


def test_a_frozen_process_shows_in_the_status_and_holds_up_neither_reload_nor_stop(start, cameras):
    daemon, listener = start({"door": stream(cameras.url())}, camera_processes=1)
    listener.wait_for_state("door", "running")
    _, child = daemon.pids
    os.kill(child, signal.SIGSTOP)
    try:
        status = listener.wait_for_state("door", "stalled")
        assert "camera process" in status["cause"] and status["analysed_fps"] == 0
        assert daemon.reload().endswith("keeps running: the camera process for door does not answer")
        assert daemon.terminate() == 0
        listener.wait_for_end()
        wait_until(lambda: has_ended(child), "the process to end")
    finally:
        if not has_ended(child):
            os.kill(child, signal.SIGKILL)


def test_a_process_that_cannot_start_fails_the_start_with_its_cause(start, cameras):
    # The daemon keeps the device that it has found, and its camera process finds none that works.
    prelude = """
import os, hogd.engine.self_test
hogd.engine.self_test.working_devices("cpu")
os.environ["POCL_DEVICES"] = "none"
"""
    daemon, listener = start(
        {"door": stream(cameras.url())}, camera_processes=1, device="cpu", prelude=prelude
    )
    assert daemon.wait() == 1
    assert "no OpenCL device" in daemon.output and "Traceback" not in daemon.output
    assert "running" not in [status["state"] for status in listener.statuses]


def test_a_camera_process_does_not_outlive_a_killed_daemon(start, cameras):
    daemon, listener = start({"door": stream(cameras.url())}, camera_processes=1)
    listener.wait_for_frames("door")
    _, child = daemon.pids
    daemon.process.kill()
    assert wait_until(lambda: has_ended(child), "the process to end")
