"""What the refining stage adds to a 1080p frame: `people` beside the same model without its head.

python benchmarks/refining.py [--device cpu]
"""

import argparse
import dataclasses
import statistics
import time

from reference_work import real_frames

import hogd
from hogd.core.values import Size
from hogd.models.files import load_model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--passes", type=int, default=6)
    arguments = parser.parse_args()
    refined = load_model("people")
    # With voting, the linear stage would keep every window that is a candidate, which it has no need to.
    linear = dataclasses.replace(refined, head=None, vote_overlap=1.0)
    detectors = [hogd.Detector(model, arguments.device) for model in (linear, refined)]
    frames = real_frames(Size(1920, 1080))
    if not all(len(detector.detect(frames[0])) for detector in detectors):
        raise SystemExit("a model found nobody, so its time would mean nothing")
    times: tuple[list[float], list[float]] = ([], [])
    for frame in frames * arguments.passes:  # In turns, so that other load on the machine slows both alike.
        for detector, taken in zip(detectors, times, strict=True):
            began = time.perf_counter()
            detector.detect(frame)
            taken.append(1000 * (time.perf_counter() - began))
    without, with_head = map(statistics.median, times)
    print(f"{detectors[0].device_name}: {without:.2f} ms without the head, {with_head:.2f} ms with it")
    print(f"refining adds {100 * (with_head / without - 1):.0f}%")


if __name__ == "__main__":
    main()
