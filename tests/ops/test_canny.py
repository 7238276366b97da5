import itertools
from importlib.resources import files

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hogd
from hogd.ops.byte_rows import download_image
from hogd.ops.canny_edges import Canny
from tests.reference import canny as reference
from tests.support.device_images import borders, seeds, sides, uploaded

GAIN = {3: 1, 5: 12, 7: 160}
WIDTHS, HEIGHTS = sides(16, 62, 126, 252), sides(30, 60)
TEXTURES = st.sampled_from(["smooth", "noise", "two tones"])
# Each variant is a program of its own. Together these take every size, and each norm where it is hardest.
VARIANTS = [(3, "l1"), (5, "l1"), (7, "l2")]


def picture(shape, seed=0, texture="smooth"):
    """Smooth pictures have long weak chains. Two tones give ties and the largest gradients."""
    image = np.random.default_rng(seed).integers(0, 256, shape, np.uint8)
    if texture == "noise":
        return image
    image = cv2.GaussianBlur(image, (0, 0), 1.3)
    return image if texture == "smooth" else (image > 127).astype(np.uint8) * 255


def thresholds(size, texture, low, gap):
    gain = GAIN[size] * (1 if texture == "smooth" else 8)
    return low * gain, (low + gap) * gain


@pytest.mark.parametrize(("size", "norm"), VARIANTS)
@settings(max_examples=50)
@given(
    WIDTHS, HEIGHTS, TEXTURES, st.integers(0, 60), st.integers(1, 120), borders, st.integers(0, 255), seeds
)
@example(1, 1, "noise", 0, 1, "constant", 0, 0)
@example(260, 100, "smooth", 5, 130, "replicate", 0, 0)
def test_equals_the_reference(device, size, norm, width, height, texture, low, gap, border, constant, seed):
    image, limits = picture((height, width), seed, texture), thresholds(size, texture, low, gap)
    options = {"size": size, "norm": norm, "border": border, "constant": constant}
    edges = hogd.ops.canny(image, *limits, **options, device=device)
    assert_array_equal(edges, reference.canny(image, *limits, **options), strict=True)


@pytest.mark.parametrize(("size", "norm", "channels"), [(3, "l1", ()), (7, "l2", (3,))])
@given(WIDTHS, HEIGHTS, TEXTURES, st.floats(0, 60), st.floats(0, 120), seeds)
@example(1, 1, "noise", 0, 0, 0)
@example(40, 40, "two tones", 10, 1e6, 0)
def test_opencv_ties_equal_cv2(device, size, norm, channels, width, height, texture, low, gap, seed):
    image, limits = picture((height, width, *channels), seed, texture), thresholds(size, texture, low, gap)
    edges = hogd.ops.canny(image, *limits, size, norm, ties="opencv", device=device)
    assert_array_equal(edges, cv2.Canny(image, *limits, apertureSize=size, L2gradient=norm == "l2"))


def video_frames(path, count, step):
    capture = cv2.VideoCapture(str(path))
    return list(itertools.islice((capture.read()[1] for _ in range(count * step)), 0, None, step))


def assert_equal_to_cv2(images):
    """On one device, since colour at these settings is a program that no other test needs."""
    for image in images:
        wanted = cv2.Canny(image, 50, 150)
        assert wanted.any()
        assert_array_equal(hogd.ops.canny(image, 50, 150, ties="opencv"), wanted)


def test_frames_of_the_demo_equal_cv2():
    colour = video_frames(files("hogd") / "demo" / "plaza.mp4", 5, 10)
    assert_equal_to_cv2(colour + [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in colour])


def test_photographs_equal_cv2(labelled_data):
    paths = sorted((labelled_data / "stills" / "inria-negatives").glob("*.jpg"))[::20][:50]
    grey = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    colour = video_frames(labelled_data / "video" / "PETS09-S2L1" / "video.avi", 25, 4)
    colour += video_frames(labelled_data / "video" / "ETH-Sunnyday" / "video.mp4", 25, 4)
    assert len(grey) == len(colour) == 50
    assert_equal_to_cv2(grey + colour)


def spiral(width, height):
    """One faint band that winds from the rim to the centre. Its outline is a single weak chain."""
    corners, (left, top, right, bottom) = [(8, 8)], (8, 8, width - 9, height - 9)
    while bottom - top > 48:
        corners += [(right, top), (right, bottom), (left, bottom), (left, top + 24)]
        left, top, right, bottom = left + 24, top + 24, right - 24, bottom - 24
    band = cv2.polylines(np.zeros((height, width), np.float32), [np.array(corners)], False, 1, 8)
    return cv2.GaussianBlur(band, (0, 0), 1.2), corners


@pytest.mark.parametrize("strong_end", [0, -1])
def test_a_weak_spiral_across_1080p_is_traced_to_its_end(device, strong_end):
    band, corners = spiral(1920, 1080)
    assert not hogd.ops.canny(np.uint8(band * 30), 20, 150, ties="opencv", device=device).any()

    spot = cv2.circle(np.zeros_like(band), corners[strong_end], 12, 1, -1)
    image = np.uint8(band * (30 + 150 * cv2.GaussianBlur(spot, (0, 0), 8)))
    edges = hogd.ops.canny(image, 20, 150, ties="opencv", device=device)
    x, y = corners[-1 - strong_end]
    assert edges[y - 8 : y + 8, x - 8 : x + 8].any()
    assert np.count_nonzero(edges) > 150_000
    assert_array_equal(edges, cv2.Canny(image, 20, 150))
    assert_array_equal(hogd.ops.canny(image, 20, 150, device=device), reference.canny(image, 20, 150))


def test_an_ideal_step_ties_with_itself(device):
    step = np.zeros((20, 20), np.uint8)
    step[:, 10:] = 200
    for size, norm in VARIANTS:
        assert not hogd.ops.canny(step, size=size, norm=norm, device=device).any()
    rows, columns = np.nonzero(hogd.ops.canny(step, ties="opencv", device=device))
    assert (rows.tolist(), set(columns.tolist())) == (list(range(20)), {9})


def test_thresholds_must_be_exceeded(device):
    ramp = np.tile(np.uint8([0, 0, 0, 10, 20, 20, 20]), (5, 1))  # The ridge's magnitude is 80.
    assert hogd.ops.canny(ramp, 0, 79, device=device)[:, 3].all()
    assert not hogd.ops.canny(ramp, 0, 80, device=device).any()
    assert not hogd.ops.canny(ramp, 2**31 - 2, 2**31 - 1, device=device).any()


def test_the_frames_of_a_batch_are_kept_apart_on_every_run(device):
    frames = [picture((70, 140), seed) for seed in range(3)]
    canny, queue = Canny(device, uploaded(device, frames), 10, 120, batch=3), device.queue()
    for _ in range(2):
        canny.enqueue(queue, 3)
        for index, frame in enumerate(frames):
            assert_array_equal(download_image(queue, canny.edges, index), reference.canny(frame, 10, 120))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"low": 150, "high": 50}, "low is 150 and high is 50; low must be less than high"),
        ({"low": 50, "high": 50}, "low must be less than high"),
        ({"low": -1}, "low is -1; it must be a whole number from 0"),
        ({"high": 99.5}, "high is 99.5"),
        ({"high": "150"}, "high is '150'"),
        ({"high": float("nan"), "ties": "opencv"}, "high is nan; it must be a finite number"),
        ({"low": 200, "ties": "opencv"}, "low is 200 and high is 150"),
        ({"size": 4}, "size is 4; it must be one of 3, 5, 7"),
        ({"norm": "max"}, "norm is 'max'; it must be one of 'l1', 'l2'"),
        ({"device": 0}, "device is 0; it must be auto"),
        ({"ties": "cv"}, "ties is 'cv'"),
        ({"border": "wrap"}, "border is 'wrap'"),
        ({"border": "constant", "constant": -1}, "constant is -1"),
        ({"border": "constant", "ties": "opencv"}, "must be 'replicate'"),
        (
            {"image": np.zeros((4, 4, 3), np.uint8)},
            "3 channels; it must have 1, or up to 4 with ties='opencv'",
        ),
        ({"image": np.zeros((4, 4), np.uint16)}, "uint16 .* must be uint8"),
        ({"image": np.zeros((4, 0), np.uint8)}, "0x4"),
    ],
)
def test_refusals_give_the_value_and_the_rule(arguments, message):
    with pytest.raises(ValueError, match=message):
        hogd.ops.canny(**{"image": picture((8, 8)), **arguments})
