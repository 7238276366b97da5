import numpy as np
import pytest

import hogd
from hogd.engine.engine import Engine, Job
from hogd.engine.pinned_images import PinnedImages, is_pinned
from hogd.engine.settings import DetectorSettings
from hogd.models.files import load_model
from tests.support.detections import exactly
from tests.support.footage import grey, plaza

OPTIONS = {"min_height": 70, "scale_step": 1.2}
COLOUR = [plaza()[0][110:351, 440 - 7 * shift : 701 - 7 * shift] for shift in range(7)]


def filled(pinned, image):
    pinned[...] = image
    return pinned


@pytest.mark.parametrize("colour", [False, True])
def test_new_images_give_the_boxes_of_ordinary_ones(device, colour):
    images = COLOUR if colour else list(map(grey, COLOUR))
    with hogd.Detector("opencv-people", device, **OPTIONS) as detector:
        expected = list(map(exactly, detector.stream(images)))
        pinned = (filled(detector.new_image(241, 261, colour=colour), image) for image in images)
        assert list(map(exactly, detector.stream(pinned))) == expected
        with pytest.raises(hogd.InputError, match="width is 0"):
            detector.new_image(5, 0)
    assert expected[0] != expected[1]


def test_a_batch_may_mix_pinned_and_ordinary_images(device):
    settings = DetectorSettings((load_model("opencv-people"),), **OPTIONS)
    engine, pool, images = Engine(device, slots=1, batch=4), PinnedImages(device), list(map(grey, COLOUR))

    def found(images):
        engine.submit(settings, [*map(Job, images)])
        return list(map(exactly, engine.collect()))

    expected = found(images[:4])
    for pinned in ([1, 3], [0], []):
        found(images[3:])
        mixed = [filled(pool.new(i.shape), i) if n in pinned else i for n, i in enumerate(images[:4])]
        assert found(mixed) == expected


def test_memory_is_used_again_only_once_every_view_is_gone(device):
    pool = PinnedImages(device)
    rows = pool.new((8, 8))[:4]
    address, other = rows.ctypes.data, pool.new((8, 8))
    assert not np.shares_memory(rows, other)
    assert [is_pinned(image) for image in (rows, rows[:, :4], rows.copy())] == [True, False, False]
    del rows
    assert pool.new((8, 8)).ctypes.data == address
