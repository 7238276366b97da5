"""Trains the bundled model's recipe with one scene left out at a time, and measures on that scene.

    python benchmarks/unseen_scenes.py $HOGD_TEST_DATA FOLDER

FOLDER gets the four models, `people.npz` (trained on every scene) and their reports. A model that is
there already is not trained again. The five train at the same time, in about 25 GB of memory.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import hogd
from hogd.models.files import load_model
from hogd.offline.evaluation.curve import Curve
from hogd.offline.labels.image_reader import labelled_frames
from hogd.offline.labels.reading import read_labels

MIN_HEIGHTS = {
    "video/PETS09-S2L1": 48,
    "video/TUD-Stadtmitte": 96,
    "video/ETH-Sunnyday": 64,
    "stills/penn": 96,
}
STEPS = 15000


def model_path(folder: Path, left_out: str | None) -> Path:
    return folder / (f"without-{Path(left_out).name}.npz" if left_out else "people.npz")


def train(data: Path, output: Path, left_out: str | None, steps: int) -> None:
    if output.exists():
        return
    command = [sys.executable, "-m", "hogd", "train", *(scene for scene in MIN_HEIGHTS if scene != left_out)]
    command += ["--crops", "stills/inria-positives", "--crop-fill", "0.6"]
    command += ["--negatives", "stills/inria-negatives", "--from", "opencv-people"]
    command += ["--steps", str(steps), "--batch-size", "1024", "-o", str(output)]
    with output.with_suffix(".txt").open("w") as report:
        subprocess.run(command, cwd=data, stdout=report, check=True)


def measure(data: Path, scene: str, path: Path) -> list[float]:
    """AP of the linear stage; then AP at 0.5 and 0.75, miss rate, precision and recall of the model."""
    frames, labels = zip(*labelled_frames(read_labels(data / scene)), strict=True)
    model, results = load_model(path), []
    for each in (load_model("opencv-people"), model):
        with hogd.Detector(each, min_height=MIN_HEIGHTS[scene], min_score=0) as detector:
            results.append(list(zip(detector.stream(frame.image for frame in frames), labels, strict=True)))
    linear, curve, strict = Curve.of(results[0]), Curve.of(results[1]), Curve.of(results[1], 0.75)
    precisions = [each.average_precision for each in (linear, curve, strict)]
    return [*precisions, curve.log_average_miss_rate, *curve.at(model.min_score)[:2]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--steps", type=int, default=STEPS)
    arguments = parser.parse_args()
    data, folder = arguments.data, arguments.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(MIN_HEIGHTS) + 1) as pool:
        folds = [None, *MIN_HEIGHTS]
        list(pool.map(lambda fold: train(data, model_path(folder, fold), fold, arguments.steps), folds))
        rows = list(pool.map(lambda scene: measure(data, scene, model_path(folder, scene)), MIN_HEIGHTS))
    print("| unseen scene | linear stage, AP 0.5 | AP 0.5 | AP 0.75 | miss rate | precision | recall |")
    print("|---" * 7 + "|")
    for name, row in zip([*MIN_HEIGHTS, "mean"], [*rows, np.mean(rows, axis=0)], strict=True):
        print(f"| {Path(name).name} |", " | ".join(f"{100 * figure:.1f}" for figure in row), "|")


if __name__ == "__main__":
    main()
