"""Both descriptors against their references, and OpenCV's reference against cv2.

Each geometry costs a compilation, so a few are drawn. Set HOGD_GEOMETRIES to draw more.
"""

import os

import cv2
import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

import hogd
from hogd.models.descriptors import CellHog, OpenCvHog
from tests.reference import hog as reference
from tests.support.footage import grey, plaza

SEEDS = range(int(os.environ.get("HOGD_GEOMETRIES", 4)))
SPARE = st.tuples(st.integers(0, 290), st.integers(0, 70))
KINDS = st.sampled_from(["scene", "noise", "two-tone", "flat"])


def drawn(kind, seed):
    """A descriptor whose window is one block."""
    random = np.random.default_rng(seed)
    cell, cells = random.choice([1, 2, 3, 4, 5, 6, 8, 8, 12, 16], 2), random.choice([1, 2, 2, 3, 4], 2)
    block, bins = cell * cells, random.choice([1, 2, 6, 9, 9, 12, 18, 25])
    common = {"bins": bins, "signed": seed % 2 == 1, "clip": float(random.choice([0.2, 0.35]))}
    if kind is CellHog:
        stride = cell * random.choice([1, 1, 1, 2, 3], 2)
        return CellHog(block, block, stride, cell, **common, norm=("l2hys", "l1", "l2")[seed % 3])
    stride = cell if seed % 3 else random.integers(1, block + 3)
    return OpenCvHog(block, block, stride, cell, **common, gamma=seed % 4 < 2, sigma=random.choice([-1, 2.5]))


def picture(kind, width, height):
    """BGR. Two tones give the largest gradients, and ties between channels."""
    noise = np.random.default_rng(width).integers(0, 256, (height, width, 3), np.uint8)
    scene = plaza()[0][140 : 140 + height, 200 : 200 + width]
    return {"scene": scene, "noise": noise, "two-tone": noise // 128 * 255, "flat": noise * 0 + 77}[kind]


def cv2_arguments(hog):
    return (
        hog.window,
        hog.block,
        hog.block_stride,
        hog.cell,
        hog.bins,
        1,
        hog.sigma,
        0,
        hog.clip,
        hog.gamma,
        64,
        hog.signed,
    )


@pytest.mark.parametrize("seed", SEEDS)
@settings(max_examples=10)
@given(spare=SPARE, kind=KINDS, constant=st.integers(0, 255))
@example(spare=(0, 0), kind="noise", constant=0)
def test_cell_blocks_equal_the_reference(device, seed, spare, kind, constant):
    descriptor, border = drawn(CellHog, seed), ("replicate", "constant")[seed // 2 % 2]
    image = picture(kind, *np.add(descriptor.window, spare))[..., 1]
    found = hogd.ops.hog_descriptor(image, descriptor, border, constant=constant, device=device)
    wanted = reference.cell_blocks(image, descriptor, border, constant)
    np.testing.assert_allclose(found, wanted, rtol=1e-5, atol=1e-4, strict=True)


@pytest.mark.parametrize("seed", SEEDS)
@settings(max_examples=10)
@given(spare=SPARE, kind=KINDS, padded=st.booleans())
@example(spare=(0, 0), kind="noise", padded=True)
def test_opencv_blocks_equal_the_reference(device, seed, spare, kind, padded):
    descriptor = drawn(OpenCvHog, seed)
    image = picture(kind, *np.add(descriptor.window, spare))
    image = image if seed // 2 % 2 else grey(image)
    padding = [
        -side & (5 + side - 1) if padded else 0 for side in descriptor.block_stride
    ]  # As cv2 rounds 5.
    hog = hogd.HOGDescriptor(*cv2_arguments(descriptor), device=device)
    found = hog.compute(image, descriptor.block_stride, (5 * padded,) * 2)
    np.testing.assert_allclose(found, reference.opencv_blocks(image, descriptor, padding).ravel(), 0, 1e-4)


@given(seed=st.integers(0, 999), spare=SPARE, kind=KINDS, colour=st.booleans())
def test_the_reference_blocks_equal_those_of_cv2(seed, spare, kind, colour):
    # cv2 keeps the first clip that a process uses.
    descriptor = OpenCvHog(**vars(drawn(OpenCvHog, seed)) | {"clip": 0.2})
    assume(min(*descriptor.block, descriptor.block_length) >= 4)  # cv2 crashes on smaller blocks.
    assume(descriptor.bins > 1)  # With one bin, a pixel's second vote overwrites its first in cv2.
    image = picture(kind, *np.add(descriptor.window, spare))
    image = image if colour else grey(image)
    wanted = cv2.HOGDescriptor(*cv2_arguments(descriptor)).compute(image, descriptor.block_stride)
    np.testing.assert_allclose(reference.opencv_blocks(image, descriptor).ravel(), wanted, 0, 2e-5)


def test_the_reference_scores_equal_those_of_cv2():
    image, hog, model = (
        picture("scene", 133, 161),
        cv2.HOGDescriptor(),
        cv2.HOGDescriptor.getDefaultPeopleDetector(),
    )
    hog.setSVMDetector(model)
    blocks = reference.opencv_blocks(image, OpenCvHog(), (16, 8))
    scores = reference.window_scores(blocks, OpenCvHog(), model[:-1], model[-1])
    np.testing.assert_allclose(scores.ravel(), hog.detect(image, -100, (8, 8), (16, 8))[1], 0, 2e-5)


@given(
    source=st.tuples(st.integers(1, 90), st.integers(1, 90)),
    target=st.tuples(st.integers(1, 120), st.integers(1, 120)),
)
def test_the_reference_resize_equals_that_of_cv2(source, target):
    image = picture("noise", *source)
    wanted = cv2.resize(image, target, interpolation=cv2.INTER_LINEAR_EXACT)
    np.testing.assert_array_equal(reference.resize_linear_exact(image, target), wanted)
