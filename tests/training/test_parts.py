"""What training computes must be what the detector computes."""

from pathlib import Path

import numpy as np
import pytest
import torch

from hogd.core.values import Size
from hogd.engine.hog.candidates import CandidateFinder
from hogd.engine.settings import DetectorSettings
from hogd.models.descriptors import CellHog, OpenCvHog
from hogd.models.files import load_model
from hogd.models.head import Head
from hogd.models.hog import HogModel
from hogd.offline.evaluation.curve import Curve
from hogd.offline.labels.reading import read_labels
from hogd.opencl.device import resolve_device
from hogd.training import dataset
from hogd.training.features import cut_tile, describe
from hogd.training.geometry import blank_model, crop_size, from_corners, objects_in, windows_round
from hogd.training.image_bank import ImageBank, Views
from hogd.training.network import Network
from hogd.training.random_draws import RandomDraws
from hogd.training.validation import calibrated, with_threshold
from hogd.training.viewpoints import Viewpoints
from tests.reference.refine import crop_window, run_head
from tests.support.footage import grey, plaza
from tests.support.signs import write_clutter, write_signs

CPU = torch.device("cpu")


@pytest.mark.parametrize("kind", [OpenCvHog, CellHog])
def test_features_give_the_scores_of_the_scan(kind):
    descriptor, device = kind(window=Size(40, 48)), resolve_device("auto")
    weights = np.random.default_rng(0).normal(size=descriptor.length).astype(np.float32)
    model, image = (
        HogModel(descriptor, weights, window_threshold=-99, padding=8),
        grey(plaza()[0])[:200, :240],
    )
    corners, scores = CandidateFinder(DetectorSettings((model,), max_height=48), device, 300, 1.0).find(image)
    tiles = [cut_tile(image, window, descriptor) for window in from_corners(corners)]
    assert len(tiles) == 300
    np.testing.assert_allclose(describe(tiles, descriptor, device) @ weights, scores, atol=1e-3)


def test_exported_layers_give_the_networks_outputs():
    torch.manual_seed(0)
    crop, crops = Size(20, 36), torch.rand(8, 36, 20) * 255
    network = Network.untrained(crop, load_model("opencv-people"))
    network(crops)  # Moves the batch statistics off their start.
    head = Head(crop, network.eval().layers())
    expected = [run_head(head, each.numpy()) for each in crops]
    np.testing.assert_allclose(network(crops).detach(), expected, atol=1e-4)
    np.testing.assert_allclose(Network.of(head)(crops).detach(), expected, atol=1e-4)


@pytest.mark.parametrize("window", [(300, 150, 332, 214), (-20, 100, 44, 228), (400, 200, 656, 712)])
def test_the_image_bank_cuts_nearly_the_crops_of_the_kernel(window):
    image, crop, corners = grey(plaza()[0]), Size(32, 64), torch.tensor([window], dtype=torch.float32)
    views = Views(torch.tensor([1]), (corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2])
    cut = ImageBank([image[:9, :7], image], crop, CPU).cut(views)[0].numpy()
    assert np.abs(cut - crop_window(image, window, crop)).mean() < 2.5


def test_boxes_follow_the_pixels_of_a_distorted_view():
    image, crop = np.zeros((192, 192), np.uint8), Size(64, 64)
    image[72:112, 88:112] = 255
    views = Views(torch.zeros(200, dtype=torch.long), torch.full((200, 2), 96.0), torch.full((200, 2), 64.0))
    viewpoints = Viewpoints(200, crop, RandomDraws(0, CPU))
    lit = ImageBank([image], crop, CPU).cut(views, viewpoints.grid()) > 127
    x, y, _, height = (viewpoints.moved(torch.tensor([4, -4, 24, 40]).expand(200, 1, 4) / 64)[:, 0] * 64).T
    rows, columns, positions = lit.any(2), lit.any(1), torch.arange(64) - 31.5
    assert (y + 4).abs().max() > 1.5
    assert ((rows * positions).sum(1) / rows.sum(1) - y).abs().mean() < 0.5
    assert ((columns * positions).sum(1) / columns.sum(1) - x).abs().mean() < 0.6
    assert (rows.sum(1) - height).abs().mean() < 2


@pytest.mark.parametrize("size", [(30, 90), (400, 100), (6, 6), (900, 20), (3, 500)])
@pytest.mark.parametrize("window", [None, Size(16, 256)])
def test_any_shape_of_object_gets_a_window_that_holds_it(size, window):
    boxes = np.array([[10, 20, *size]], float)
    model = blank_model(boxes, "thing", "cell", window)
    np.testing.assert_allclose(objects_in(windows_round(boxes, model), model), boxes)
    assert max(model.object_box[2:]) < 1
    crop = crop_size(model.descriptor.window)
    assert Head(crop, Network.untrained(crop, model).layers()).crop == crop


def test_calibration_recovers_the_true_chances():
    random = np.random.default_rng(0)
    raw = random.normal(0, 2, 200000)
    hits = random.random(len(raw)) < 1 / (1 + np.exp(-(2 * raw - 1)))
    model = HogModel(OpenCvHog(), np.zeros(3780, np.float32), calibration=(0.5, 1.0))
    curve = Curve(1 / (1 + np.exp(-(0.5 * raw + 1))), hits, hits.sum(), 1)
    np.testing.assert_allclose(calibrated(model, [curve]).calibration, (2, -1), atol=0.15)


@pytest.mark.parametrize(("false", "threshold"), [([0.95, 0.8, 0.712, 0.6], 0.72), ([0.9, 0.8, 0.2], 0.5)])
def test_the_threshold_leaves_one_false_box_in_forty_pictures(false, threshold):
    backgrounds = Curve(np.array(false), np.zeros(len(false), bool), 0, 80)
    assert with_threshold(load_model("opencv-people"), [backgrounds]).min_score == threshold


def test_a_video_holds_out_its_end_and_stills_hold_out_runs():
    for in_sequence, held in ((True, [*range(180, 200)]), (False, [*range(90, 100), *range(190, 200)])):
        train, test = dataset.Source(Path(), "labelled", tuple(range(200)), in_sequence).split(0.1)
        assert list(test.pictures) == held
        assert sorted(train.pictures + test.pictures) == [*range(200)]


def test_neither_the_unlabelled_end_of_a_video_nor_boxes_outside_it_are_learned(tmp_path):
    write_signs(tmp_path, "mot", 5)
    (tmp_path / "gt.txt").write_text("1,1,-9,10,30,30\n3,1,10,10,30,30\n3,2,500,10,30,30\n")
    source = dataset.read_labelled(read_labels(tmp_path))
    assert [len(picture.labels.boxes) for picture in source.pictures] == [1, 0, 1]


def test_a_source_over_the_limit_is_thinned_evenly(tmp_path, monkeypatch, caplog):
    write_clutter(tmp_path / "empty")
    everything = dataset.read_backgrounds(tmp_path / "empty").pictures
    monkeypatch.setattr(dataset, "MAX_PIXELS", 6 * everything[0].image.size)
    thinned = dataset.read_backgrounds(tmp_path / "empty").pictures
    assert np.array_equal([each.image for each in thinned], [each.image for each in everything[::4]])
    assert "one picture in 4" in caplog.text
