from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from safetensors.torch import save_file

import hogd
from hogd.analytics.boxes import overlaps
from hogd.models.files import load_model
from hogd.models.near import NearStage
from hogd.training.near import architecture, trainer
from hogd.training.near.network import NearNetwork
from tests.reference.near import run_network
from tests.support.commands import run_hogd
from tests.support.signs import write_signs

NO_SCAN = ("--label", "sign", "--steps", 0, "--rounds", 0)


@pytest.fixture(autouse=True)
def small_network(monkeypatch):
    """Has a layer of every form, and learns in seconds."""
    monkeypatch.setattr(trainer, "_SIDE", 64)
    monkeypatch.setattr(trainer, "_PEAK_RATE", 1e-2)
    monkeypatch.setattr(architecture, "HIDDEN", 32)
    monkeypatch.setattr(architecture, "_STEM", (((16, 3, 2),), ((24, 3, 2),)))
    monkeypatch.setattr(architecture, "_FINE", ((24, 3, 2, 3),))
    monkeypatch.setattr(architecture, "_COARSE", ((24, 0, 1, 3),))
    monkeypatch.setattr(architecture, "_NECK", ((24, 0, 2, 3),))


def trained(folder, name, *options):
    outcome = run_hogd("train", folder / "signs", *NO_SCAN, *options, "-o", folder / name)
    assert outcome.status == 0, outcome
    return load_model(folder / name)


def blank_sign(random):
    """A bright board of any proportions, which no one window would fit. Gives its box too."""
    image, (width, height) = random.integers(40, 80, (64, 64), np.uint8), random.integers(18, 44, 2)
    x, y = random.integers(0, (64 - width, 64 - height))
    image[y : y + height, x : x + width] += 150
    return image, np.array([x, y, width, height], float)


def test_a_near_stage_learns_a_new_class(tmp_path):
    random, folder = np.random.default_rng(0), tmp_path / "signs"
    folder.mkdir()
    for number in range(30):
        image, (x, y, width, height) = blank_sign(random)
        cv2.imwrite(str(folder / f"{number}.png"), image)
        fractions = np.array([x + width / 2, y + height / 2, width, height]) / 64
        (folder / f"{number}.txt").write_text(f"0 {' '.join(map(str, fractions))}")
    model = trained(tmp_path, "sign.npz", "--near-steps", 100, "--body", "none")
    images, boxes = zip(*(blank_sign(random) for _ in range(20)), strict=True)
    with hogd.Detector(replace(model, window_threshold=1e9), min_height=16, min_score=0) as detector:
        found = list(detector.stream(images))
    assert {label for each in found for label in each.labels} == {"sign"}
    fits = [overlaps(each.boxes[:1], box[None]).max() for each, box in zip(found, boxes, strict=True)]
    assert np.median(fits) > 0.55


def test_the_saved_layers_give_what_the_network_learned():
    torch.manual_seed(0)
    network, levels = NearNetwork.untrained(None), 255 * torch.rand(4, 64, 96)
    for _ in range(30):  # The normalisation, which is folded into the weights, learns its statistics.
        network(levels)
    wanted = network.eval()(levels)[0].detach().permute(1, 2, 0)
    np.testing.assert_allclose(run_network(NearStage(network.layers()), levels[0].numpy()), wanted, atol=5e-3)


def write_body(path):
    """Random weights under timm's names. Gives those of the last convolution, and its number."""
    layout, body = architecture.Architecture(), {}
    for layer, (convolution, norm) in zip(layout.layers, layout.names, strict=False):
        outputs, inputs, *kernel = layer.weights.shape
        body[f"{convolution}.weight"] = weights = torch.randn(outputs, inputs if body else 3, *kernel)
        for part in ("weight", "bias", "running_mean", "running_var"):
            body[f"{norm}.{part}"] = torch.ones(outputs)
    save_file(body, path)
    return weights, len(layout.names) - 1


def test_training_starts_from_a_body_learns_from_a_teacher_and_can_go_on(tmp_path, monkeypatch):
    from transformers import Dinov2Config, Dinov2Model  # Slow to import.

    monkeypatch.setattr(trainer, "_PEAK_RATE", 1e-3)
    write_signs(tmp_path / "signs", "coco", 4)
    weights, number = write_body(tmp_path / "model.safetensors")
    Dinov2Model(Dinov2Config(hidden_size=12, num_hidden_layers=1)).save_pretrained(tmp_path / "teacher")
    quick = ("--near-steps", 2, "--holdout", 0)
    plain = trained(tmp_path, "a.npz", *quick, "--body", tmp_path)
    taught = trained(tmp_path, "b.npz", *quick, "--body", tmp_path, "--distil", tmp_path / "teacher")
    further = trained(tmp_path, "c.npz", *quick, "--from", tmp_path / "a.npz")
    first, second, third = (model.near.layers[number].weights for model in (plain, taught, further))
    assert np.corrcoef(first.ravel(), weights.ravel())[0, 1] > 0.9
    assert not np.array_equal(first, second)
    assert 0 < np.abs(third - first).max() < 0.01


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--distil signs", "give --near-steps too"),
        ("--near-steps 1 --body signs/labels.json", "cannot load --body signs/labels.json"),
        ("--near-steps 1 --body other.safetensors", "does not hold the weights"),
        ("--near-steps 1 --body none --distil signs", "cannot load --distil signs"),
        ("--near-steps 1 --body none --from people", "leave out --body"),
    ],
)
def test_a_faulty_recipe_is_refused(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    write_signs(tmp_path / "signs", "coco", 2)
    save_file({"other": torch.ones(1)}, "other.safetensors")
    status, _, errors = run_hogd("train", "signs", *NO_SCAN, "-o", "model.npz", *arguments.split())
    assert status == 2
    assert message in errors
