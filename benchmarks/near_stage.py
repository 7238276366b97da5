"""What the near stage adds to a frame: `people` beside `people-v1`, one frame at a time and pipelined.

python benchmarks/near_stage.py [--device D] [--passes N]
"""

import argparse
import itertools
import time

import numpy as np
from reference_work import real_frames

import hogd
from hogd.core.values import Pixels, Size

CASES = ((Size(1920, 1080), 96), (Size(1920, 1080), 160), (Size(640, 480), 96))
"""Frame size and min_height."""


def milliseconds(detector: hogd.Detector, frames: list[Pixels], count: int, pipelined: bool) -> float:
    images = itertools.islice(itertools.cycle(frames), count)
    began = time.perf_counter()
    found = sum(map(len, detector.stream(images) if pipelined else map(detector.detect, images)))
    if not found:
        raise SystemExit("a model found nobody, so its time would mean nothing")
    return 1000 * (time.perf_counter() - began) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--passes", type=int, default=7)
    arguments = parser.parse_args()
    print("| frame | min_height | frames | people-v1, ms | people, ms | added |\n" + "|---" * 6 + "|")
    for size, height in CASES:
        detectors = [
            hogd.Detector(name, arguments.device, min_height=height) for name in ("people-v1", "people")
        ]
        frames = list(real_frames(size))
        for pipelined in (True, False):
            warm = [min(milliseconds(each, frames, 4, pipelined) for _ in range(2)) for each in detectors]
            count = max(6, round(200 / warm[0]))
            # In turns, so that other load on the machine slows both alike.
            times = [
                [milliseconds(each, frames, count, pipelined) for each in detectors]
                for _ in range(arguments.passes)
            ]
            (old, new), added = np.median(times, 0), np.median([new / old - 1 for old, new in times])
            mode = "pipelined" if pipelined else "one at a time"
            print(f"| {size} | {height} | {mode} | {old:.3g} | {new:.3g} | {added:.0%} |")
    print(detectors[0].device_name)


if __name__ == "__main__":
    main()
