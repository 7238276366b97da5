"""The commands take a network as they take any model."""

import json

import cv2
import pytest

from tests.support.commands import run_hogd
from tests.support.networks import network, scene

EXPLAINED = ("--onnx", "names=cup\r\nplate\r\n", "--onnx", "provider=cpu")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network(tmp_path / "net.onnx", "yolox", {})
    cv2.imwrite("1.png", scene((200, 120), (30, 20, 60, 40), (130, 50, 40, 60)))
    return tmp_path


def test_detect(folder):
    refused = run_hogd("detect", "1.png", "--model", "net.onnx")
    assert refused.status == 2 and "--onnx names=" in refused.errors and refused.errors.count("\n") == 1

    options = ("--model", "net.onnx", *EXPLAINED)
    outcome = run_hogd("detect", "1.png", *options)
    assert "2 detections (1 'cup', 1 'plate')" in outcome.errors
    (message,) = map(json.loads, outcome.output.splitlines())
    assert [found["label"] for found in message["detections"]] == ["cup", "plate"]
    (entry,) = json.loads(
        run_hogd("detect", "1.png", *options, "--labels", "plate", "--format", "coco").output
    )
    assert entry["bbox"] == pytest.approx([130, 50, 40, 60], abs=2)
    assert "did you mean 'plate'" in run_hogd("detect", "1.png", *options, "--labels", "cup,plat").errors


def test_eval(folder):
    labels = {
        "images": [{"id": 1, "file_name": "1.png", "width": 200, "height": 120}],
        "categories": [{"id": 1, "name": "plate"}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [130, 50, 40, 60]}],
    }
    (folder / "labels.json").write_text(json.dumps(labels))
    outcome = run_hogd("eval", "labels.json", "--model", "net.onnx", *EXPLAINED, "--json")
    assert json.loads(outcome.output)["ap75"] == 1
    assert not outcome.errors


def test_check(folder):
    config = "streams:\n  shelf:\n    source: 1.png\n    model: [people, net.onnx]\n"
    config += "    onnx:\n      names: [cup, plate]\n"
    (folder / "hogd.yaml").write_text(config)
    output = run_hogd("check", "hogd.yaml").output
    assert "cup, plate (" in output and "as yolox on 128x96 BGR (0 to 255), provider CPU" in output
    (folder / "hogd.yaml").write_text(config + "      layout: yolo\n")
    assert "hogd.yaml:7" in run_hogd("check", "hogd.yaml").errors
