"""MOTA, IDF1 and HOTA, computed by motrics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hogd.analytics.assignment import best_pairs
from hogd.analytics.boxes import overlaps
from hogd.evaluation.extras import import_extra
from hogd.labels.labelled_set import Boxes, FrameLabels
from hogd.values import Detections

_IOU = 0.5


class TrackingScores(NamedTuple):
    mota: float
    idf1: float
    hota: float
    id_switches: int
    false_positives: int
    misses: int


def score_tracks(pictures: Sequence[tuple[Detections, FrameLabels]]) -> TrackingScores:
    """Takes consecutive frames. Boxes on no track are not the tracker's answer, and do not count."""
    motrics = import_extra("motrics", "tracking metrics")
    ids, boxes = zip(*(_tracks(found, truth) for found, truth in pictures), strict=True)
    truths = motrics.Frames(
        [truth.ids.tolist() for _, truth in pictures], [truth.boxes for _, truth in pictures]
    )
    result = motrics.evaluate(truths, motrics.Frames(ids, boxes), iou_threshold=_IOU, box_format="xywh")
    clear = result.clear
    return TrackingScores(
        clear.mota,
        result.identity.idf1,
        result.hota.hota,
        clear.num_switches,
        clear.num_false_positives,
        clear.num_misses,
    )


def _tracks(found: Detections, truth: FrameLabels) -> tuple[list[int], Boxes]:
    if found.tracks is None:
        return [], np.empty((0, 4))
    ids, boxes = found.tracks[found.tracks >= 0], found.boxes[found.tracks >= 0].astype(np.float64)
    counted = np.ones(len(ids), bool)
    counted[_on_ignored(boxes, truth)] = False
    return ids[counted].tolist(), boxes[counted]


def _on_ignored(boxes: Boxes, truth: FrameLabels) -> list[int]:
    """As in MOTChallenge: the boxes that the best matching with all labels gives to an ignored one."""
    if not len(truth.ignored):
        return []
    table = overlaps(boxes, np.concatenate([truth.ignored, truth.boxes]))
    pairs = best_pairs(
        [(row, column, table[row, column]) for row, column in np.argwhere(table >= _IOU).tolist()]
    )
    return [row for row, column in pairs.items() if column < len(truth.ignored)]
