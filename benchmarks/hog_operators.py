"""Times hogd.HOGDescriptor and the HOG functions of hogd.ops beside OpenCV, and checks what it timed.

    python -m benchmarks.hog_operators [--device D] [--size WxH] [--only TEXT] [--cpu-time]

Each time is the median over differing real frames, from an array on the host to the result on the host.
"""

from __future__ import annotations

import argparse
import functools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from benchmarks.scenes import print_table
from hogd import ops
from hogd.core.values import Pixels, Size
from hogd.engine.self_test import first_working_device
from hogd.opencl.device import Device
from tests.reference import hog as reference
from tests.support.footage import grey, plaza
from tests.support.opencv_hog import compare_multi_scale, twins

FRAMES = 9
CELL_HOG = ops.CellHog()


@dataclass(frozen=True)
class Case:
    """`ours` and `peer` take a position in the frames. `is_right` checks our result for frame 0."""

    name: str
    peer_name: str
    ours: Callable[[int], Any]
    peer: Callable[[int], Any]
    is_right: Callable[[Any], bool]


def close(ours: Any, wanted: Any, tolerance: float) -> bool:
    return (
        0 < np.size(wanted) == np.size(ours) and np.abs(np.ravel(ours) - np.ravel(wanted)).max() <= tolerance
    )


def descriptor_cases(device: Device, kind: str, frames: Sequence[Pixels]) -> Iterator[Case]:
    ours, theirs = twins(device=device)

    def case(call: str, images: Sequence[Pixels], agree: Callable[[Any, Any], bool], *arguments: Any) -> Case:
        name = call.split("`")[1]
        return Case(
            f"{call}, {kind}",
            "the same",
            lambda frame: getattr(ours, name)(images[frame], *arguments),
            lambda frame: getattr(theirs, name)(images[frame], *arguments),
            lambda result: agree(result, getattr(theirs, name)(images[0], *arguments)),
        )

    same_values = functools.partial(close, tolerance=1e-4)
    yield case("`detectMultiScale`", frames, lambda *_: compare_multi_scale(ours, theirs, frames[0]) > 0)
    yield case("`detect`", frames, lambda found, wanted: close(found[1], wanted[1], 1e-3), -1.0)
    yield case("`compute`, stride 32", frames, same_values, (32, 32))
    yield case(
        "`compute`, one 64x128 crop", [frame[200:328, 300:364].copy() for frame in frames], same_values
    )


def stage_cases(device: Device, frames: Sequence[Pixels]) -> Iterator[Case]:
    """cv2 has no binning on its own, so its whole descriptor stands beside that too."""
    gradients = [ops.hog_gradient(frame, device=device) for frame in frames]
    every_block = cv2.HOGDescriptor((16, 16), (16, 16), (8, 8), (8, 8), 9)
    yield Case(
        "`hog_gradient`",
        "`computeGradient`",
        lambda frame: ops.hog_gradient(frames[frame], device=device),
        lambda frame: every_block.computeGradient(frames[frame], None, None),
        lambda result: np.array_equal(result, reference.cell_gradient(frames[0], signed=False)),
    )
    yield Case(
        "`hog_histograms`",
        "`compute`, each block once",
        lambda frame: ops.hog_histograms(*gradients[frame], device=device),
        lambda frame: every_block.compute(frames[frame]),
        lambda result: close(result, reference.cell_histograms(*gradients[0], (8, 8), 9, signed=False), 1e-2),
    )
    yield Case(
        "`hog_descriptor`",
        "`compute`, each block once",
        lambda frame: ops.hog_descriptor(frames[frame], device=device),
        lambda frame: every_block.compute(frames[frame]),
        lambda result: close(result, reference.cell_blocks(frames[0], CELL_HOG), 1e-4),
    )


def detector_cases(device: Device, frames: Sequence[Pixels]) -> Iterator[Case]:
    blocks = [ops.hog_descriptor(frame, device=device) for frame in frames]
    theirs = twins()[1]
    model = theirs.svmDetector  # Meaningless on this descriptor, but as costly as any.
    scores = reference.window_scores(
        reference.cell_blocks(frames[0], CELL_HOG), CELL_HOG, model[:-1], model[-1]
    )
    best = np.sort(scores, axis=None)[::-1]
    count = 200 + int(np.argmin(np.diff(best[199:400])))  # The threshold lies in the widest gap.
    threshold = float(best[count - 1 : count + 1].mean())
    yield Case(
        "`hog_detect`, from blocks",
        "`detect`",
        lambda frame: ops.hog_detect(blocks[frame], model, threshold=threshold, device=device),
        lambda frame: theirs.detect(frames[frame]),
        lambda found: close(found.scores, best[:count], 1e-4),
    )
    yield Case(
        "`hog_multi_detect`, two models",
        "`detect`, twice",
        lambda frame: ops.hog_multi_detect(
            frames[frame], [(CELL_HOG, model)] * 2, None, threshold, device=device
        ),
        lambda frame: [theirs.detect(frames[frame]) for _ in range(2)],
        lambda found: close(found.scores, np.tile(best[:count], 2), 1e-4),
    )


def cases(device: Device, size: Size) -> Iterator[Case]:
    colour = [cv2.resize(frame, size, interpolation=cv2.INTER_CUBIC) for frame in plaza(5 * FRAMES)[::5]]
    greys = [grey(frame) for frame in colour]
    yield from descriptor_cases(device, "grey", greys)
    yield from descriptor_cases(device, "BGR", colour)
    yield from stage_cases(device, greys)
    yield from detector_cases(device, greys)


def milliseconds(work: Callable[[int], Any], clock: Callable[[], float]) -> float:
    samples = []
    for frame in range(FRAMES):
        start = clock()
        work(frame)
        samples.append(clock() - start)
    return 1000 * statistics.median(samples)


def measure(case: Case, clock: Callable[[], float]) -> list[str]:
    if not case.is_right(case.ours(0)):
        raise SystemExit(f"{case.name}: the result is wrong")
    ours, peer = milliseconds(case.ours, clock), milliseconds(case.peer, clock)
    return [case.name, f"{ours:.2f}", case.peer_name, f"{peer:.2f}", f"{peer / ours:.1f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--size", default="1920x1080", type=lambda text: Size(*map(int, text.split("x"))))
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    parser.add_argument("--cpu-time", action="store_true", help="count process CPU time, for a busy machine")
    options = parser.parse_args()
    device, clock = (
        first_working_device(options.device),
        time.process_time if options.cpu_time else time.perf_counter,
    )
    print(
        f"{device.name}; OpenCV {cv2.__version__} on {cv2.getNumThreads()} threads; {options.size} frames\n"
    )
    chosen = (case for case in cases(device, options.size) if options.only.lower() in case.name.lower())
    print_table(["call", "hogd, ms", "in cv2", "cv2, ms", "speed"], (measure(case, clock) for case in chosen))


if __name__ == "__main__":
    main()
