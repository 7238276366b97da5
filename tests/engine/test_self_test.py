import numpy as np
import pytest

from hogd.core.errors import DeviceError
from hogd.engine import self_test
from hogd.opencl.device import Device, all_devices
from tests.reference import detection as reference


class FaultyDevice(Device):
    """A real device whose compiler gets one program with a line put in front."""

    def __init__(self, program, line):
        super().__init__(all_devices()[0].handle)
        self.fault = program, line

    def build(self, name, text, **defines):
        return super().build(name, self.fault[1] + text if name == self.fault[0] else text, **defines)


def test_the_known_values_are_the_references():
    sizes = [(208, 176), (166, 141)]
    boxes, scores = reference.detect(
        self_test.pattern(), self_test.pattern_model(), sizes, max_overlap=1, max_covered=1
    )
    count = len(self_test.KNOWN_SCORES)
    np.testing.assert_allclose(self_test.KNOWN_BOXES, boxes[:count], atol=0.01)
    np.testing.assert_allclose(self_test.KNOWN_SCORES, scores[:count], atol=1e-5)


def test_a_sound_device_passes(device):
    assert self_test.self_test(device) is None


def test_wrong_arithmetic_is_noticed():
    with pytest.raises(DeviceError, match="wrong results"):
        self_test.self_test(FaultyDevice("box_transform", "#undef exp\n#define exp(x) ((x) + 1.01f)\n"))


def test_auto_moves_on_from_a_device_whose_compiler_fails(monkeypatch, caplog):
    broken, sound = FaultyDevice("window_scores", "#error out of order\n"), all_devices()[0]
    monkeypatch.setattr(self_test, "matching_devices", lambda choice: [broken, sound])
    assert self_test.working_devices("auto") == [sound]
    assert "failed on window_scores.cl" in caplog.text

    monkeypatch.setattr(self_test, "matching_devices", lambda choice: [broken])
    with pytest.raises(DeviceError, match="compiler"):
        self_test.first_working_device("auto")
