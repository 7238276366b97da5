"""Floors just under what the bundled model gave at its release, through the commands that users run.

The model was trained on these scenes, so the figures guard against loss and claim nothing of other footage.
Raise a floor when the figure rises. Never lower one.
"""

import json
from collections import Counter
from functools import cache
from math import inf

import av
import pytest

from hogd.core.values import Size
from hogd.offline.labels.reading import read_labels
from tests.support.commands import run_hogd
from tests.support.line_counts import PETS_LINES, count_error, labelled_counts

MIN_HEIGHTS = {"PETS09-S2L1": 48, "TUD-Stadtmitte": 96, "ETH-Sunnyday": 64}
FRAMES = {"PETS09-S2L1": 260, "TUD-Stadtmitte": 179, "ETH-Sunnyday": 150}
FLOORS = {
    "PETS09-S2L1": {"ap50": 0.934, "ap75": 0.515, "mota": 0.905, "idf1": 0.948},
    "TUD-Stadtmitte": {"ap50": 0.845, "ap75": 0.745, "mota": 0.797, "idf1": 0.767},
    "ETH-Sunnyday": {"ap50": 0.985, "ap75": 0.893, "mota": 0.908, "idf1": 0.950},
}
"""AP is of the boxes that are published at the default threshold."""
PENN_FLOORS = {"ap50": 0.972, "ap75": 0.755, "precision": 0.955, "recall": 0.945}
LARGEST_COUNT_ERROR = 6 / 72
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
    def analyse(scene):
        folder = tmp_path_factory.mktemp(scene)
        stream = {
            "source": str(copy_opening(labelled_data / "video" / scene, folder)),
            "min_height": MIN_HEIGHTS[scene],
            "health": False,
            "lines": {name: {"from": start, "to": end} for name, (start, end) in PETS_LINES.items()},
        }
        (folder / "hogd.yaml").write_text(json.dumps({"streams": {scene: stream}}))
        outcome = run_hogd("detect", "--config", folder / "hogd.yaml", "-o", folder / "messages.jsonl")
        assert outcome.status == 0, outcome.errors
        return folder

    return analyse


@pytest.mark.parametrize("scene", FLOORS)
def test_boxes_and_tracks_in_video(analysed, scene):
    folder = analysed(scene)
    assert not shortfalls(FLOORS[scene], folder / "gt.txt", "--detections", folder / "messages.jsonl")


def test_line_counts(analysed):
    folder = analysed("PETS09-S2L1")
    messages = map(json.loads, (folder / "messages.jsonl").read_bytes().splitlines())
    counts = Counter((event["line"], event["direction"]) for event in messages if "line" in event)
    truth = labelled_counts(read_labels(folder / "gt.txt"), PETS_LINES, Size(768, 576))
    assert count_error(counts, truth) <= LARGEST_COUNT_ERROR
    assert max(abs(counts[key] - truth[key]) for key in truth) <= LARGEST_MISCOUNT


def test_the_whole_ranked_list_in_photographs(labelled_data):
    assert not shortfalls(PENN_FLOORS, labelled_data / "stills" / "penn")
