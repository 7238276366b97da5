"""YOLOX-nano in hogd beside a plain ONNX Runtime script: accuracy, cost, tiles, and the pupil it teaches.

python benchmarks/networks.py [accuracy] [cost] [work] [tiles] [teaching]
"""

import argparse
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import av
import cv2
import numpy as np
import onnxruntime
from scenes import data_folder, print_table, scene_folder

import hogd
from hogd.capture.sources import open_source
from hogd.config.loading import make_stream
from hogd.engine.engine import Engine
from hogd.engine.self_test import first_working_device
from hogd.models.onnx.names import COCO
from hogd.pipeline.stream_analysis import analyse

MODEL = data_folder() / "models" / "yolox_nano.onnx"
SETS = {"highway": ("bus", "car", "motorcycle", "truck"), "coco-people": ("person",)}
SIDE, MIN_SCORE, LOWEST_SCORE = 416, 0.3, 0.01
TIMED = 15


class PlainScript:
    """What a user would write: OpenCV's resizing and suppression, and ONNX Runtime as it comes."""

    def __init__(self, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(MODEL, options, ["CPUExecutionProvider"])
        cells = [(x, y, s) for s in (8, 16, 32) for y in range(SIDE // s) for x in range(SIDE // s)]
        self._cells = np.array(cells, np.float32)

    def detect(self, image: np.ndarray, min_score: float = MIN_SCORE) -> list[tuple[list[float], float, str]]:
        height, width = image.shape[:2]
        scale = SIDE / max(height, width)
        resized = cv2.resize(image, (int(width * scale), int(height * scale)))
        padded = np.full((SIDE, SIDE, 3), 114, np.uint8)
        padded[: resized.shape[0], : resized.shape[1]] = resized
        picture = np.ascontiguousarray(padded.transpose(2, 0, 1)[None], np.float32)
        table = self._session.run(None, {"images": picture})[0][0]
        likely = table[:, 4] >= min_score
        table, cells = table[likely], self._cells[likely]
        scores, classes = table[:, 4] * table[:, 5:].max(axis=1), table[:, 5:].argmax(axis=1)
        centres, sides = (table[:, :2] + cells[:, :2]) * cells[:, 2:], np.exp(table[:, 2:4]) * cells[:, 2:]
        near, far = (((centres + way * sides / 2) / scale).clip(0, (width, height)) for way in (-1, 1))
        boxes = np.hstack([near, far - near]).tolist()
        kept = cv2.dnn.NMSBoxesBatched(boxes, scores.tolist(), classes.tolist(), min_score, 0.45)
        return [(boxes[row], float(scores[row]), COCO[classes[row]]) for row in kept]


def average_precision(labels: Path, *options: object) -> float:
    command = [sys.executable, "-m", "hogd", "eval", labels, "--json", *options]
    return 100 * json.loads(subprocess.check_output(list(map(str, command))))["ap50"]


def accuracy(scratch: Path) -> Iterator[Sequence[str]]:
    yield "AP at IoU 0.5", "plain script", "hogd eval"
    script = PlainScript(threads=1)
    for name, classes in SETS.items():
        folder = data_folder() / "stills" / name
        labels = json.loads((folder / "labels.json").read_text())
        numbers = {category["name"]: category["id"] for category in labels["categories"]}
        results = [
            {"image_id": image["id"], "category_id": numbers[label], "bbox": box, "score": score}
            for image in labels["images"]
            for box, score, label in script.detect(cv2.imread(folder / image["file_name"]), LOWEST_SCORE)
            if label in numbers and min(box[2:]) > 0
        ]
        (scratch / "plain.json").write_text(json.dumps(results))
        sides = (("--detections", scratch / "plain.json"), ("--model", MODEL))
        means = [
            statistics.mean(average_precision(folder, "--label", c, *side) for c in classes) for side in sides
        ]
        yield name, *(f"{mean:.2f}" for mean in means)


def cost(scratch: Path) -> Iterator[Sequence[str]]:
    yield "ms a frame", "plain script", "hogd", "ratio"
    yield from timings(scratch, None, time.perf_counter)


def work(scratch: Path) -> Iterator[Sequence[str]]:
    """With the network on one thread, so that neither spinning nor other programs count."""
    yield "CPU ms a frame", "plain script", "hogd", "ratio"
    cv2.setNumThreads(1)
    yield from timings(scratch, 1, time.process_time)


def timings(scratch: Path, threads: int | None, clock: Callable[[], float]) -> Iterator[Sequence[str]]:
    script, detector = PlainScript(threads or 0), hogd.Detector(MODEL, onnx={"threads": threads})
    engine = Engine(first_working_device("auto"))
    for name in SETS:
        images = [
            cv2.imread(path) for path in sorted((data_folder() / "stills" / name).glob("*.jpg"))[:TIMED]
        ]
        yield (
            f"{name}, one call each",
            *compared(
                clock,
                lambda images=images: map(script.detect, images),
                lambda images=images: map(detector.detect, images),
            ),
        )
    for size in ((768, 576), (1920, 1080)):
        path = scratch / f"{size[1]}.mp4"
        with av.open(path, "w") as video:
            track = video.add_stream("libx264", 10, {"preset": "ultrafast"}, width=size[0], height=size[1])
            for picture in itertools.islice(pets(), TIMED):
                video.mux(track.encode(av.VideoFrame.from_ndarray(cv2.resize(picture, size), "bgr24")))
            video.mux(track.encode())
        config = make_stream(
            source=str(path), model=str(MODEL), onnx={"threads": threads}, track=False, health=False
        )
        with av.open(path) as video, open_source(config) as source:
            decoded, frames = list(video.decode(video=0)), list(source.frames())
        yield (
            f"decoded video, {size[0]}x{size[1]}",
            *compared(
                clock,
                lambda decoded=decoded: (
                    script.detect(frame.to_ndarray(format="bgr24")) for frame in decoded
                ),
                lambda frames=frames, config=config: (
                    each.detections for each in analyse(frames, config, engine)
                ),
            ),
        )


def compared(clock: Callable[[], float], *sides: Callable[[], Iterator[Any]]) -> list[str]:
    """Medians of passes that take turns, after one to warm up."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(6):
        for side, taken in zip(sides, times, strict=True):
            time.sleep(0.1)  # The script's threads spin on after its last frame.
            began = clock()
            counts = list(map(len, side()))
            taken.append(1000 * (clock() - began) / len(counts))
            if not any(counts):
                raise SystemExit("one side found nothing, so its time would mean nothing")
    theirs, ours = (statistics.median(taken[1:]) for taken in times)
    return [f"{theirs:.1f}", f"{ours:.1f}", f"{ours / theirs:.2f}"]


def pets() -> Iterator[np.ndarray]:
    with av.open(scene_folder("PETS09-S2L1") / "video.avi") as video:
        yield from (frame.to_ndarray(format="bgr24") for frame in video.decode(video=0))


def tiles(scratch: Path) -> Iterator[Sequence[str]]:
    """Every fifth frame, pasted at a new place each time, so that people meet every seam."""
    yield "PETS09-S2L1, AP at IoU 0.5", "no min_height", "min_height 48"
    rows = np.loadtxt(scene_folder("PETS09-S2L1") / "gt.txt", delimiter=",")
    for name, (width, height) in {"768x576": (768, 576), "pasted into 1080p": (1920, 1080)}.items():
        folder, random, labels = scratch / str(height), np.random.default_rng(0), []
        (folder / "img1").mkdir(parents=True)
        for number, picture in enumerate(itertools.islice(pets(), 0, None, 5)):
            x, y = random.integers(0, (width - 767, height - 575))
            canvas = np.full((height, width, 3), 90, np.uint8)
            canvas[y : y + 576, x : x + 768] = picture
            cv2.imwrite(folder / "img1" / f"{number + 1:06}.png", canvas)
            labels.append(own := rows[rows[:, 0] == 5 * number + 1])
            own[:, 0], own[:, 2:4] = number + 1, own[:, 2:4] + (x, y)
        np.savetxt(folder / "gt.txt", np.vstack(labels), "%g", ",")
        options = ("--model", MODEL, "--labels", "person")
        yield (
            name,
            *(f"{average_precision(folder, *options, *more):.1f}" for more in ((), ("--min-height", 48))),
        )


def teaching(scratch: Path) -> Iterator[Sequence[str]]:
    """On the first 60% of PETS09-S2L1. The last table of the report is for the rest, by its real labels."""
    scene, first, rest, taught = scene_folder("PETS09-S2L1"), scratch / "first.avi", scratch / "rest", 477
    with av.open(scene / "video.avi") as video, av.open(first, "w") as start:
        track = start.add_stream_from_template(video.streams.video[0])
        for packet in itertools.islice(video.demux(video=0), taught):
            packet.stream = track
            start.mux(packet)
    (rest / "img1").mkdir(parents=True)
    for number, picture in enumerate(itertools.islice(pets(), taught, None), 1):
        cv2.imwrite(rest / "img1" / f"{number:06}.bmp", picture)
    rows = np.loadtxt(scene / "gt.txt", delimiter=",")
    rows[:, 0] -= taught
    np.savetxt(rest / "gt.txt", rows[rows[:, 0] > 0], "%g", ",")
    options = ("--teacher", MODEL, "--label", "person", "--validate", rest, "-o", scratch / "pupil.npz")
    began, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "hogd", "train", first, *options], check=True)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    yield "teaching", "minutes", "CPU minutes"
    yield "PETS09-S2L1", f"{(time.perf_counter() - began) / 60:.1f}", f"{used / 60:.1f}"


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, cost, work, tiles, teaching)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as scratch:
            rows = parts[name](Path(scratch))
            print_table(next(rows), rows)


if __name__ == "__main__":
    main()
