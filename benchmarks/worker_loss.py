"""Kills and freezes one of two camera processes in turn, and watches the other's camera.

python benchmarks/worker_loss.py --rounds 3
"""

import argparse
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from tests.support.cameras import HttpCameras, write_clip
from tests.support.daemon import Daemon, Listener, stream

_SETTLED = 20
"""Frames after which those that piled up at a camera's start are gone."""


def strike(daemon: Daemon, listener: Listener, number: signal.Signals) -> float:
    """Seconds until the camera's next frame."""
    pid, began = daemon.pid_reading("hit"), time.monotonic()
    os.kill(pid, number)
    daemon.wait_until(lambda: pid not in daemon.pids, "the process to end")
    listener.wait_for_frames("hit", 2)  # One of the old process's may still be on its way.
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    with (
        tempfile.TemporaryDirectory(prefix="hogd-benchmark-") as folder,
        HttpCameras(write_clip(Path(folder) / "camera.mp4", (384, 288), 10, frames=30)) as cameras,
        Daemon(
            folder, dict.fromkeys(("hit", "other"), stream(cameras.url(), model="people")), camera_processes=2
        ) as daemon,
        Listener(daemon) as listener,
    ):
        for name in ("hit", "other"):
            listener.wait_for_frames(name, _SETTLED)
        first = len(listener.frames["other"])
        for number in (signal.SIGKILL, signal.SIGSTOP) * rounds:
            print(f"{number.name}: back after {strike(daemon, listener, number):.1f} s")
        frames = listener.frames["other"][first:]
    missing = frames[-1]["frame"] - frames[0]["frame"] + 1 - len(frames)
    print(f"the other camera: {len(frames)} frames, {missing} missing")


if __name__ == "__main__":
    main()
