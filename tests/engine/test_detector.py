import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

import hogd
from tests.support.detections import exactly
from tests.support.footage import grey, plaza

COLOUR = plaza()[0][110:351, 440:701]
GREY = grey(COLOUR)


@pytest.fixture(scope="module")
def detector(device):
    with hogd.Detector("opencv-people", device, min_height=70, scale_step=1.2) as detector:
        yield detector


@pytest.fixture(scope="module")
def expected(detector):
    found = detector.detect(GREY)
    assert found.boxes.shape == (len(found), 4) and set(found.labels) == {"person"}
    return exactly(found)


@pytest.mark.parametrize(
    "image",
    [
        COLOUR,
        cv2.cvtColor(COLOUR, cv2.COLOR_BGR2BGRA),
        GREY[..., None],
        np.asfortranarray(GREY),
        np.repeat(GREY, 2, axis=1)[:, ::2],
        GREY[::-1].copy()[::-1],
    ],
    ids=["bgr-view", "bgra", "one-channel", "column-major", "strided", "flipped-view"],
)
def test_every_form_of_an_image_gives_the_same_boxes(detector, expected, image):
    assert exactly(detector.detect(image)) == expected


def test_a_stream_may_mix_sizes_and_colour(detector, expected):
    tiny = np.zeros((1, 1), np.uint8)
    results = list(detector.stream([GREY, tiny, COLOUR, GREY[:20], GREY]))
    assert [exactly(found) for found in results[::2]] == [expected] * 3
    assert [found.boxes.shape for found in results[1::2]] == [(0, 4)] * 2


def test_an_abandoned_stream_leaves_nothing_behind(detector, expected):
    results = detector.stream([GREY[::-1]] * 40)
    next(results)
    assert exactly(detector.detect(GREY)) == expected


def test_threads_may_share_a_detector(detector, expected):
    with ThreadPoolExecutor(3) as pool:
        assert list(map(exactly, pool.map(detector.detect, [GREY] * 6))) == [expected] * 6


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (None, "cv2.imread"),
        ("street.jpg", "the name 'street.jpg'; it must be an array"),
        (GREY.astype(np.float32), "float32; it must be uint8"),
        (np.zeros((9, 9, 2), np.uint8), r"shape is \(9, 9, 2\)"),
        (np.zeros((0, 9), np.uint8), "at least one pixel"),
        (np.zeros((1, 9000), np.uint8), "the limit is 8192x8192"),
    ],
)
def test_bad_images_are_refused(detector, image, message):
    with pytest.raises(ValueError, match=message):
        detector.detect(image)


def test_a_closed_detector_says_so():
    with hogd.Detector() as detector:
        assert detector.device_name
    with pytest.raises(hogd.HogdError, match="closed"):
        detector.detect(GREY)


def test_an_unknown_device_lists_those_present():
    with pytest.raises(hogd.InputError, match=r"no device matches 'abacus'; present: \w"):
        hogd.Detector(device="abacus")


def test_one_image_is_not_taken_for_a_stream_of_its_rows(detector, expected):
    with pytest.raises(hogd.InputError, match="one image"):
        detector.stream(COLOUR)
    assert list(map(exactly, detector.stream(np.stack([GREY, GREY])))) == [expected] * 2


@pytest.mark.parametrize(("name", "value"), [("device", 0), ("device", None), ("min_height", "80")])
def test_a_setting_of_the_wrong_type_is_refused_by_name(name, value):
    with pytest.raises(hogd.InputError, match=f"{name} is {value!r}; it must be"):
        hogd.Detector(**{name: value})


FORKING = """
import os, signal, numpy, hogd
image, detector, hog = numpy.zeros((128, 64), "u1"), hogd.Detector(), hogd.HOGDescriptor()
if os.fork():
    os.wait()
else:
    signal.alarm(30)
    for call in detector.detect, hog.compute:
        try:
            call(image)
        except hogd.DeviceError as error:
            print(error, flush=True)
os._exit(0)
"""


def test_a_forked_process_gets_an_error_and_does_not_hang():
    done = subprocess.run([sys.executable, "-c", FORKING], capture_output=True, text=True)
    assert done.stdout.count("does not survive fork") == 2, done.stderr
