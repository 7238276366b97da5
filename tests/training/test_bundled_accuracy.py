"""Floors just under what the bundled models give, through the commands that users run.

They were trained on the street scenes, so the figures guard against loss and claim nothing of other footage.
Raise a floor when the figure rises. Never lower one.
"""

import json
from collections import Counter
from functools import cache
from math import inf

import av
import pytest

import hogd
from benchmarks.any_pose import detected, singles_kept_aside
from hogd.core.values import Size
from hogd.offline.evaluation.curve import Curve
from hogd.offline.labels.reading import read_labels
from tests.support.commands import run_hogd
from tests.support.line_counts import PETS_LINES, count_error, labelled_counts

pytestmark = pytest.mark.slow

MIN_HEIGHTS = {"PETS09-S2L1": 48, "TUD-Stadtmitte": 96, "ETH-Sunnyday": 64}
FRAMES = {"PETS09-S2L1": 260, "TUD-Stadtmitte": 179, "ETH-Sunnyday": 150}
FLOORS = {
    "PETS09-S2L1": {"ap50": 0.935, "ap75": 0.522, "mota": 0.910, "idf1": 0.951},
    "TUD-Stadtmitte": {"ap50": 0.848, "ap75": 0.750, "mota": 0.824, "idf1": 0.790},
    "ETH-Sunnyday": {"ap50": 0.985, "ap75": 0.903, "mota": 0.925, "idf1": 0.960},
}
"""AP is of the boxes that are published at the default threshold."""
FOLLOWED_FLOORS = {
    "PETS09-S2L1": {"ap50": 0.942, "ap75": 0.51, "mota": 0.90, "idf1": 0.91},
    "TUD-Stadtmitte": {"ap50": 0.85, "ap75": 0.745, "mota": 0.81, "idf1": 0.79},
    "ETH-Sunnyday": {"ap50": 0.976, "ap75": 0.87, "mota": 0.915, "idf1": 0.955},
}
"""Without `full_scan`, as streams run by default."""
V1_TUD_FLOORS = {"ap50": 0.845, "ap75": 0.745, "mota": 0.797, "idf1": 0.767}
PENN_FLOORS = {
    "people": {"ap50": 0.976, "ap75": 0.76, "precision": 0.947, "recall": 0.953},
    "people-v1": {"ap50": 0.972, "ap75": 0.755, "precision": 0.955, "recall": 0.945},
}
ANY_POSE_FLOOR = 0.795
LARGEST_COUNT_ERROR = 4 / 72
LARGEST_MISCOUNT = 2


def shortfalls(floors, *arguments):
    outcome = run_hogd("eval", *arguments, "--json")
    assert outcome.status == 0, outcome.errors
    figures = json.loads(outcome.output)
    return {name: f"{figures[name]} < {floor}" for name, floor in floors.items() if figures[name] < floor}


def copy_opening(scene, folder):
    """The first frames, not encoded again, and their labels. B-frames can move the cut a little later."""
    video = next(scene.glob("video.*"))
    with av.open(video) as whole, av.open(folder / video.name, "w") as opening:
        stream = opening.add_stream_from_template(whole.streams.video[0], opaque=True)
        packets = [packet for packet in whole.demux(video=0) if packet.size]
        times = [packet.pts for packet in packets]
        count = next(n for n in range(FRAMES[scene.name], 1000) if max(times[:n]) < min([*times[n:], inf]))
        for packet in packets[:count]:
            packet.stream = stream
            opening.mux(packet)
    rows = (scene / "gt.txt").read_text().splitlines()
    (folder / "gt.txt").write_text("\n".join(row for row in rows if int(row.split(",")[0]) <= count))
    return folder / video.name


@pytest.fixture(scope="module")
def analysed(labelled_data, tmp_path_factory):
    """Gives a folder with a scene's labels and what a daemon would publish for it."""

    @cache
    def analyse(scene, model, full_scan):
        folder = tmp_path_factory.mktemp(scene)
        stream = {
            "source": str(copy_opening(labelled_data / "video" / scene, folder)),
            "min_height": MIN_HEIGHTS[scene],
            "model": model,
            "full_scan": full_scan,
            "health": False,
            "lines": {name: {"from": start, "to": end} for name, (start, end) in PETS_LINES.items()},
        }
        (folder / "hogd.yaml").write_text(json.dumps({"streams": {scene: stream}}))
        outcome = run_hogd("detect", "--config", folder / "hogd.yaml", "-o", folder / "messages.jsonl")
        assert outcome.status == 0, outcome.errors
        return folder

    return analyse


@pytest.mark.parametrize("scene", FLOORS)
@pytest.mark.parametrize("full_scan", [True, False], ids=["full scan", "followed"])
def test_boxes_and_tracks_in_video(analysed, scene, full_scan):
    folder, floors = analysed(scene, "people", full_scan), FLOORS if full_scan else FOLLOWED_FLOORS
    assert not shortfalls(floors[scene], folder / "gt.txt", "--detections", folder / "messages.jsonl")


def test_the_first_release_is_as_good_as_it_was(analysed):
    folder = analysed("TUD-Stadtmitte", "people-v1", full_scan=True)
    assert not shortfalls(V1_TUD_FLOORS, folder / "gt.txt", "--detections", folder / "messages.jsonl")


def test_line_counts(analysed):
    folder = analysed("PETS09-S2L1", "people", False)
    messages = map(json.loads, (folder / "messages.jsonl").read_bytes().splitlines())
    counts = Counter((event["line"], event["direction"]) for event in messages if "line" in event)
    truth = labelled_counts(read_labels(folder / "gt.txt"), PETS_LINES, Size(768, 576))
    assert count_error(counts, truth) <= LARGEST_COUNT_ERROR
    assert max(abs(counts[key] - truth[key]) for key in truth) <= LARGEST_MISCOUNT


@pytest.mark.parametrize("model", PENN_FLOORS)
def test_the_whole_ranked_list_in_photographs(labelled_data, model):
    assert not shortfalls(PENN_FLOORS[model], labelled_data / "stills" / "penn", "--model", model)


def test_one_person_in_any_pose_in_photographs_kept_aside(labelled_data):
    single = singles_kept_aside(labelled_data)
    with hogd.Detector(min_score=0) as detector:
        assert Curve.of(detected(detector, single)).average_precision >= ANY_POSE_FLOOR
