"""Accuracy on the photographs that `people` has not seen, also as poor cameras would show them.

python benchmarks/any_pose.py $HOGD_TEST_DATA [MODEL...]
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import hogd
from hogd.capture.stills import list_images, read_image
from hogd.core.values import Detections, Pixels, Size
from hogd.models.files import load_model
from hogd.offline.evaluation.curve import Curve
from hogd.offline.labels.labelled_set import NOBODY, FrameLabels
from hogd.offline.labels.reading import read_labels

KEPT_ASIDE = slice(4, None, 5)
"""Of coco-people. Nothing is trained or calibrated on these."""
SMALLEST = 96

Picture = tuple[Pixels, FrameLabels]


def filmed(tones: np.ndarray, noise: float) -> Pixels:
    noisy = np.random.default_rng(0).normal(tones, noise).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", noisy, [cv2.IMWRITE_JPEG_QUALITY, 40])[1], cv2.IMREAD_GRAYSCALE)


def dark(image: Pixels, labels: FrameLabels) -> Picture:
    return filmed(50 * (image / 255) ** 1.5, 3), labels


def infrared(image: Pixels, labels: FrameLabels) -> Picture:
    """Pale and soft, under a lamp that leaves the corners dark."""
    y, x = np.meshgrid(*(np.linspace(-1, 1, side) for side in image.shape), indexing="ij")
    return filmed(
        280 * np.sqrt(cv2.GaussianBlur(image, (0, 0), 1.2) / 255) * np.exp(-x * x - y * y), 5
    ), labels


def steep(image: Pixels, labels: FrameLabels) -> Picture:
    """Shortened, and narrower towards the bottom."""
    width, height = Size.of(image)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32) * np.float32([width, height])
    seen = np.array([[0, 0], [1, 0], [0.8, 0.75], [0.2, 0.75]], np.float32) * np.float32([width, height])
    view = cv2.getPerspectiveTransform(corners, seen)

    def moved(x: float, y: float, wide: float, tall: float) -> tuple[float, ...]:
        outline = np.array([[[0.5, 0], [1, 0.3], [1, 0.7], [0.5, 1], [0, 0.7], [0, 0.3]]]) * (wide, tall)
        points = cv2.perspectiveTransform(outline + np.array([x, y]), view)[0]
        return (*points.min(0), *np.ptp(points, axis=0))

    annotations = tuple(each._replace(box=moved(*each.box)) for each in labels.annotations)
    return cv2.warpPerspective(image, view, (width, round(0.75 * height))), FrameLabels(annotations)


LOOKS: dict[str, Callable[[Pixels, FrameLabels], Picture]] = {
    "as taken": lambda image, labels: (image, labels),
    "dark": dark,
    "infrared": infrared,
    "steep": steep,
}


def singles_kept_aside(data: Path) -> list[Picture]:
    coco = read_labels(data / "stills/coco-people")
    aside = zip(coco.images[KEPT_ASIDE], coco.frames[KEPT_ASIDE], strict=True)
    return [(read_image(path), each) for path, each in aside if list(each.boxes[:, 3] >= SMALLEST) == [True]]


def detected(detector: hogd.Detector, pictures: list[Picture]) -> list[tuple[Detections, FrameLabels]]:
    images, labels = zip(*sorted(pictures, key=lambda picture: picture[0].shape), strict=True)
    return list(zip(detector.stream(images), labels, strict=True))


def row(name: str, single: list[Picture], empty: list[Picture]) -> str:
    model = load_model(name)
    with hogd.Detector(model, min_score=0) as detector:
        people, nobody = detected(detector, single), detected(detector, empty)
    curve = Curve.of(people)
    best, false = ([found.scores.max(initial=0) for found, _ in each] for each in (people, nobody))
    noticed = np.mean(best > np.quantile(false, 0.95))
    shares = (curve.average_precision, *curve.at(model.min_score)[:2], noticed)
    alarms = sum(np.sum(found.scores >= model.min_score) for found, _ in nobody)
    return " | ".join([*(f"{100 * share:.1f}" for share in shares), str(alarms)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["people", "people-v1"])
    parser.add_argument("--look", choices=LOOKS, action="append")
    arguments = parser.parse_args()
    single = singles_kept_aside(arguments.data)
    # Training holds out the last 20 of each 100, and sets the threshold on every other one of those.
    paths = list_images(arguments.data / "stills/inria-negatives")
    empty = [(read_image(path), NOBODY) for number, path in enumerate(paths) if number % 100 >= 80][1::2]
    print(f"{len(single)} photographs of one person, and {len(empty)} of nobody")
    print("| model | look | AP 0.5 | precision | recall | noticed | false boxes |\n" + "|---" * 7 + "|")
    for look in arguments.look or LOOKS:
        changed = [[LOOKS[look](*picture) for picture in each] for each in (single, empty)]
        for name in arguments.models:
            print(f"| {name} | {look} | {row(name, *changed)} |", flush=True)


if __name__ == "__main__":
    main()
