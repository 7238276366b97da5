"""What the daemon tells systemd."""

import socket
import time

from hogd.service.notify import Notifier
from tests.support.daemon import stream
from tests.support.ports import free_port
from tests.support.systemd import Manager

# Once the file exists, the device does what its text says.
FAULTY_DEVICE = """
import pathlib, time
from hogd.engine.engine import Engine
from hogd.core.errors import DeviceError
def collect(self, real=Engine.collect, fault=pathlib.Path({path!r})):
    if fault.exists():
        time.sleep({hang})
        raise DeviceError("the device fell off the bus")
    return real(self)
Engine.collect = collect
"""


def test_a_status_is_one_assignment_sent_once_to_a_socket_in_the_file_system(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.bind("notify")
        notifier = Notifier()
        notifier.status("door\nREADY=1")
        notifier.status("door\nREADY=1")
        assert Manager(channel, "notify").heard() == ["STATUS=door READY=1"]


def test_a_whole_life_with_only_a_dead_camera(start, manager):
    daemon, _ = start({"door": stream(f"rtsp://127.0.0.1:{free_port()}/live")}, env=manager.env)
    daemon.wait_until(lambda: manager.heard().count("WATCHDOG=1") >= 3, "the watchdog to be fed")
    before = time.monotonic()
    daemon.reload()
    daemon.wait_until(lambda: manager.heard().count("READY=1") == 2, "the reload to end")
    assert daemon.terminate() == 0

    steps = [line for line in manager.heard() if not line.startswith(("WATCHDOG", "STATUS"))]
    assert before < int(steps.pop(2).removeprefix("MONOTONIC_USEC=")) / 1e6 < time.monotonic()
    assert steps == ["READY=1", "RELOADING=1", "READY=1", "STOPPING=1"]
    assert any(line.startswith("STATUS=1 connecting (door: connection refused") for line in manager.heard())
    assert daemon.output.count("connection refused") == 1


def test_a_hung_device_starves_the_watchdog_and_cannot_prevent_a_stop(start, manager, clip, tmp_path):
    prelude = FAULTY_DEVICE.format(path=str(tmp_path / "fault"), hang=10_000)
    daemon, listener = start({"yard": stream(clip, loop=True)}, env=manager.env, prelude=prelude)

    def fed_after(beats):
        wanted = len(listener.statuses) + beats
        daemon.wait_until(lambda: manager.heard() and len(listener.statuses) >= wanted, "heartbeats")
        return manager.heard().count("WATCHDOG=1")

    daemon.wait_until(lambda: manager.heard() and listener.frames["yard"], "a frame")
    (tmp_path / "fault").touch()
    assert 0 < fed_after(3) == fed_after(2)
    assert daemon.terminate() == 0


def test_a_failing_device_ends_the_process_so_that_it_is_restarted(start, clip, tmp_path):
    prelude = FAULTY_DEVICE.format(path=str(tmp_path / "fault"), hang=0)
    daemon, listener = start({"yard": stream(clip, loop=True)}, prelude=prelude)
    listener.wait_for_frames("yard")
    (tmp_path / "fault").touch()
    assert daemon.wait() == 1
    assert daemon.output.endswith("hogd: the device fell off the bus\n")
