"""A camera moves between two decoders. With no GPU at hand, both are the CPU's."""

import random
from types import SimpleNamespace

import av
import numpy as np
import pytest

from hogd.capture import decoder_choice
from hogd.capture.decoder_choice import DecoderChoice
from hogd.capture.decoding import Decoder
from tests.support.footage import small, write_video


class Restless(DecoderChoice):
    moves = 0

    def should_move(self):
        self.moves += 1
        return True


def decoded(path, choice=None):
    with av.open(str(path)) as container:
        decoder = Decoder(container.streams.video[0])
        decoder.choice = choice
        outputs = [(out.picture.pts, out.picture.to_ndarray()) for out in decoder.pictures(container.demux())]
    assert not decoder.damaged
    return outputs


@pytest.mark.parametrize(("name", "b_frames"), [("a.ts", "0"), ("a.mp4", "2")])
def test_moving_at_every_key_frame_changes_no_picture(tmp_path, name, b_frames):
    path = write_video(tmp_path / name, small(20), options={"g": "5", "bf": b_frames, "crf": "20"})
    choice = Restless("door", 0.1)
    np.testing.assert_equal(decoded(path, choice), decoded(path))
    assert choice.moves >= 4


@pytest.mark.parametrize(
    ("capacities", "fewest", "most"),
    [
        ([3000] * 30, 128, 128),
        ([1700] * 30, 70, 108),
        ([900] * 30, 35, 57),
        ([100] * 10 + [3000] * 60, 112, 128),
    ],
)
def test_enough_cameras_leave_an_overloaded_gpu_and_no_more(monkeypatch, capacities, fewest, most):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(decoder_choice, "time", clock)
    monkeypatch.setattr(decoder_choice, "random", random.Random(0))
    on_gpu = {DecoderChoice("door", 1 / 15): True for _ in range(128)}
    for capacity in capacities:  # Groups of two seconds.
        for camera, uses_gpu in on_gpu.items():
            spare = capacity - 15 * sum(on_gpu.values())
            for _ in range(30):
                with camera.decoding():
                    clock.now += 3 / max(spare, 40) if uses_gpu else 0.01  # A queue's wait.
            on_gpu[camera] ^= camera.should_move()
    assert fewest <= sum(on_gpu.values()) <= most
