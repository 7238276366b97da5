"""What the motion gate and perspective add to following. Prints the tables of docs/narrowing.md.

python -m benchmarks.narrowing [--model M] [--device D] [--only PART...] [--full-scan]

Times are processor time of the whole process. The runs that are compared take short turns, so that other
load on the machine slows them alike.
"""

from __future__ import annotations

import argparse
import itertools
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.scenes import MIN_HEIGHTS, MODEL_HELP, data_folder, model_for, print_table, scene_folder
from hogd.capture.sources import open_source
from hogd.config.loading import make_stream
from hogd.config.stream import StreamConfig
from hogd.core.values import Detections, Frame
from hogd.engine.engine import Engine
from hogd.engine.self_test import first_working_device
from hogd.offline.evaluation.tracking import score_tracks
from hogd.offline.labels.image_reader import labelled_frames
from hogd.offline.labels.reading import read_labels
from hogd.pipeline.stream_analysis import analyse
from tests.support.footage import write_video

Row = tuple[object, ...]

NARROWINGS: dict[str, dict[str, Any]] = {
    "none": {},
    "gate": {"motion_gate": True},
    "perspective": {"perspective": "auto"},
    "both": {"motion_gate": True, "perspective": "auto"},
}
STILL_SECONDS, STILL_RATE, KEY_FRAME_SECONDS = 60, 15, 4
FRAMES_A_TURN = 30


def detections(frames: Iterable[Frame], config: StreamConfig, engine: Engine) -> Iterator[Detections]:
    return (analysed.detections for analysed in analyse(frames, config, engine))


def in_turns(runs: Sequence[Iterator[Any]], frames: int) -> list[tuple[list[Any], float]]:
    """What each run yields, and its seconds a frame."""
    results: list[list[Any]] = [[] for _ in runs]
    seconds = [0.0] * len(runs)
    for _, (place, run) in itertools.product(range(0, frames, FRAMES_A_TURN), enumerate(runs)):
        began = time.process_time()
        results[place] += itertools.islice(run, FRAMES_A_TURN)
        seconds[place] += (time.process_time() - began) / frames
    return list(zip(results, seconds, strict=True))


def scene_rows(scene: str, engine: Engine, options: argparse.Namespace) -> Iterator[Row]:
    frames, truth = zip(*labelled_frames(read_labels(scene_folder(scene))), strict=True)
    keys = {"model": model_for(options.model, scene), "full_scan": options.full_scan}
    plain = make_stream(source=scene, min_height=MIN_HEIGHTS[scene], health=False, **keys)
    configs = [make_stream(plain, **narrowing) for narrowing in NARROWINGS.values()]
    in_turns([detections(frames[:3], config, engine) for config in configs], 3)
    runs = in_turns([detections(frames, config, engine) for config in configs], len(frames))
    (first_mota, first_seconds), *others = (
        (100 * score_tracks(list(zip(tracked, truth, strict=True))).mota, seconds)
        for tracked, seconds in runs
    )
    cells = (f"{first_seconds / seconds:.2f}x, {mota - first_mota:+.1f}" for mota, seconds in others)
    yield scene, f"{first_seconds * 1e3:.1f}", *cells


def write_still_scene(path: Path, picture: np.ndarray) -> None:
    """One key frame and what follows it, with a sensor's noise and a camera's bit rate, over and over."""
    random = np.random.default_rng(0)
    noise = (random.normal(0, 2, (*picture.shape[:2], 1)) for _ in range(KEY_FRAME_SECONDS * STILL_RATE))
    pictures = [np.clip(picture + each, 0, 255).astype(np.uint8) for each in noise]
    options = {"preset": "veryfast", "bf": "0", "b": str(2 * picture[..., 0].size)}
    write_video(path, pictures, rate=STILL_RATE, options=options, format="h264")
    path.write_bytes(path.read_bytes() * (STILL_SECONDS // KEY_FRAME_SECONDS))


def still_rows(model: str, engine: Engine, folder: Path) -> Iterator[Row]:
    with open_source(make_stream(source=str(scene_folder("PETS09-S2L1") / "video.avi"))) as source:
        pictures = [frame.colour() for frame in source.frames() if frame.index % 40 == 0]
    empty = np.median(pictures, axis=0).astype(np.uint8)
    scenes = {"empty": empty, "three people": pictures[0]}
    for size, (name, picture) in itertools.product(((768, 576), (1920, 1080)), scenes.items()):
        path = folder / f"{name}-{size[0]}.h264"
        if not path.exists():
            write_still_scene(path, cv2.resize(picture, size, interpolation=cv2.INTER_CUBIC))
        min_height = size[1] // 12
        config = make_stream(source=str(path), model=model, min_height=min_height, motion_gate=True)
        with open_source(config) as source:
            list(detections([next(source.frames())] * 3, config, engine))
        configs = (make_stream(config, motion_gate=False), config)
        with ExitStack() as stack:
            alone, *sources = (stack.enter_context(open_source(config)).frames() for _ in range(3))
            runs = [(frame.index for frame in alone), *map(detections, sources, configs, (engine, engine))]
            times = [f"{seconds * 1e3:.2f}" for _, seconds in in_turns(runs, STILL_SECONDS * STILL_RATE)]
        yield f"{size[0]}x{size[1]}, {name}", min_height, *times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="people", help=MODEL_HELP)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=[*MIN_HEIGHTS, "still"], default=[*MIN_HEIGHTS, "still"])
    parser.add_argument(
        "--full-scan", action="store_true", help="in place of following, in the labelled scenes"
    )
    parser.add_argument("--cache", type=Path, help="a folder that keeps the still videos between runs")
    arguments = parser.parse_args()
    data_folder()
    engine = Engine(first_working_device(arguments.device), slots=1)  # So no work runs on between turns.
    if scenes := [scene for scene in arguments.only if scene != "still"]:
        rows = (row for scene in scenes for row in scene_rows(scene, engine, arguments))
        print_table(("scene", "ms a frame", *list(NARROWINGS)[1:]), rows)
    if "still" in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            rows = still_rows(
                model_for(arguments.model, "PETS09-S2L1"), engine, arguments.cache or Path(scratch)
            )
            print_table(("still scene", "min_height", "decoding, ms", "all, ms", "all, with the gate"), rows)


if __name__ == "__main__":
    main()
