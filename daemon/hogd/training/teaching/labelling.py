"""Has the teacher label the chosen frames, from closer than a stream could afford to look."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from hogd.core.errors import InputError
from hogd.core.values import Detections
from hogd.engine.detector import Detector
from hogd.engine.settings import SMALLEST_HEIGHT
from hogd.offline.labels.labelled_set import Boxes
from hogd.opencl.device import Device
from hogd.training.progress import progress
from hogd.training.teaching.footage import Shot
from hogd.training.teaching.lesson import Lesson
from hogd.training.teaching.verdicts import Standard, Verdict, cut_sides, judge, whole_objects

log = logging.getLogger(__name__)

_CLOSER = 0.6
"""The teacher's `min_height`, as a share of the smallest object's height."""
_SAMPLED = 20
_SMALLEST_SHARE, _SMALLEST_PIXELS = 1 / 28, 24
"""Where the search for the smallest objects begins. The share is of the root of the frame's area."""
_SQUAT = 1.4
_FEWEST_BOXES, _FEW_TRAILS = 20, 20


def label_shots(
    shots: Sequence[Shot], lesson: Lesson, min_height: float | None, device: Device
) -> tuple[list[list[Verdict]], float]:
    """Also gives the `min_height` that suits the objects, where none is given."""
    standard = Standard(lesson.label, lesson.teacher.min_score)

    def look(shots: Sequence[Shot], height: float | None, task: str) -> list[Detections]:
        with Detector(lesson.teacher, device, min_height=height, min_score=standard.weak) as teacher:
            return list(teacher.stream(shot.colour() for shot in progress(shots, task, "frames")))

    smallest = min_height
    if smallest is None:
        sample = shots[:: math.ceil(len(shots) / _SAMPLED)]
        side = max(math.sqrt(shot.size.width * shot.size.height) for shot in sample)
        found = look(sample, max(_SMALLEST_SHARE * side, _SMALLEST_PIXELS), "measuring the objects")
        smallest = _small_height(sample, found, standard)
    found = look(shots, smallest and max(_CLOSER * smallest, SMALLEST_HEIGHT), "labelling")
    min_height = min_height or _usual_min_height(whole_objects(shots, judge(shots, found, standard, None)))
    verdicts = judge(shots, found, standard, min_height)
    _require_objects(verdicts, found, standard)
    return verdicts, min_height


def _usual_min_height(boxes: Boxes) -> int:
    """A squat box is on the visible part of an object, and would make every scan dearer for nothing."""
    if not len(boxes):
        return SMALLEST_HEIGHT
    aspects = boxes[:, 2] / boxes[:, 3]
    heights = boxes[aspects <= _SQUAT * np.median(aspects), 3]
    return max(SMALLEST_HEIGHT, int(np.percentile(heights, 5)))


def _small_height(shots: Sequence[Shot], found: Sequence[Detections], standard: Standard) -> float | None:
    heights = [
        box[3]
        for shot, each in zip(shots, found, strict=True)
        for box, score, label in zip(each.boxes, each.scores, each.labels, strict=True)
        if label == standard.label and score >= standard.sure and not cut_sides(box, shot.size)[1]
    ]
    return float(np.percentile(heights, 10)) if heights else None


def _require_objects(
    verdicts: Sequence[Sequence[Verdict]], found: Sequence[Detections], standard: Standard
) -> None:
    trails = [each.trail for own in verdicts for each in own if each.is_object]
    if len(trails) < _FEWEST_BOXES:
        classes = Counter(
            label
            for each in found
            for label, score in zip(each.labels, each.scores, strict=True)
            if score >= standard.threshold
        )
        commonest = ", ".join(f"{label!r} ({count})" for label, count in classes.most_common(4))
        raise InputError(
            f"in {len(found)} frames the teacher is sure of {len(trails)} boxes of {standard.label!r}, and a "
            f"pupil needs {_FEWEST_BOXES}; it found {commonest or 'nothing at all'}. Give more footage, "
            "another --min-height or a better teacher"
        )
    if len(set(trails)) < _FEW_TRAILS:
        log.warning("the footage shows only %d objects, so the pupil may miss others", len(set(trails)))
