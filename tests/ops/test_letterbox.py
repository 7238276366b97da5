import cv2
import numpy as np
import pytest

from hogd.core.values import Size
from hogd.models.onnx.layouts import LAYOUTS
from hogd.opencl.launch import download
from hogd.ops.images import SLACK, Images
from hogd.ops.letterbox import Colours, Letterbox
from tests.reference import letterbox as reference

FRAME, LARGEST = Size(45, 31), Size(70, 40)
AIMS = [
    ((0, 0, 45, 31), (6, 0, 58, 40), Size(70, 40)),
    ((7, 3, 38, 28), (0, 2, 17, 13), Size(21, 18)),
    ((44, 30, 1, 1), (0, 0, 5, 5), Size(5, 5)),
]


def sent(device, pixels, offset=0):
    return device.upload(np.pad(pixels.ravel(), (offset, SLACK)))


def source(device, kind, limited):
    random = np.random.default_rng(0)
    bgr = random.integers(0, 256, (31, 45, 3), np.uint8)
    luma, chroma = bgr[..., 0], random.integers(0, 256, (2, 16, 23), np.uint8)
    image = Images(sent(device, bgr if kind == "bgr" else luma, 7), FRAME, 0, 7)
    if kind == "yuv":
        matrix = (0.2126, 0.0722) if limited else (0.299, 0.114)
        rgb = reference.rgb_of_planes(luma, *chroma, matrix, limited)
        return Colours(kind, image, sent(device, chroma), matrix, limited), rgb
    return Colours(kind, image), bgr[..., ::-1] if kind == "bgr" else np.dstack([luma] * 3)


@pytest.mark.parametrize(
    ("kind", "limited", "layout", "channels", "last"),
    [
        ("bgr", False, "yolox", 3, False),
        ("bgr", False, "yolov8", 1, False),
        ("grey", False, "detr", 3, False),
        ("yuv", True, "detr", 3, True),
        ("yuv", False, "yolox", 3, False),
    ],
)
def test_the_input_is_that_of_the_reference(device, kind, limited, layout, channels, last):
    (colours, rgb), preparation = source(device, kind, limited), LAYOUTS[layout].preparation
    tensor, queue = device.allocate(70 * 40 * 12), device.queue()
    operator = Letterbox(device, kind, preparation, tensor, LARGEST, channels=channels, channels_last=last)
    for region, placed, size in AIMS:
        operator.aim(colours, region, placed, size)
        operator.enqueue(queue)
        expected = reference.letterbox(rgb, region, placed, size, preparation, channels)
        expected = expected if last else expected.transpose(2, 0, 1)
        made = download(queue, tensor, expected.shape, np.float32)
        np.testing.assert_allclose(made, expected, rtol=0, atol=1e-4 * preparation.white)


def test_the_reference_resizes_and_converts_as_opencv_does():
    rgb = np.random.default_rng(0).integers(0, 256, (32, 46, 3), np.uint8)
    resized = reference.letterbox(rgb, (0, 0, 46, 32), (0, 0, 20, 50), (20, 50), LAYOUTS["yolox"].preparation)
    assert abs(resized[..., ::-1] - cv2.resize(rgb, (20, 50))).max() <= 1

    packed = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    luma, (u, v) = (packed[:32] - 16.0) * 255 / 219, packed[32:].reshape(2, 16, 23)
    converted = reference.rgb_of_planes(luma, u, v, (0.299, 0.114), True).clip(0, 255)
    assert abs(converted - cv2.cvtColor(packed, cv2.COLOR_YUV2RGB_I420)).max() <= 1.5
