import sys

import cv2
import numpy as np
import pytest

import hogd
from hogd.analytics.boxes import overlaps
from hogd.models.files import load_model, save_model
from tests.support.commands import run_hogd
from tests.support.daemon import Daemon, Listener, stream
from tests.support.signs import write_clutter, write_signs

pytestmark = pytest.mark.slow


def train(*arguments):
    outcome = run_hogd("train", *arguments)
    assert outcome.status == 0, outcome
    return outcome.output


def assert_finds_signs(boxes_per_picture, truth):
    fits = [overlaps(np.reshape(boxes, (-1, 4)), truth[[n]]) for n, boxes in enumerate(boxes_per_picture)]
    found = sum((fit > 0.5).any() for fit in fits)
    assert len(fits) == len(truth)
    assert found >= 0.9 * len(truth)
    assert sum(map(len, fits)) - found <= 0.1 * len(truth)


@pytest.mark.parametrize(("descriptor", "layout"), [("opencv", "coco"), ("cell", "yolo")])
def test_the_daemon_finds_what_was_trained(tmp_path, descriptor, layout):
    write_signs(tmp_path / "signs", layout)
    truth, model = write_signs(tmp_path / "new", "coco", 20, seed=7), tmp_path / "sign.npz"
    options = ("--label", "sign", "--descriptor", descriptor, "--steps", 100, "--batch-size", 32)
    report = train(tmp_path / "signs", *options, "--rounds", 1, "--validate", tmp_path / "new", "-o", model)
    assert float(report.splitlines()[-1].split()[-4]) > 90
    assert load_model(model).descriptor.kind == descriptor
    assert load_model(model).head

    streams = {"road": stream(tmp_path / "new", model=model, pace="fast", track=False)}
    with Daemon(tmp_path, streams, publish={"wait_for_subscribers": 1}) as daemon, Listener(daemon) as heard:
        heard.wait_for_end()
    detections = [message["detections"] for message in heard.frames["road"]]
    assert {each["label"] for frame in detections for each in frame} == {"sign"}
    assert_finds_signs([[each["box"] for each in frame] for frame in detections], truth)


def test_crops_and_backgrounds_train_a_linear_model(tmp_path):
    write_signs(tmp_path / "crops", "crops")
    write_clutter(tmp_path / "empty")
    truth, model = write_signs(tmp_path / "new", "coco", 20, seed=7), tmp_path / "sign.npz"
    inputs = ("--crops", tmp_path / "crops", "--crop-fill", 0.8, "--negatives", tmp_path / "empty")
    train(*inputs, "--steps", 0, "--rounds", 1, "-o", model)
    assert load_model(model).head is None
    images = (cv2.imread(str(tmp_path / "new" / f"{number}.png")) for number in range(len(truth)))
    with hogd.Detector(model) as detector:
        assert_finds_signs([found.boxes for found in detector.stream(images)], truth)


def test_the_seed_decides_the_model_and_training_can_go_on_from_it(tmp_path):
    write_signs(tmp_path / "signs", "mot", 10)
    quick = (tmp_path / "signs", "--label", "sign", "--steps", 3, "--batch-size", 16, "--device", "cpu")
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train(*quick, "--rounds", 0, "--seed", seed, "-o", tmp_path / f"{name}.npz")
    train(*quick, "--from", tmp_path / "a.npz", "-o", tmp_path / "d.npz")
    first, same, other, further = (load_model(tmp_path / f"{name}.npz") for name in "abcd")
    assert first.weights.tobytes() == same.weights.tobytes() != other.weights.tobytes()
    assert np.array_equal(further.weights, first.weights)
    before, again, after = (model.head.layers[0].weights for model in (first, same, further))
    np.testing.assert_allclose(before, again, atol=1e-3)
    assert 0 < np.abs(after - before).max() < 0.01


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "nothing to learn from"),
        ("signs", "'corner', 'sign'; choose one with --label"),
        ("signs --label dog", "no 'dog'"),
        ("absent.json", "absent.json"),
        ("--crops signs", "needs --negatives"),
        ("signs --label sign --negatives absent.mp4", "absent.mp4"),
        ("signs --label sign --crops absent", "absent"),
        ("signs --label sign --min-height 2", "min-height is 2"),
        ("signs --from people --window 32x32", "leave out"),
        ("signs --window 30x32", "multiples of 8"),
        ("--from opencv-people --negatives signs", "only a model that hogd train made"),
        ("signs --label sign -o absent/model.npz", "missing or read-only"),
        ("signs --label sign -o link.npz", "absent is missing or read-only"),
        ("signs --label sign -o signs/labels.json", "not a model file"),
    ],
)
def test_a_faulty_recipe_is_refused_and_the_output_is_kept(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_signs(tmp_path / "signs", "coco", 2)
    (tmp_path / "model.npz").write_text("earlier")
    (tmp_path / "link.npz").symlink_to("absent/model.npz")
    status, _, errors = run_hogd("train", "--steps", 1, "-o", "model.npz", *arguments.split())
    assert status == 2
    assert message in errors
    assert (tmp_path / "model.npz").read_text() == "earlier"


def test_a_model_under_another_suffix_may_be_replaced(tmp_path):
    write_signs(tmp_path / "signs", "yolo", 2)
    save_model(load_model("opencv-people"), tmp_path / "sign.model")
    train(tmp_path / "signs", "--label", "sign", "--steps", 0, "--rounds", 0, "-o", tmp_path / "sign.model")
    assert load_model(tmp_path / "sign.model").label == "sign"


@pytest.mark.parametrize("library", ["torch", "scipy"])
def test_without_a_library_the_message_names_the_extra(tmp_path, monkeypatch, library):
    monkeypatch.setitem(sys.modules, library, None)
    status, _, errors = run_hogd("train", "labels.json", "-o", tmp_path / "model.npz")
    assert status == 1
    assert "hogd[train]" in errors
