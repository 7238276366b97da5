"""Measures camera health on real footage, as it is and altered. Prints Markdown tables.

HOGD_TEST_DATA=... python -m benchmarks.camera_health [--device D] [--crf N] [--only TEXT]
"""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from hogd.core.values import Event, Pixels
from hogd.opencl.device import Device, resolve_device
from tests.support import camera_faults as faults

Footage = list[Pixels]

FIXED_CAMERAS = {
    "PETS09": "video/PETS09-S2L1/video.avi",
    "Stadtmitte": "video/TUD-Stadtmitte/video.mp4",
    "room": "clips/one-by-one-person-detection.mp4",
    "car park": "clips/car-detection.mp4",
}
MOVING_CAMERA = "video/ETH-Sunnyday/video.mp4"
SECONDS = 40
STARTS = (6.4, 13.0, 20.6)
FAULT_SECONDS = 12
KEYFRAME_SECONDS = 10


def changed_by(change: Callable[[Pixels], Pixels]) -> Callable[[Footage, float, float], Footage]:
    return lambda footage, start, end: faults.altered(footage, change, start, end)


FAULTS = {
    "black cover": ("covered", changed_by(faults.covered(15))),
    "hand (smooth shades)": ("covered", changed_by(faults.hand)),
    "80% covered": ("covered", changed_by(faults.covered(200, 0.8))),
    "blur, sigma 0.5% of the width": ("blurred", changed_by(faults.blurred(0.005))),
    "blur, sigma 2%": ("blurred", changed_by(faults.blurred(0.02))),
    "turned by 3% of the width": ("moved", changed_by(faults.moved(across=0.03))),
    "turned and tilted by 20%": ("moved", changed_by(faults.moved(0.2, 0.2))),
    "rolled by 10°": ("moved", changed_by(faults.moved(degrees=10))),
    "frozen": ("frozen", faults.frozen),
}
HARMLESS: dict[str, Callable[[Footage], Footage]] = {
    "a crowd hides 50%": lambda footage: faults.crowded(footage, 10, 0.5),
    "a crowd hides 70%": lambda footage: faults.crowded(footage, 10, 0.7),
    "a crowd hides 85%": lambda footage: faults.crowded(footage, 10, 0.85),
    "nothing moves": lambda footage: faults.quiet(footage, 1),
    "everybody leaves": lambda footage: faults.emptied(footage, 10.4),
    "light fades to 20%": lambda footage: faults.relit(footage, 0.2),
    "light doubles": lambda footage: faults.relit(footage, 2),
    "haze takes 70% of the contrast": lambda footage: faults.relit(footage, 0.3, 120),
    "a black cover for 3 s": lambda footage: faults.altered(footage, faults.covered(15), 15, 18),
}


def listed(events: list[Event]) -> str:
    return (
        ", ".join(f"{event.type.removeprefix('camera_')} at {event.pts:.0f} s" for event in events) or "none"
    )


def outcome(watch: Callable[[Footage], list[Event]], footage: Footage, name: str) -> str:
    """The longest delay, if each trial gave exactly the right event and then its recovery."""
    kind, spoil = FAULTS[name]
    delays, wrong = [], []
    for start in STARTS:
        end = start + FAULT_SECONDS
        events = watch(spoil(footage[: round((end + 7) * faults.RATE)], start, end))
        if [event.type for event in events] == [f"camera_{kind}", "camera_recovered"] and events[
            1
        ].pts >= end:
            delays.append(events[0].pts - start)
        else:
            wrong.append(listed(events))
    cells = [f"{max(delays):.1f} s"] if delays else []
    return "; ".join(cells + [f"**{text}**" for text in wrong])


def measure(data: Path, device: Device, crf: int | None, only: str) -> None:
    def watch(footage: Footage) -> list[Event]:
        return faults.events_of(faults.compressed(footage, crf, KEYFRAME_SECONDS) if crf else footage, device)

    def row(name: str, cell: Callable[[str], str]) -> None:
        if only in name:
            print("|", " | ".join([name, *map(cell, FIXED_CAMERAS)]), "|", flush=True)

    scenes = {name: faults.read_footage(data / path, SECONDS) for name, path in FIXED_CAMERAS.items()}
    heading = f"| {' | '.join(scenes)} |\n|---|{'---|' * len(scenes)}"
    print(f"| fault {heading}")
    for name in FAULTS:
        row(name, lambda scene, name=name: outcome(watch, scenes[scene], name))
    print(f"\n| no fault {heading}")
    row("unaltered", lambda scene: listed(watch(faults.read_footage(data / FIXED_CAMERAS[scene]))))
    for name, alter in HARMLESS.items():
        row(name, lambda scene, alter=alter: listed(watch(alter(scenes[scene]))))
    if not only:
        print("\nA moving camera, for 150 s:", listed(watch(faults.read_footage(data / MOVING_CAMERA, 150))))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--crf", type=int, help="pass the altered footage through H.264 at this quality")
    parser.add_argument("--only", default="", help="run the rows whose name holds this text")
    options = parser.parse_args()
    if "HOGD_TEST_DATA" not in os.environ:
        parser.error("set HOGD_TEST_DATA as docs/development.md describes")
    measure(Path(os.environ["HOGD_TEST_DATA"]), resolve_device(options.device), options.crf, options.only)


if __name__ == "__main__":
    main()
