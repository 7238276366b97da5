"""Times each operator beside its OpenCV counterpart at 1920x1080, and checks the results that it timed.

    python -m benchmarks.operators [--device D] [--profile] [--cpu-time]

The data is on the device. A sample is one pass over differing real frames, with one wait at its end.
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import av
import cv2
import numpy as np
import pyopencl as cl

from hogd.core.values import Pixels, Size
from hogd.opencl.device import Device, resolve_device
from hogd.opencl.launch import Operator, download
from hogd.ops.box_transform import BoxTransform
from hogd.ops.byte_rows import download_image
from hogd.ops.canny_edges import Canny
from hogd.ops.images import SLACK, Images
from hogd.ops.pyramid import GaussianPyramid, level_sizes
from tests.reference import box_transform as reference_boxes
from tests.reference import canny as reference_canny
from tests.reference import pyramid as reference_pyramid

SIZE = Size(1920, 1080)
FRAMES = 16
SAMPLES = 15
BOXES, CLASSES = 1000, 80


@dataclass(frozen=True)
class Case:
    """`configure(source, batch)` makes the operator; `is_right(operator, queue, frame, image)` checks it."""

    name: str
    peer_name: str
    configure: Callable[[Images, int], Operator]
    peer: Callable[[Pixels], object]
    is_right: Callable[[Any, cl.CommandQueue, int, Pixels], bool]


def real_frames() -> list[Pixels]:
    with av.open(str(files("hogd") / "demo" / "plaza.mp4")) as clip:
        chosen = itertools.islice(clip.decode(video=0), 0, 5 * FRAMES, 5)
        return [cv2.resize(f.to_ndarray(format="gray"), SIZE, interpolation=cv2.INTER_CUBIC) for f in chosen]


def canny_case(
    device: Device, low: int, high: int, size: int = 3, norm: str = "l1", ties: str = "opencv"
) -> Case:
    def peer(image: Pixels) -> Pixels:
        return cv2.Canny(image, low, high, apertureSize=size, L2gradient=norm == "l2")

    def is_right(canny: Canny, queue: cl.CommandQueue, frame: int, image: Pixels) -> bool:
        wanted = (
            peer(image) if ties == "opencv" else reference_canny.canny(image, low, high, size=size, norm=norm)
        )
        return wanted.any() and np.array_equal(download_image(queue, canny.edges, frame), wanted)

    return Case(
        f"Canny {size}x{size} {norm.upper()}, {low}/{high}, `{ties}` ties",
        "`Canny`",
        lambda source, batch: Canny(device, source, low, high, size=size, norm=norm, ties=ties, batch=batch),
        peer,
        is_right,
    )


def pyramid_case(device: Device, kind: str, levels: int) -> Case:
    sizes = level_sizes(SIZE, levels, kind)[1:]

    def peer(image: Pixels) -> None:
        for size in sizes:
            if kind == "half":
                image = cv2.pyrDown(image)
            else:
                image = cv2.resize(cv2.GaussianBlur(image, (5, 5), 0), size, interpolation=cv2.INTER_NEAREST)

    def is_right(pyramid: GaussianPyramid, queue: cl.CommandQueue, frame: int, image: Pixels) -> bool:
        made = (download_image(queue, level, frame) for level in pyramid.levels)
        return all(map(np.array_equal, made, reference_pyramid.gaussian_pyramid(image, levels, kind)))

    return Case(
        f"{kind.title()} pyramid, {levels} levels",
        "`pyrDown`" if kind == "half" else "`GaussianBlur`, `resize`",
        lambda source, batch: GaussianPyramid(device, source, levels, kind, batch=batch),
        peer,
        is_right,
    )


def box_case(device: Device) -> Case:
    """OpenCV has no box transform, so the peer is the NumPy reference."""
    random = np.random.default_rng(0)
    boxes = np.sort(random.uniform(0, 1000, (BOXES, 2, 2)), axis=1).reshape(BOXES, 4).astype(np.float32)
    deltas = random.normal(0, 0.3, (BOXES, 4 * CLASSES)).astype(np.float32)
    buffers = [device.upload(np.tile(array, (FRAMES, 1))) for array in (boxes, deltas, deltas)]

    def peer(_: Pixels) -> np.ndarray:
        return reference_boxes.transform_boxes(boxes, deltas, SIZE)

    def is_right(_: Operator, queue: cl.CommandQueue, frame: int, image: Pixels) -> bool:
        made = download(queue, buffers[2], (FRAMES, *deltas.shape), np.float32)[frame]
        return np.allclose(made, peer(image), rtol=1e-4, atol=1e-3)

    return Case(
        f"Box transform, {BOXES} boxes x {CLASSES} classes",
        "NumPy",
        lambda source, batch: BoxTransform(device, *buffers, BOXES, SIZE, classes=CLASSES),
        peer,
        is_right,
    )


def cases(device: Device) -> Iterator[Case]:
    yield canny_case(device, 50, 150)
    yield canny_case(device, 50, 150, ties="acl")
    yield canny_case(device, 10, 60)
    yield canny_case(device, 500, 1500, size=5, norm="l2")
    yield pyramid_case(device, "half", 4)
    yield pyramid_case(device, "orb", 9)
    yield box_case(device)


def milliseconds_per_frame(one_pass: Callable[[], object], clock: Callable[[], float]) -> float:
    samples = []
    for _ in range(1 + SAMPLES):
        start = clock()
        one_pass()
        samples.append(clock() - start)
    return statistics.median(samples[1:]) * 1000 / FRAMES


def kernel_times(device: Device, operators: Sequence[Operator], batch: int) -> str:
    queue = device.queue(profiling=True)
    events = defaultdict(list)
    for operator in operators:
        for position, launch in enumerate(operator.launches):
            events[position, launch.name].append(launch.enqueue(queue, batch))
    queue.finish()
    return ", ".join(
        f"{name} {statistics.median(e.profile.end - e.profile.start for e in runs) / 1000 / batch:.1f}"
        for (_, name), runs in events.items()
    )


def measure(case: Case, device: Device, frames: list[Pixels], options: argparse.Namespace) -> str:
    clock = time.process_time if options.cpu_time else time.perf_counter
    queue, pixels = device.queue(), frames[0].size
    buffer = device.upload(np.concatenate([np.ravel(frames), np.zeros(SLACK, np.uint8)]))
    peer = milliseconds_per_frame(lambda: [case.peer(frame) for frame in frames], clock)
    cells = [case.name, case.peer_name, f"{peer:.3f}"]
    for batch in 1, FRAMES:
        sources = [Images(buffer, SIZE, pixels, first * pixels) for first in range(0, FRAMES, batch)]
        operators = [case.configure(source, batch) for source in sources]

        def one_pass(operators: list[Operator] = operators, batch: int = batch) -> None:
            for operator in operators:
                operator.enqueue(queue, batch)
            queue.finish()

        ours = milliseconds_per_frame(one_pass, clock)
        if not case.is_right(operators[-1], queue, batch - 1, frames[-1]):
            raise SystemExit(f"{case.name}: the timed result is wrong")
        cells += [f"{ours:.4f}", f"{peer / ours:.1f}x"]
        if options.profile:
            cells[-1] += f" (µs: {kernel_times(device, operators, batch)})"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--profile", action="store_true", help="add each kernel's time per frame")
    parser.add_argument("--cpu-time", action="store_true", help="count process CPU time, for a busy machine")
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    options = parser.parse_args()
    device, frames = resolve_device(options.device), real_frames()

    print(f"{device.name}; OpenCV {cv2.__version__} on {cv2.getNumThreads()} threads; ms per {SIZE} frame\n")
    print(f"| operator | peer | its time | hogd, frame by frame | speed | hogd, {FRAMES} at once | speed |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for case in cases(device):
        if options.only.lower() in case.name.lower():
            print(measure(case, device, frames, options), flush=True)


if __name__ == "__main__":
    main()
