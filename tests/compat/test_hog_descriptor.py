from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hogd
from hogd.engine.hog import opencv_windows
from hogd.ops.arrays.kept_operators import KEPT
from tests.support.footage import grey, plaza
from tests.support.opencv_hog import TOLERANCE, compare_multi_scale, same_hits, twins

DIGITS = (20, 20), (10, 10), (5, 5), (10, 10), 9, 1, -1, 0, 0.2, True, 64, True
DAIMLER = (48, 96), (16, 16), (8, 8), (8, 8), 9
ODD = (21, 14), (12, 8), (3, 6), (4, 4), 5, 1, 2.5

STRIDES = st.sampled_from([None, (0, 0), (8, 8), (4, 4), (16, 24), (6, 12), (5, 8)])
PADDINGS = st.sampled_from([None, (0, 0), (8, 8), (3, 21), (32, 16), (-8, 4)])


def walkers(colour, width=230, height=210):
    """A strided view with people in it."""
    picture = cv2.resize(plaza()[0], None, fx=1.5, fy=1.5)
    return (picture if colour else grey(picture))[280 : 280 + height, 300 : 300 + width]


def assert_alike(ours, theirs, tolerance):
    assert type(ours) is type(theirs)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance, strict=True)


@pytest.mark.parametrize("arguments", [(), DAIMLER, DIGITS, ODD])
def test_has_the_attributes_of_cv2(arguments):
    ours, theirs = hogd.HOGDescriptor(*arguments), cv2.HOGDescriptor(*arguments)
    for name in (name for name in dir(theirs) if not name.startswith("_")):
        own, other = getattr(ours, name), getattr(theirs, name)
        if name.startswith(("get", "check")):
            assert_alike(own(), other(), 0)
        elif not callable(other):
            assert (type(own), own) == (type(other), other), name


def test_takes_the_argument_names_of_cv2():
    sizes = {"_winSize": (64, 128), "_blockSize": (16, 16), "_blockStride": (8, 8), "_cellSize": (8, 8)}
    results = []
    for kind in hogd.HOGDescriptor, cv2.HOGDescriptor:
        hog = kind(**sizes, _nbins=9, _gammaCorrection=True, _nlevels=3)
        hog.setSVMDetector(svmdetector=kind.getDefaultPeopleDetector()[None].astype(np.float64))
        options = {"img": walkers(False), "hitThreshold": -1, "winStride": [8, 8], "padding": (8, 8)}
        results.append(
            hog.detectMultiScale(**options, scale=1.1, groupThreshold=1.9, useMeanshiftGrouping=False)
        )
    assert [(part.shape, part.dtype) for part in results[0]] == [
        (part.shape, part.dtype) for part in results[1]
    ]
    assert same_hits(*results)


@settings(max_examples=12)
@given(
    colour=st.booleans(),
    width=st.integers(64, 150),
    height=st.integers(128, 170),
    stride=STRIDES,
    padding=PADDINGS,
)
def test_compute_and_detect_equal_cv2(device, colour, width, height, stride, padding):
    image, (ours, theirs) = walkers(colour, width, height), twins(device=device)
    assert_alike(ours.compute(image, stride, padding), theirs.compute(image, stride, padding), 1e-4)
    found, wanted = (hog.detect(image, -100, stride, padding) for hog in (ours, theirs))
    assert_alike(found[0], wanted[0], 0)
    assert_alike(found[1], wanted[1], TOLERANCE)


@pytest.mark.parametrize("arguments", [DIGITS, ODD])
def test_other_geometries_equal_cv2(arguments):
    size = cv2.HOGDescriptor(*arguments).getDescriptorSize()
    ours, theirs = twins(*arguments, detector=np.random.default_rng(0).normal(0, 0.3, size))
    image = walkers(True, 71, 53)
    for grid in {}, {"winStride": (15, 6), "padding": (4, 7)}:
        assert_alike(ours.compute(image, **grid), theirs.compute(image, **grid), 1e-4)
        assert compare_multi_scale(
            ours, theirs, image, -50, scale=1.3, groupThreshold=0, winStride=grid.get("winStride")
        )


@pytest.mark.parametrize("colour", [False, True])
def test_locations_equal_cv2(device, colour):
    image, (ours, theirs) = walkers(colour, 701, 450), twins(device=device)
    scattered = np.random.default_rng(0).integers(-20, (660, 340), (40, 2)).tolist()
    locations = [*scattered, (-8, -8), (-9, 0), (645, 330), (646, 330), (0, 0), (8, 16), (0, 0)]
    options = {"winStride": (8, 8), "padding": (3, 3)}
    assert_alike(*(hog.compute(image, **options, locations=locations) for hog in (ours, theirs)), 1e-4)
    found, wanted = (hog.detect(image, -3, **options, searchLocations=locations) for hog in (ours, theirs))
    assert 0 < len(wanted[0]) < 40
    assert_alike(found[0], wanted[0], 0)
    assert_alike(found[1], wanted[1], TOLERANCE)
    assert not ours.compute(image, locations=[(900, 0)]).any()
    assert ours.detect(image, -100, searchLocations=[(900, 0)]) == ((), ())


@settings(max_examples=10)
@given(
    colour=st.booleans(),
    stride=STRIDES,
    padding=PADDINGS,
    scale=st.sampled_from([1.05, 1.2, 1]),
    members=st.integers(0, 2),
)
def test_multi_scale_equals_cv2(device, colour, stride, padding, scale, members):
    options = {"winStride": stride, "padding": padding, "scale": scale, "groupThreshold": members}
    assert compare_multi_scale(*twins(device=device), walkers(colour), -2, **options) or members


def test_the_daimler_detector_equals_cv2():
    pair = twins(*DAIMLER, detector=hogd.HOGDescriptor.getDaimlerPeopleDetector())
    assert compare_multi_scale(*pair, walkers(False))


@pytest.mark.parametrize("members", [0, 2])
def test_every_hit_counts_however_many(device, members):
    options = {"winStride": (4, 4), "scale": 1.3, "groupThreshold": members}
    assert compare_multi_scale(*twins(device=device), walkers(False, 400, 380), -100, **options) > (
        0 if members else 8000
    )


@pytest.mark.parametrize("shape", [(1, 1), (127, 300), (300, 63, 3)])
def test_an_image_smaller_than_the_window_gives_no_boxes(shape):
    ours, image = twins()[0], np.zeros(shape, np.uint8)
    assert ours.detectMultiScale(image, -100) == ours.detect(image, -100) == ((), ())
    with pytest.raises(ValueError, match="must hold the window, 64x128"):
        ours.compute(image)


def test_nothing_found_and_no_detector_give_empty_tuples_as_in_cv2():
    for hog in *twins(), hogd.HOGDescriptor():
        assert hog.detect(walkers(False), 50) == hog.detectMultiScale(walkers(False), 50) == ((), ())


def test_takes_a_umat_a_single_channel_and_the_old_name_of_the_group_threshold():
    ours, image = twins()[0], walkers(False).copy()
    wanted = ours.detectMultiScale(image, -1, groupThreshold=0)
    assert len(wanted[0]) > 5
    assert same_hits(ours.detectMultiScale(cv2.UMat(image), -1, finalThreshold=0), wanted)
    assert same_hits(ours.detectMultiScale(image[..., None], -1, groupThreshold=0), wanted)


def test_code_runs_with_the_module_name_changed_and_none_for_defaults():
    results = []
    for module in hogd, cv2:
        hog = module.HOGDescriptor()
        hog.setSVMDetector(cv2.UMat(module.HOGDescriptor_getDefaultPeopleDetector()))
        results.append(hog.detectMultiScale(walkers(False), None, (4, 4), None, None, None))
        hog.setSVMDetector(None)
        assert hog.svmDetector == ()
        assert len(module.HOGDescriptor_getDaimlerPeopleDetector()) == 1981
    assert len(results[0][0]) and same_hits(*results)


def test_a_new_detector_takes_effect_and_is_a_copy():
    ours, weights = twins()[0], np.zeros(3781, np.float32)
    for bias in 1, 2:
        weights[-1] = bias
        ours.setSVMDetector(weights)
        weights[-1] = 9
        assert set(ours.detect(walkers(False))[1]) == {bias}


def test_pipelines_are_kept_but_not_without_bound(monkeypatch):
    made, slot = [], opencv_windows.Slot
    monkeypatch.setattr(opencv_windows, "Slot", lambda *arguments: made.append(1) or slot(*arguments))
    images = [np.zeros((131, 65 + extra), np.uint8) for extra in range(KEPT + 1)]
    for image in images[0], images[1], images[0], images[1]:
        twins()[0].detect(image)
    assert len(made) == 2
    for image in *images[2:], images[0]:
        twins()[0].detect(image)
    assert len(made) == KEPT + 2
    monkeypatch.setattr("hogd.ops.arrays.kept_operators.KEPT_BYTES", 1000)
    for image in images[1], images[1], images[0]:
        twins()[0].detect(image)
    assert len(made) == KEPT + 4


def test_threads_share_an_instance():
    ours = twins()[0]
    images = [np.roll(walkers(False, 150 + 10 * (shift % 2)), shift, axis=1) for shift in range(12)]

    def work(image):
        return ours.compute(image).tobytes(), ours.detect(image, -100)[1].tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, images)) == list(map(work, images))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda hog, image: hog.detectMultiScale(image, useMeanshiftGrouping=True), "mean-shift"),
        (lambda hog, image: hog.computeGradient(image, None, None), "computeGradient is not supported"),
        (lambda hog, image: hog.detect(None), "cv2.imread"),
        (lambda hog, image: hog.detect(image / 255), "float64.*must be uint8"),
        (lambda hog, image: hog.detect(np.dstack([image] * 4)), "grey or BGR"),
        (lambda hog, image: hog.detect(np.zeros((8193, 1), np.uint8)), "limit is 8192"),
        (lambda hog, image: hog.detect(image, winStride=(8, 0)), r"winStride is \(8, 0\)"),
        (
            lambda hog, image: hog.detectMultiScale(np.zeros((4000, 4000), np.uint8), winStride=(1, 1)),
            r"the limit .* MiB; make winStride a multiple",
        ),
        (lambda hog, image: hog.detect(image, padding=8), r"padding is \(8\)"),
        (lambda hog, image: hog.detect(image, (8, 8)), r"hitThreshold is \(8, 8\)"),
        (lambda hog, image: hog.compute(image, locations=[(1, 2, 3)]), "locations .* pairs"),
        (lambda hog, image: hog.setSVMDetector(hog.getDaimlerPeopleDetector()), "1981 values.*3780"),
        (lambda hog, image: hog.setSVMDetector(cv2.ml.SVM_create()), "getSupportVectors"),
        (lambda hog, image: hog.setSVMDetector(np.full(3780, np.nan)), "NaN"),
        (lambda hog, image: hogd.HOGDescriptor((64, 128)), "give all of"),
        (lambda hog, image: hogd.HOGDescriptor((60, 128), *DAIMLER[1:]), "window is 60x128"),
    ],
)
def test_refuses_with_the_value_and_the_rule(call, message):
    with pytest.raises(ValueError, match=message):
        call(twins()[0], walkers(False))
