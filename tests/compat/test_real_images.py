import cv2
import pytest

from tests.support.footage import grey, plaza
from tests.support.opencv_hog import compare_multi_scale, twins

OPTIONS = [
    {},
    {"winStride": (8, 8), "padding": (8, 8)},
    {"padding": (16, 16), "scale": 1.1, "groupThreshold": 0},
]


@pytest.mark.parametrize("colour", [False, True])
def test_a_frame_of_the_bundled_clip_gives_the_boxes_of_cv2(device, colour):
    image = plaza()[0] if colour else grey(plaza()[0])
    assert compare_multi_scale(*twins(device=device), image, -0.5)


@pytest.mark.parametrize("colour", [False, True])
def test_fifty_photographs_give_the_boxes_of_cv2(labelled_data, colour):
    paths = sorted((labelled_data / "stills" / "penn").rglob("*.jpg"))[:50]
    assert len(paths) == 50
    pair, mode = twins(), cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE
    counts = [
        compare_multi_scale(*pair, cv2.imread(str(path), mode), **OPTIONS[number % len(OPTIONS)])
        for number, path in enumerate(paths)
    ]
    assert sum(map(bool, counts)) >= 30
