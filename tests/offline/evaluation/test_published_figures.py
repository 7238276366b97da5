"""On the labelled videos, with the detections that were published for them."""

import json

import pytest

from hogd.core.values import Size
from hogd.offline.evaluation.detection_files import Findings, Moment
from hogd.offline.labels.reading import read_labels
from tests.support.commands import run_hogd
from tests.support.line_counts import PETS_LINES, count_error, labelled_counts, tracked_counts
from tests.support.walkers import found


def figures(folder, detections, *options):
    return json.loads(
        run_hogd("eval", folder, "--detections", folder / detections, "--json", *options).output
    )


@pytest.mark.parametrize(
    ("scene", "detections", "ap"),
    [
        ("PETS09-S2L1", "det_acf.txt", 87.8),
        ("TUD-Stadtmitte", "det_frcnn.txt", 76.9),
        ("ETH-Sunnyday", "det_acf.txt", 44.3),
    ],
)
def test_ap_of_known_detectors(labelled_data, scene, detections, ap):
    assert 100 * figures(labelled_data / "video" / scene, detections)["ap50"] == pytest.approx(ap, abs=0.06)


def test_the_tracker_beats_sort_on_its_own_detections(labelled_data):
    assert figures(labelled_data / "video" / "ETH-Sunnyday", "det_frcnn.txt", "--track")["mota"] > 0.591


@pytest.mark.parametrize("every", [1, 2])
def test_counts_from_perfect_boxes_follow_the_labels(labelled_data, every):
    labelled, size = read_labels(labelled_data / "video" / "PETS09-S2L1"), Size(768, 576)
    boxes = {
        n: found(*((box, 1, "person") for box in frame.boxes)) for n, frame in enumerate(labelled.frames)
    }
    findings = Findings(boxes, {n: Moment(n / 10, size) for n in boxes})
    truth = labelled_counts(labelled, PETS_LINES, size)
    assert count_error(tracked_counts(findings, PETS_LINES, 0.5, every), truth) < 0.1
