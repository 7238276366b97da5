"""Links a teacher's boxes from frame to frame.

The streams' tracker must decide at once, and so needs seconds to trust a weak box. Here all boxes are linked,
and judged afterwards with the whole trail in view.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hogd.analytics.assignment import best_pairs
from hogd.analytics.boxes import overlaps
from hogd.core.values import Detections
from hogd.offline.labels.labelled_set import Boxes
from hogd.training.teaching.footage import LONGEST_GAP

_SLACK = 0.25
"""Boxes are compared with this share of each side added all round, so that fast objects still overlap."""
_SAME_CLASS, _OTHER_CLASS = 0.25, 0.55
"""The least overlap that links two boxes."""
_SPEED_FROM = 4


class Sighting(NamedTuple):
    frame: int
    pts: float
    box: np.ndarray
    score: float
    label: str


Trail = list[Sighting]


def link(found: Sequence[Detections], times: Sequence[float]) -> list[Trail]:
    """Of one clip. Each box is on exactly one trail."""
    trails: list[Trail] = []
    recent: list[Trail] = []
    for frame, (detections, pts) in enumerate(zip(found, times, strict=True)):
        rows = zip(detections.boxes.astype(float), detections.scores.tolist(), detections.labels, strict=True)
        sightings = [Sighting(frame, pts, *row) for row in rows]
        recent = [trail for trail in recent if pts - trail[-1].pts <= LONGEST_GAP]
        pairs = _pairs(recent, sightings) if recent and sightings else {}
        for trail, row in pairs.items():
            recent[trail].append(sightings[row])
        begun = [[sighting] for row, sighting in enumerate(sightings) if row not in pairs.values()]
        recent += begun
        trails += begun
    return trails


def _pairs(trails: Sequence[Trail], sightings: Sequence[Sighting]) -> dict[int, int]:
    expected = np.array([_expected(trail, sightings[0].pts) for trail in trails])
    fits = overlaps(_loose(expected), _loose(np.array([each.box for each in sightings])))
    same = np.array([[trail[-1].label == each.label for each in sightings] for trail in trails])
    # Strong boxes go to strong trails, or a weak twin would take its object's place.
    strengths = np.outer(
        [max(each.score for each in trail[-_SPEED_FROM:]) for trail in trails],
        [each.score for each in sightings],
    )
    gains = (fits - np.where(same, _SAME_CLASS, _OTHER_CLASS)) * strengths
    return best_pairs([(trail, row, gains[trail, row]) for trail, row in np.argwhere(gains > 0).tolist()])


def _expected(trail: Trail, pts: float) -> np.ndarray:
    earlier, last = trail[-_SPEED_FROM:][0], trail[-1]
    change = last.box - earlier.box
    speed = (change[:2] + change[2:] / 2) / max(last.pts - earlier.pts, 1e-3)
    return np.concatenate([last.box[:2] + speed * (pts - last.pts), last.box[2:]])


def _loose(boxes: Boxes) -> Boxes:
    return np.hstack([boxes[:, :2] - _SLACK * boxes[:, 2:], (1 + 2 * _SLACK) * boxes[:, 2:]])
