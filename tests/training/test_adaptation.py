import cv2
import numpy as np

import hogd
from hogd.analytics.boxes import overlaps
from tests.support.commands import run_hogd
from tests.support.footage import grey, plaza, write_video

FIGURES = np.array([[60, 150, 32, 84], [300, 290, 38, 100]], float)


def with_figures(image, random):
    """Two statues, which the model takes for people, under changing light and noise."""
    image = image.copy()
    for box in FIGURES:

        def at(x, y, box=box):
            return (box[:2] + box[2:] * (x, y)).astype(int).tolist()

        limb = int(box[2] / 5)
        cv2.circle(image, at(0.5, 0.08), limb, 30, -1, cv2.LINE_AA)
        cv2.rectangle(image, at(0.25, 0.18), at(0.75, 0.55), 30, -1)
        for start, end in (((0.35, 0.55), (0.25, 0.97)), ((0.65, 0.55), (0.75, 0.97))):
            cv2.line(image, at(*start), at(*end), 30, limb + 1, cv2.LINE_AA)
        for start, end in (((0.22, 0.22), (0.1, 0.52)), ((0.78, 0.22), (0.9, 0.52))):
            cv2.line(image, at(*start), at(*end), 30, limb - 2, cv2.LINE_AA)
    return (
        (image * random.uniform(0.85, 1.1) + random.normal(0, 2, image.shape)).clip(0, 255).astype(np.uint8)
    )


def false_alarms_and_recall(model, frames, people):
    with hogd.Detector(model, min_height=64) as detector:
        found = [each.boxes for each in detector.stream(frames)]
    false = sum((overlaps(boxes, FIGURES) > 0.3).any(axis=1).sum() for boxes in found)
    hits = [(overlaps(truth, boxes) > 0.5).any(axis=1) for truth, boxes in zip(people, found, strict=True)]
    return false, np.concatenate(hits).mean()


def test_adapting_to_a_camera_ends_its_false_alarms_and_keeps_its_people(tmp_path):
    random = np.random.default_rng(0)
    footage = [grey(picture)[:416, 160:] for picture in plaza(110)[::5]]
    with hogd.Detector("people", min_height=64, min_score=0.8) as detector:
        people = [found.boxes for found in detector.stream(footage)]  # Model-labelled.
    empty = np.median(footage, axis=0).astype(np.uint8)
    recording = [cv2.cvtColor(with_figures(empty, random), cv2.COLOR_GRAY2BGR) for _ in range(10)]
    write_video(tmp_path / "empty.mp4", recording)
    later = [with_figures(image, random) for image in footage]

    inputs = ("--from", "people", "--negatives", tmp_path / "empty.mp4", "--min-height", 64)
    outcome = run_hogd("train", *inputs, "-o", tmp_path / "plaza.npz")
    assert outcome.status == 0, outcome
    reported_before, reported_after = (int(line.split()[-1]) for line in outcome.output.splitlines()[-2:])
    assert reported_before > reported_after == 0

    false_before, recall_before = false_alarms_and_recall("people", later, people)
    false_after, recall_after = false_alarms_and_recall(tmp_path / "plaza.npz", later, people)
    print(f"false alarms {false_before} to {false_after}, recall {recall_before:.3f} to {recall_after:.3f}")
    assert sum(map(len, people)) > 3 * len(later)
    assert false_before >= len(later)
    assert false_after <= false_before / 10
    assert recall_after >= recall_before - 0.03 >= 0.9
