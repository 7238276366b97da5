"""Every window's score against OpenCV's."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from hogd.engine.hog.opencv_search import OpenCvSearch
from hogd.engine.hog.search import Search
from hogd.engine.settings import DetectorSettings
from hogd.engine.slot import Slot, Stages
from hogd.models.descriptors import OpenCvHog
from hogd.models.files import load_model
from hogd.opencl.device import Device, all_devices
from tests.support.footage import grey, plaza

MODEL = load_model("opencv-people")


def search(device, image, **options):
    options = {"threshold": -1e9, "group_threshold": None, "capacity": 16384} | options
    slot = Slot(
        device, image.shape, 1, OpenCvSearch(OpenCvHog(), MODEL.weights, MODEL.bias, **options).configure
    )
    slot.put(0, image)
    slot.start(1)
    (rows,) = slot.finish()
    count = rows.counts[0]
    return rows.boxes[0, :count].copy(), rows.scores[0, :count].copy(), bool(rows.overflowed[0])


def assert_scores_are_opencvs(device, image, padding, stride=(8, 8)):
    hog = cv2.HOGDescriptor()
    hog.setSVMDetector(cv2.HOGDescriptor_getDefaultPeopleDetector())
    corners, scores, _ = search(device, image, padding=padding, window_stride=stride, scale=1.3)
    found = dict(zip(map(tuple, corners.tolist()), scores, strict=True))
    expected, scale = {}, 1.0
    while (size := np.rint(np.divide(image.shape[1::-1], scale)).astype(int))[0] >= 64 and size[1] >= 128:
        level = cv2.resize(image, tuple(size), interpolation=cv2.INTER_LINEAR_EXACT)
        starts, level_scores = hog.detect(level, hitThreshold=-1e9, winStride=stride, padding=padding)
        starts, window = np.rint(starts * scale), np.rint(np.multiply((64, 128), scale))
        expected |= zip(map(tuple, np.hstack([starts, starts + window]).tolist()), level_scores, strict=True)
        scale *= 1.3
    assert found.keys() == expected.keys()
    assert max(abs(found[window] - expected[window]) for window in expected) < 1e-3


@pytest.mark.parametrize(
    ("size", "padding"),
    [
        ((768, 576), (0, 0)),
        ((333, 477), (8, 16)),
        ((64, 128), (0, 0)),
        ((65, 1031), (32, 0)),
        ((1283, 131), (0, 8)),
    ],
)
def test_grey_scores_at_every_level(device, size, padding):
    assert_scores_are_opencvs(device, cv2.resize(grey(plaza()[0]), size), padding)


def test_colour_scores_at_every_level(device):
    assert_scores_are_opencvs(device, np.ascontiguousarray(plaza()[0][100:401, 400:655]), (8, 8))


@pytest.mark.parametrize("stride", [(4, 4), (16, 24), (12, 6)])
def test_windows_off_the_grid_of_blocks(device, stride):
    assert_scores_are_opencvs(device, grey(plaza()[0])[100:301, 400:555].copy(), (0, 0), stride)


@pytest.mark.parametrize("lanes", [4, 8, 16])
def test_every_vector_width(lanes):
    cpu = Device(all_devices()[-1].handle, lanes=lanes)
    assert_scores_are_opencvs(cpu, cv2.resize(grey(plaza()[0]), (701, 613)), (0, 0))


def scan_scores(device, image, model):
    def configure(upload):
        scan = Search(upload, DetectorSettings((model,), scale_step=1.3))
        return Stages(scan.operators, [scan.best_windows(model, 16384)])

    slot = Slot(device, image.shape, 1, configure)
    slot.put(0, image)
    slot.foci[0] = 0
    slot.start(1)
    (rows,) = slot.finish()
    boxes, scores = rows.boxes[0, : rows.counts[0]], rows.scores[0, : rows.counts[0]]
    return dict(zip(map(tuple, boxes.tolist()), scores.tolist(), strict=True))


def test_a_rough_scan_scores_every_window_nearly_as_an_exact_one(device):
    image, model = grey(plaza()[0]), replace(MODEL, window_threshold=-1e9, padding=0)
    exact, rough = (scan_scores(device, image, replace(model, rough_scan=on)) for on in (False, True))
    assert rough.keys() == exact.keys() and len(exact) > 9000
    errors = np.abs([rough[window] - exact[window] for window in exact])
    assert errors.max() < 0.1 and errors.mean() < 0.02


@pytest.mark.parametrize("threshold", [-3, -1, 0.3])
def test_a_threshold_only_leaves_out_the_windows_below_it(device, threshold):
    image = grey(plaza()[0])
    all_boxes, all_scores, _ = search(device, image, scale=1.3)
    boxes, scores, _ = search(device, image, scale=1.3, threshold=threshold)
    assert 0 < len(scores) < len(all_scores)
    np.testing.assert_array_equal(boxes, all_boxes[all_scores >= threshold])
    np.testing.assert_array_equal(scores, all_scores[all_scores >= threshold])


@pytest.mark.parametrize("capacity", [1, 100, 257])
@pytest.mark.parametrize("picture", ["real", "blank"])
def test_the_best_hits_are_kept_when_all_windows_are_hits(device, picture, capacity):
    image = grey(plaza()[0])[:300, :400] if picture == "real" else np.zeros((300, 400), np.uint8)
    all_boxes, all_scores, overflowed = search(device, image, scale=1.3)
    assert not overflowed
    assert (np.diff(all_scores) <= 0).all()
    boxes, scores, overflowed = search(device, image, scale=1.3, capacity=capacity)
    assert overflowed
    np.testing.assert_array_equal(boxes, all_boxes[:capacity])
    np.testing.assert_array_equal(scores, all_scores[:capacity])
