"""What the motion gate and perspective save and lose. Prints the tables of docs/narrowing.md.

python -m benchmarks.narrowing [--model M] [--device D] [--only PART...]

Times are processor time of the whole process. The runs that are compared take short turns, so that other
load on the machine slows them alike.
"""

from __future__ import annotations

import argparse
import itertools
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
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
from hogd.offline.evaluation.curve import average_precision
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


def scene_rows(scene: str, model: str, engine: Engine, narrowings: list[str]) -> Iterator[Row]:
    """Time and MOTA are those of a stream with tracking; AP is that of the whole ranked list."""
    frames, truth = zip(*labelled_frames(read_labels(scene_folder(scene))), strict=True)
    plain = make_stream(
        source=scene, model=model_for(model, scene), min_height=MIN_HEIGHTS[scene], health=False
    )
    configs = [make_stream(plain, **NARROWINGS[name]) for name in narrowings]
    in_turns([detections(frames[:3], config, engine) for config in configs], 3)
    runs = in_turns([detections(frames, config, engine) for config in configs], len(frames))
    first = None
    for name, config, (tracked, seconds) in zip(narrowings, configs, runs, strict=True):
        ranked = detections(frames, make_stream(config, track=False, min_score=0.0), engine)
        ap = average_precision(zip(ranked, truth, strict=True))
        mota = score_tracks(list(zip(tracked, truth, strict=True))).mota
        first = first or (seconds, ap, mota)
        first_seconds, first_ap, first_mota = first
        changes = (f"{100 * change:+.1f}" for change in (ap - first_ap, mota - first_mota))
        yield scene, name, f"{seconds * 1e3:.1f}", f"{first_seconds / seconds:.2f}x", *changes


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
        with open_source(config) as alone, open_source(config) as analysed:
            runs = [(frame.index for frame in alone.frames()), detections(analysed.frames(), config, engine)]
            (_, decoding), (_, seconds) = in_turns(runs, STILL_SECONDS * STILL_RATE)
        times = (f"{each * 1e3:.2f}" for each in (decoding, seconds))
        yield f"{size[0]}x{size[1]}, {name}", min_height, *times, f"{seconds / decoding:.2f}x"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="people", help=MODEL_HELP)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", nargs="+", choices=[*MIN_HEIGHTS, "still"], default=[*MIN_HEIGHTS, "still"])
    parser.add_argument("--narrowings", nargs="+", choices=list(NARROWINGS), default=list(NARROWINGS))
    parser.add_argument("--cache", type=Path, help="a folder that keeps the still videos between runs")
    arguments = parser.parse_args()
    data_folder()
    engine = Engine(first_working_device(arguments.device), slots=1)  # So no work runs on between turns.
    if scenes := [scene for scene in arguments.only if scene != "still"]:
        print_table(
            ("scene", "narrowing", "ms a frame", "speed-up", "change in AP", "change in MOTA"),
            (
                row
                for scene in scenes
                for row in scene_rows(scene, arguments.model, engine, arguments.narrowings)
            ),
        )
    if "still" in arguments.only:
        with tempfile.TemporaryDirectory() as scratch:
            rows = still_rows(
                model_for(arguments.model, "PETS09-S2L1"), engine, arguments.cache or Path(scratch)
            )
            print_table(("still scene", "min_height", "decoding, ms", "all, ms", "ratio"), rows)


if __name__ == "__main__":
    main()
