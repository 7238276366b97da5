import pytest

from hogd.core.errors import InputError
from hogd.core.values import Size
from hogd.engine.hog.scales import scales_for
from hogd.engine.settings import DetectorSettings
from hogd.models.files import load_model

PEOPLE = load_model("opencv-people")


def heights(frame=(1280, 720), **settings):
    scales = scales_for(DetectorSettings((PEOPLE,), **settings), Size(*frame))[PEOPLE]
    return [scale.factor * PEOPLE.object_height for scale in scales]


@pytest.mark.parametrize(("pyramid", "step"), [("linear", 1.1), ("orb", 2**0.25), ("half", 2)])
@pytest.mark.parametrize(("lowest", "highest"), [(48, 200), (100, 100), (150, 400)])
def test_levels_just_cover_the_heights_asked_for(pyramid, step, lowest, highest):
    found = heights(pyramid=pyramid, min_height=lowest, max_height=highest)
    assert lowest / step < found[0] <= lowest + 1e-6
    assert highest - 1e-6 <= found[-1] < highest * step
    assert found == pytest.approx([found[0] * step**level for level in range(len(found))])


def test_levels_reach_someone_as_tall_as_the_frame():
    assert heights()[0] == PEOPLE.object_height
    assert heights()[-1] >= 720


def test_a_small_max_height_alone_enlarges_the_frame():
    assert heights(max_height=60) == pytest.approx([60])


@pytest.mark.parametrize("frame", [(1, 1), (63, 500), (500, 127)])
def test_a_frame_smaller_than_the_window_has_no_levels(frame):
    assert heights(frame) == []


@pytest.mark.parametrize(
    "settings",
    [
        {"min_height": 2},
        {"min_height": 90, "max_height": 80},
        {"min_score": 1.5},
        {"min_score": float("nan")},
        {"scale_step": 1},
        {"pyramid": "cone"},
    ],
)
def test_bad_settings_name_the_value_and_the_rule(settings):
    name, value = list(settings.items())[-1]
    with pytest.raises(InputError, match=f"{name} is '?{value}'?; it must be"):
        heights(**settings)
