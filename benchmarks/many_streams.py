"""Many live 1080p cameras on one daemon: how many frames it drops, how late they come, and what it uses.

    python benchmarks/many_streams.py --streams 64 --seconds 120
    python benchmarks/many_streams.py --streams 80 96 128 --seconds 20 --hardware-decoding

The cameras are one other process, which sends H.264 in real time over loopback, with staggered starts and key
frames. The daemon is `hogd run` with tracking and health checks on and no gating; this process subscribes.
A frame counts as dropped unless its message arrives within half a second of when the frame was due, so a
decoder that falls behind drops frames too. A number of streams is held if under 1% are dropped and the 99th
percentile of latency is under 100 ms. The runs end at the first number that is not.
"""

import argparse
import gc
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path[:0] = [str(ROOT), str(ROOT / "daemon")]
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "daemon"), os.environ.get("PYTHONPATH")]))

from tests.support.cameras import HttpCameras, write_clip  # noqa: E402
from tests.support.daemon import Daemon, Listener  # noqa: E402

RATE = 15
KEY_INTERVAL = 30
BITS_PER_PIXEL = 0.13
"""4 Mbit/s at 1080p, a common camera setting."""
TOO_LATE = 0.5
SETTLING = 5.0
TRIAL = 8
"""Seconds after which a run ends early if it has dropped more than HOPELESS of the frames."""
HOPELESS = 0.05


class Arrival(NamedTuple):
    frame: int
    decoded: float
    received: float
    detections: int


def make_clip(path: Path, size: tuple[int, int]) -> Path:
    """With sensor noise, without which an enlarged picture is far easier to decode than a camera's."""
    random = np.random.default_rng(0)
    noise = random.integers(0, 6, 2 * size[0] * size[1], np.uint8)

    def add_noise(planes: np.ndarray) -> np.ndarray:
        start = random.integers(noise.size - planes.size)
        return np.clip(planes, 2, 250) - 2 + noise[start : start + planes.size].reshape(planes.shape)

    bit_rate = round(size[0] * size[1] * RATE * BITS_PER_PIXEL)
    write_clip(path, size, RATE, key_interval=KEY_INTERVAL, bit_rate=bit_rate, retouch=add_noise)
    print(
        f"clip: {size[0]}x{size[1]}, {RATE} frames/s, "
        f"{path.stat().st_size * 8 / (120 / RATE) / 1e6:.1f} Mbit/s"
    )
    return path


def cpu_seconds(pids: list[int], others: dict[str, int]) -> Counter[str]:
    """Of the daemon's threads, by the first word of their names, and of other whole processes."""
    used: Counter[str] = Counter()
    stats = [("", task / "stat") for pid in pids for task in Path(f"/proc/{pid}/task").iterdir()]
    for label, path in stats + [(name, Path(f"/proc/{other}/stat")) for name, other in others.items()]:
        try:
            head, _, fields = path.read_text().rpartition(")")
        except OSError:
            continue  # The thread has just ended.
        group = head.partition("(")[2].replace(":", " ").replace("/", " ").split(" ")[0]
        used[label or group] += sum(map(int, fields.split()[11:13])) / os.sysconf("SC_CLK_TCK")
    return used


def in_time(arrivals: list[Arrival], start: float, end: float) -> int:
    """How many of the frames that were due between `start` and `end` came in time."""
    if not arrivals:
        return 0
    frames, decoded, received, _ = np.array(arrivals).T
    # The camera's clock is not sent, so the frame that was decoded most promptly stands for it.
    due = frames / RATE + np.min(decoded - frames / RATE)
    return int(np.sum((due >= start) & (due < end) & (received - due <= TOO_LATE)))


def dropped_shares(listener: Listener, names: list[str], start: float, seconds: int) -> list[float]:
    """Waits until that many seconds' frames have had their chance."""
    time.sleep(max(0.0, start + seconds + 2 * TOO_LATE - time.time()))
    arrivals = (list(listener.frames[name]) for name in names)
    return [1 - in_time(stream, start, start + seconds) / (seconds * RATE) for stream in arrivals]


def report(listener: Listener, names: list[str], start: float, seconds: int) -> bool:
    """Returns whether the streams were held."""
    shares = dropped_shares(listener, names, start, seconds)
    window = [a for name in names for a in list(listener.frames[name]) if 0 <= a.decoded - start < seconds]
    print(
        f"  dropped        {np.mean(shares):.2%} of {len(names) * seconds * RATE} due; "
        f"worst stream {max(shares):.2%}"
    )
    if window:
        p50, p99, most = np.percentile([1000 * (a.received - a.decoded) for a in window], [50, 99, 100])
        print(
            f"  latency        p50 {p50:.1f} ms, p99 {p99:.1f} ms, "
            f"most {most:.0f} ms (decoded frame to subscriber)"
        )
        boxes = np.mean([a.detections for a in window])
        print(f"  analysed       {len(window) / seconds:.0f} frames/s, with {boxes:.1f} detections each")
    statuses = [listener.status(name) for name in names]
    decoding, behind = (sum(status.get(key, 0) for status in statuses) for key in ("input_fps", "reconnects"))
    print(f"  decoding       {decoding:.0f} frames/s at the end, of {len(names) * RATE}; {behind} reconnects")
    print(
        f"  states         {dict(Counter(status.get('state') for status in statuses))}; "
        f"{listener.lost} messages lost"
    )
    return bool(window) and np.mean(shares) < 0.01 and p99 < 100


def measure(folder: Path, clip: Path, count: int, options: argparse.Namespace) -> bool:
    keys = {
        "model": options.model,
        "min_height": options.min_height,
        "hardware_decoding": options.hardware_decoding,
    }
    with ExitStack() as stack:
        cameras = stack.enter_context(HttpCameras(clip))
        delays = {f"cam{n}": (n * KEY_INTERVAL // count + n * 0.618 % 1) / RATE for n in range(count)}
        streams = {
            name: keys
            | ({"source": clip, "loop": True} if options.recordings else {"source": cameras.url(delay=delay)})
            for name, delay in delays.items()
        }
        daemon = stack.enter_context(
            Daemon(folder, streams, device=options.device, camera_processes=options.camera_processes)
        )
        listener = stack.enter_context(
            Listener(daemon, keep=lambda m: Arrival(m["frame"], m["time"], time.time(), len(m["detections"])))
        )
        waited = warm_up(daemon, listener, list(streams), options.warm_up)
        print(
            f"{count} streams on {', '.join(listener.statuses[-1]['devices'])}, "
            f"{len(daemon.pids)} processes, after {waited:.0f} s to warm up"
        )

        others = {"(cameras)": cameras.pid, "(subscriber)": os.getpid()}
        start, before = time.time(), cpu_seconds(daemon.pids, others)
        seconds = min(TRIAL, options.seconds)
        if np.mean(dropped_shares(listener, list(streams), start, seconds)) <= HOPELESS:
            seconds = options.seconds
            time.sleep(max(0.0, start + seconds - time.time()))
        used, elapsed = cpu_seconds(daemon.pids, others) - before, time.time() - start
        held = report(listener, list(streams), start, seconds)
        print(f"  resident       {daemon.resident_mb():.0f} MB, at most {daemon.resident_mb('VmHWM'):.0f} MB")
        cores = ", ".join(f"{name} {spent / elapsed:.2f}" for name, spent in used.most_common())
        print(f"  cores          {cores}; the machine has {len(os.sched_getaffinity(0))}")
        if options.hardware_decoding:
            print(f"  in hardware    {daemon.output.count('decoding in hardware')} of {count} streams")
        for line in [line for line in daemon.output.splitlines() if " INFO " not in line][:5]:
            print(f"  log            {line}")
        print(f"  {'held' if held else 'not held'}, over {seconds} s")
    return held


def warm_up(daemon: Daemon, listener: Listener, names: list[str], limit: float) -> float:
    """Until every decoder has caught up on what came while kernels were built, or for `limit` seconds."""
    began = time.monotonic()
    daemon.wait_until(lambda: listener.statuses and any(list(listener.frames.values())), "the first frame")
    first = time.monotonic()
    while time.monotonic() < first + limit:
        time.sleep(0.5)
        rates = [listener.status(name).get(key, 0) for name in names for key in ("input_fps", "analysed_fps")]
        if time.monotonic() > first + SETTLING and all(abs(rate - RATE) < 1 for rate in rates):
            break
    return time.monotonic() - began


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--streams", type=int, nargs="+", default=[64], help="one run for each number")
    parser.add_argument("--seconds", type=int, default=120, help="measured in each run")
    parser.add_argument("--warm-up", type=float, default=20, help="seconds at most, from the first frame")
    parser.add_argument("--hardware-decoding", action="store_true")
    parser.add_argument("--recordings", action="store_true", help="looping files in place of live cameras")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--camera-processes", default="auto")
    parser.add_argument("--model", default="people")
    parser.add_argument("--min-height", type=float, default=96)
    parser.add_argument("--size", type=lambda text: tuple(map(int, text.split("x"))), default=(1920, 1080))
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    sys.stdout.reconfigure(line_buffering=True)
    gc.disable()  # Its pauses in this process would be counted as latency.
    with tempfile.TemporaryDirectory(prefix="hogd-benchmark-") as folder:
        clip = make_clip(Path(folder) / "camera.mp4", options.size)
        for count in options.streams:
            try:
                if not measure(Path(folder), clip, count, options):
                    break
            except (AssertionError, OSError, StopIteration) as error:
                log = (Path(folder) / "hogd.log").read_text()
                print(f"{count} streams: the run failed: {str(error)[:200]}\n{log[-2000:]}")


if __name__ == "__main__":
    main()
