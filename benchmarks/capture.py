"""How decoding scales with the number of cameras in one process, with time-outs set.

    python -m benchmarks.capture [--streams 1,4,16,64] [--hardware] [--contend]

A second process plays the cameras over RTSP on loopback, as fast as they are read, in packets of a real
camera's size. Beside hogd's capture runs a bare PyAV loop that uses PyAV's own read time-out.
"""

from __future__ import annotations

import argparse
import itertools
import multiprocessing
import os
import resource
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import av

from hogd.capture.sources import open_source
from hogd.config.stream import StreamConfig
from tests.support.cameras import write_clip
from tests.support.slow_servers import accept_rtsp_viewer, rtp_packets, scripted_server

RATE = 15
CLIP_FRAMES = 30
TIMEOUT = 60

Reader = Callable[[str], Iterator[Any]]


def serve(clip: bytes, parent: Connection) -> None:
    # Sequence numbers and timestamps start again with each pass, which matters to nobody over TCP.
    content = b"".join(rtp_packets(clip, RATE))

    def script(visit: Any) -> None:
        accept_rtsp_viewer(visit)
        while True:
            visit.send(content)

    with scripted_server(script) as host:
        parent.send(f"rtsp://{host}/live")
        parent.recv()


def read_with_hogd(url: str, *, hardware: bool) -> Iterator[Any]:
    config = StreamConfig(source=url, open_timeout=TIMEOUT, read_timeout=TIMEOUT, hardware_decoding=hardware)
    with open_source(config) as source:
        yield from source.frames()


def read_with_pyav(url: str) -> Iterator[Any]:
    with av.open(url, options={"rtsp_transport": "tcp"}, timeout=TIMEOUT) as container:
        container.streams.video[0].thread_count = 1
        yield from container.decode(video=0)


def contend(stop: threading.Event) -> None:
    """Holds the GIL for half of the time, as tracking and publishing would."""
    while not stop.wait(0.001):
        until = time.thread_time() + 0.001
        while time.thread_time() < until:
            pass


def usage() -> tuple[float, int]:
    """CPU seconds, and how often a thread went to sleep, which here is mostly for the GIL."""
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw


def measure(reader: Reader, url: str, streams: int, seconds: float, *, contended: bool) -> str:
    counts, stop = [0] * streams, threading.Event()

    def read(number: int) -> None:
        for _ in itertools.takewhile(lambda _: not stop.is_set(), reader(url)):
            counts[number] += 1

    readers = [threading.Thread(target=read, args=(number,)) for number in range(streams)]
    for thread in readers:
        thread.start()
    while not all(counts) and all(thread.is_alive() for thread in readers):
        time.sleep(0.05)
    if contended:
        threading.Thread(target=contend, args=(stop,)).start()
    before, started, used_before = list(counts), time.monotonic(), usage()
    time.sleep(seconds)
    frames = [count - earlier for count, earlier in zip(counts, before, strict=True)]
    elapsed = time.monotonic() - started
    cpu, waits = ((now - then) / max(sum(frames), 1) for now, then in zip(usage(), used_before, strict=True))
    survived = all(thread.is_alive() for thread in readers)
    stop.set()
    for thread in readers:
        thread.join()
    if not survived:
        raise SystemExit("a stream ended during the measurement")
    return f"{sum(frames) / elapsed:.0f} | {min(frames) / elapsed:.1f} | {1000 * cpu:.2f} | {waits:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--streams", default="1,4,16,64")
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--hardware", action="store_true", help="also measure hardware decoding")
    parser.add_argument("--contend", action="store_true", help=contend.__doc__)
    options = parser.parse_args()
    readers: dict[str, Reader] = {"hogd": partial(read_with_hogd, hardware=False), "PyAV": read_with_pyav}
    if options.hardware:
        readers["hogd, hardware"] = partial(read_with_hogd, hardware=True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "camera.h264"
        clip = write_clip(path, (1920, 1080), RATE, frames=CLIP_FRAMES, bit_rate=4_000_000).read_bytes()
    here, there = multiprocessing.Pipe()
    cameras = multiprocessing.get_context("spawn").Process(target=serve, args=(clip, there), daemon=True)
    cameras.start()
    url = here.recv()
    megabits = len(clip) * 8 * RATE / CLIP_FRAMES / 1e6
    print(f"1080p H.264, {megabits:.1f} Mbit/s at {RATE} frames/s; {len(os.sched_getaffinity(0))} cores\n")
    print(
        "| streams | reader | frames/s | slowest stream | CPU ms a frame | waits a frame |\n"
        + "|---" * 6
        + "|"
    )
    for streams, (name, reader) in itertools.product(map(int, options.streams.split(",")), readers.items()):
        figures = measure(reader, url, streams, options.seconds, contended=options.contend)
        print(f"| {streams} | {name} | {figures} |", flush=True)
    here.send("done")
    cameras.join()


if __name__ == "__main__":
    main()
