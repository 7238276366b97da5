"""Trains `people` by its recipe, and measures it on each street scene with that scene left out.

    python benchmarks/unseen_scenes.py $HOGD_TEST_DATA FOLDER [--short]

FOLDER gets `people.npz`, the models that the tables need, and their reports: a scan with each street scene
left out, and a near stage from the permissively licensed pictures alone. A model that is there already is
not trained again. They train at the same time. any_pose.py measures the near stages.

--short is for a CPU: the bundled near stage, and two briefly trained scans that each leave out two scenes.
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from any_pose import KEPT_ASIDE

import hogd
from hogd.models.files import load_model
from hogd.models.hog import HogModel
from hogd.offline.evaluation.curve import Curve
from hogd.offline.labels.image_reader import labelled_frames
from hogd.offline.labels.labelled_set import FrameLabels
from hogd.offline.labels.reading import read_labels

MIN_HEIGHTS = {
    "video/PETS09-S2L1": 48,
    "video/TUD-Stadtmitte": 96,
    "video/ETH-Sunnyday": 64,
    "stills/penn": 96,
}
SCAN = (
    "--crops stills/inria-positives --crop-fill 0.6 --negatives stills/inria-negatives --from opencv-people"
)
HALVES = (("video/PETS09-S2L1", "stills/penn"), ("video/TUD-Stadtmitte", "video/ETH-Sunnyday"))
NEAR = "stills/open-images-people --steps 0 --min-height 96"
ON_A_GPU = "--near-steps 2688 --near-batch-size 128 --distil facebook/dinov2-small"


def scan_name(left_out: tuple[str, ...]) -> str:
    return "without-" + "-".join(Path(scene).name for scene in left_out)


def recipes(data: Path, folder: Path, folds: list[tuple[str, ...]], short: bool) -> dict[str, list[str]]:
    """The arguments of `hogd train` for each model."""
    if short:
        schedule, found = "--steps 1200 --batch-size 256", {}
    else:
        schedule = "--steps 15000 --batch-size 1024"
        coco = write_training_labels(data / "stills/coco-people", folder / "coco-people.json")
        rest = f"{NEAR} --negatives stills/inria-negatives --from people-v1 {ON_A_GPU}"
        found = {
            "people": [str(coco), *rest.split()],
            "permissive": f"{NEAR} --from opencv-people --near-steps 1500".split(),
        }
    for fold in folds:
        found[scan_name(fold)] = [*(s for s in MIN_HEIGHTS if s not in fold), *f"{SCAN} {schedule}".split()]
    return found


def write_training_labels(coco: Path, target: Path) -> Path:
    labels = json.loads((coco / "labels.json").read_text(encoding="utf-8"))
    del labels["images"][KEPT_ASIDE]
    for image in labels["images"]:
        image["file_name"] = str(coco / image["file_name"])
    kept = {image["id"] for image in labels["images"]}
    labels["annotations"] = [each for each in labels["annotations"] if each["image_id"] in kept]
    target.write_text(json.dumps(labels), encoding="utf-8")
    return target


def train(data: Path, output: Path, arguments: list[str]) -> None:
    if not output.exists():
        with output.with_suffix(".txt").open("w") as report:
            command = [sys.executable, "-m", "hogd", "train", *arguments, "-o", str(output)]
            subprocess.run(command, cwd=data, stdout=report, check=True)


def figures(model: HogModel, pictures: list[tuple[np.ndarray, FrameLabels]], min_height: int) -> list[float]:
    """AP at 0.5 and 0.75, miss rate, precision and recall."""
    with hogd.Detector(model, min_height=min_height, min_score=0) as detector:
        found = detector.stream(image for image, _ in pictures)
        results = list(zip(found, (labels for _, labels in pictures), strict=True))
    curve, strict = Curve.of(results), Curve.of(results, 0.75)
    precisions = [curve.average_precision, strict.average_precision]
    return [*precisions, curve.log_average_miss_rate, *curve.at(model.min_score)[:2]]


def street_row(data: Path, scene: str, scan: HogModel, people: HogModel) -> list[float]:
    """The near stage has seen none of the scenes, so one serves every row."""
    pictures = [(frame.image, labels) for frame, labels in labelled_frames(read_labels(data / scene))]
    alone = replace(scan, head=replace(scan.head, crowd_candidates=0))
    both = replace(scan, near=people.near, vote_overlap=people.vote_overlap)
    return [figures(alone, pictures, MIN_HEIGHTS[scene])[0], *figures(both, pictures, MIN_HEIGHTS[scene])]


def print_table(headings: str, rows: dict[str, list[float]]) -> None:
    print(f"| {headings} | AP 0.5 | AP 0.75 | miss rate | precision | recall |\n" + "|---" * 7 + "|")
    for name, row in rows.items():
        print(f"| {name} |", " | ".join(f"{100 * figure:.1f}" for figure in row), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--short", action="store_true")
    arguments = parser.parse_args()
    data, folder = arguments.data.absolute(), arguments.folder.absolute()
    folder.mkdir(parents=True, exist_ok=True)
    folds = list(HALVES) if arguments.short else [(scene,) for scene in MIN_HEIGHTS]
    planned = recipes(data, folder, folds, arguments.short)
    with ThreadPoolExecutor(len(planned)) as threads:
        list(threads.map(lambda name: train(data, folder / f"{name}.npz", planned[name]), planned))
    people = load_model("people" if arguments.short else folder / "people.npz")
    scans = {scene: load_model(folder / f"{scan_name(fold)}.npz") for fold in folds for scene in fold}
    streets = {Path(scene).name: street_row(data, scene, scans[scene], people) for scene in MIN_HEIGHTS}
    print_table("unseen scene | scan alone, AP 0.5", streets | {"mean": [*np.mean([*streets.values()], 0)]})


if __name__ == "__main__":
    main()
