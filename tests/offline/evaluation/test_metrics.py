from dataclasses import replace

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from hogd.offline.evaluation.curve import Curve, average_precision
from hogd.offline.evaluation.tracking import score_tracks
from hogd.offline.labels.labelled_set import Annotation, FrameLabels
from tests.support.labelled_scene import flawed_scene
from tests.support.walkers import found, person


def labels(*xs, role="object"):
    return FrameLabels(tuple(Annotation(person(x)[0], "person", role, x) for x in xs))


def pycocotools_ap(pictures, iou):
    """Sampled at so many recalls that it is the whole area, to four places."""
    truth, annotations, results = COCO(), [], []
    for image, (detections, frame) in enumerate(pictures):
        shared = {"image_id": image, "category_id": 1}
        for each in frame.annotations:
            entry = {
                "id": len(annotations) + 1,
                "bbox": list(each.box),
                "area": 1,
                "iscrowd": each.role == "crowd",
            }
            annotations.append(shared | entry)
        for box, score in zip(detections.boxes.tolist(), detections.scores.tolist(), strict=True):
            results.append(shared | {"bbox": box, "score": score})
    images = [{"id": image} for image in range(len(pictures))]
    truth.dataset = {"info": {}, "images": images, "annotations": annotations, "categories": [{"id": 1}]}
    truth.createIndex()
    evaluator = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluator.params.iouThrs, evaluator.params.recThrs = np.array([iou]), np.linspace(0, 1, 50_001)
    evaluator.params.areaRng, evaluator.params.maxDets = [[0, 1e10]], [100]
    evaluator.evaluate()
    evaluator.accumulate()
    return evaluator.eval["precision"].mean()


@pytest.mark.parametrize("iou", [0.5, 0.75])
@pytest.mark.parametrize("seed", range(3))
def test_ap_equals_pycocotools(seed, iou):
    pictures = flawed_scene(seed, roles=("object", "crowd", "object", "object", "crowd", "object"))
    assert average_precision(pictures, iou) == pytest.approx(pycocotools_ap(pictures, iou), abs=1e-4)


def test_a_worked_example():
    # A hit, a false box, a hit and a repeat, on three people in ten frames.
    boxes = found(
        person(100, score=0.9), person(700, score=0.8), person(300, score=0.7), person(101, score=0.6)
    )
    curve = Curve.of([(boxes, labels(100, 300, 500)), *[(found(), labels())] * 9])
    assert curve.average_precision == pytest.approx((1 + 2 / 3) / 3)
    assert curve.at(0.7) == pytest.approx((2 / 3, 2 / 3, 0.1))
    assert curve.log_average_miss_rate == pytest.approx(((2 / 3) ** 4 * (1 / 3) ** 5) ** (1 / 9))


def test_finding_nothing():
    curve = Curve.of([(found(), labels(100))])
    assert (curve.average_precision, curve.log_average_miss_rate, curve.at(0.5)) == (0, 1, (0, 0, 0))
    assert score_tracks([(found(), labels(100))]) == (0, 0, 0, 0, 0, 1)


def test_an_ignored_person_is_neither_a_miss_nor_a_false_box():
    truth = FrameLabels(labels(100).annotations + labels(300, 500, role="ignored").annotations)
    boxes = replace(found(person(300, score=0.9), person(100, score=0.8)), tracks=np.array([4, 5]))
    assert average_precision([(boxes, truth)]) == 1
    assert score_tracks([(boxes, truth)] * 3) == (1, 1, 1, 0, 0, 0)


@pytest.mark.parametrize(
    ("seed", "expected"),
    [(0, (0.4, 0.4296875, 0.3807925642, 24, 76, 44)), (1, (0.4, 0.4644194757, 0.3827155186, 18, 90, 36))],
)
def test_tracking_figures_equal_those_of_trackeval_1_3(seed, expected):
    assert score_tracks(flawed_scene(seed)) == pytest.approx(expected)
