"""Gives each object an id that it keeps from frame to frame."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hogd.analytics.assignment import Candidate, best_pairs
from hogd.analytics.boxes import overlap
from hogd.analytics.track import Box, Track
from hogd.core.values import Detections, Size

MAX_TRACKS = 1000
WEAK_SHARE = 0.5
"""A box that reaches this share of the threshold is weak: it sustains a track, but never starts one."""

LONGEST_UNSEEN = 2.0
"""Seconds after which a track has ended at the latest."""

_LEAST_STRONG = 0.15  # a threshold below this asks for the whole ranked list, not for tracks on all of it
# A track is confirmed after this many seconds of perfect scores. Lower ones count for steeply less,
# but not for less than _LEAST_EVIDENCE.
_CONFIRM_AFTER = 0.1
_STEEPNESS = 6
_LEAST_EVIDENCE = 0.05
_GRACE = 0.25
_WEAK_FOR = 8.0  # or a post that someone walked past would keep their track for ever
_WEAK_WITHIN = 0.3
# Costs are twice the negative log-likelihood of a box under a track's prediction.
_STRONG_GATE = 18.0
_WEAK_GATE = 7.0
# A box of another class is the same object, named differently, only if it lies where that was expected.
_OTHER_CLASS_OVERLAP, _OTHER_CLASS_COST = 0.5, 4.0
_SECOND_NAME_OVERLAP = 0.8
_ROUNDING = 1e-6


def weak_score(min_score: float) -> float:
    return WEAK_SHARE * min_score


@dataclass(frozen=True, slots=True)
class Tracked:
    detections: Detections
    """The strong boxes, and the weak ones that are on a track."""
    seen: list[Track]
    """The confirmed tracks that have a box in this frame."""
    lost: list[Track]
    """The confirmed tracks that ended before this frame."""


class _Thresholds(NamedTuple):
    shown: float
    strong: float
    weak: float

    @classmethod
    def of(cls, min_score: float) -> _Thresholds:
        strong = max(min_score, _LEAST_STRONG)
        # Scores are single precision, in which 0.7 is less than 0.7.
        return cls(*np.array([min_score, strong, weak_score(strong)], np.float32).tolist())


class Tracker:
    def __init__(self, min_scores: Mapping[str, float], last_id: int = 0) -> None:
        """`min_scores` has each label's score from which a box is strong. Ids start after `last_id`."""
        self._thresholds = {label: _Thresholds.of(score) for label, score in min_scores.items()}
        self.tracks: list[Track] = []
        self._pts = 0.0
        self._size: Size | None = None
        self._last_id = last_id

    def update(self, found: Detections, pts: float, size: Size | None = None, frame: int = 0) -> Tracked:
        self._follow_size(size)
        lost = self._retire(pts)
        boxes, scores, labels = found.boxes.tolist(), found.scores.tolist(), found.labels
        rows, strong, weak = self._sort_by_strength(boxes, scores, labels)
        owners = self._associate(boxes, labels, strong, weak, pts)
        for row, track in owners.items():
            track.correct(boxes[row], scores[row], pts, scores[row] >= self._thresholds[labels[row]].strong)
            track.frame = frame
            track.vote(labels[row])
            if track.id < 0 and track.seen_clearly == pts:
                self._gather_evidence(track, pts - self._pts)
        taken = list(owners)
        for row in strong:
            if row not in owners and len(self.tracks) < MAX_TRACKS:
                others = (boxes[other] for other in taken if labels[other] != labels[row])
                if all(overlap(boxes[row], box) < _SECOND_NAME_OVERLAP for box in others):
                    self.tracks.append(Track(boxes[row], scores[row], labels[row], pts, frame))
                    taken.append(row)
        self._pts = pts
        rows = sorted({*rows, *(row for row, track in owners.items() if track.id >= 0)})
        ids = np.array([owners[row].id if row in owners else -1 for row in rows], np.int64)
        shown = found if len(rows) == len(boxes) else found.take(rows)
        seen = [track for track in owners.values() if track.id >= 0]
        names = tuple(owners[row].label if row in owners else labels[row] for row in rows)
        return Tracked(replace(shown, labels=names, tracks=ids), seen, lost)

    def without_weak(self, found: Detections) -> Detections:
        """What would have been found without tracking."""
        return found.take(
            self._sort_by_strength(found.boxes.tolist(), found.scores.tolist(), found.labels)[0]
        )

    def end_all(self) -> list[Track]:
        """Gives the confirmed tracks. Their ids are not used again."""
        ended, self.tracks = self.tracks, []
        return [track for track in ended if track.id >= 0]

    def _follow_size(self, size: Size | None) -> None:
        if size and self._size and size != self._size:
            for track in self.tracks:
                track.rescale(size.width / self._size.width, size.height / self._size.height)
        self._size = size

    def _retire(self, pts: float) -> list[Track]:
        ended = [track for track in self.tracks if self._has_ended(track, pts)]
        if ended:
            gone = set(ended)
            self.tracks = [track for track in self.tracks if track not in gone]
        return [track for track in ended if track.id >= 0]

    def _has_ended(self, track: Track, pts: float) -> bool:
        unseen = pts - track.seen - _ROUNDING
        if unseen > LONGEST_UNSEEN or pts - track.seen_clearly - _ROUNDING > _WEAK_FOR:
            return True
        if track.seen == self._pts:  # not missed yet, however slowly the frames come
            return False
        # A short track is probably false, so none is waited for much longer than it was followed.
        if unseen > _GRACE + (track.seen - track.born if track.id >= 0 else 0):
            return True
        x, y = track.centre
        return self._size is not None and not (0 <= x <= self._size.width and 0 <= y <= self._size.height)

    def _sort_by_strength(
        self, boxes: list[Box], scores: list[float], labels: tuple[str, ...]
    ) -> tuple[list[int], list[int], list[int]]:
        """The rows that are shown in any case, the strong ones and the weak ones."""
        shown: list[int] = []
        strong: list[int] = []
        weak: list[int] = []
        for row, (box, score, label) in enumerate(zip(boxes, scores, labels, strict=True)):
            thresholds = self._thresholds[label]
            if score >= thresholds.shown:
                shown.append(row)
            if score >= thresholds.weak and box[2] > 0 and box[3] > 0:
                (strong if score >= thresholds.strong else weak).append(row)
        return shown, strong, weak

    def _associate(
        self, boxes: list[Box], labels: tuple[str, ...], strong: list[int], weak: list[int], pts: float
    ) -> dict[int, Track]:
        """Moves the tracks on to `pts`, and gives the track of each box that has one."""
        expected = [track.predict(pts - self._pts) for track in self.tracks]
        rows = strong + weak
        if not (expected and rows):
            return {}
        candidates: list[Candidate] = []
        for place, column, cost in _plausible_pairs(expected, [boxes[row] for row in rows]):
            track = self.tracks[place]
            if track.label != labels[rows[column]]:
                cost += _OTHER_CLASS_COST
                if (
                    cost >= _STRONG_GATE
                    or overlap(track.box_in(0), boxes[rows[column]]) < _OTHER_CLASS_OVERLAP
                ):
                    continue
            if column < len(strong):
                candidates.append((place, column, _STRONG_GATE - cost))
            elif cost < _WEAK_GATE and self._pts - track.seen <= _WEAK_WITHIN:
                candidates.append((place, column, _WEAK_GATE - cost))
        return {rows[column]: self.tracks[place] for place, column in best_pairs(candidates).items()}

    def _gather_evidence(self, track: Track, seconds: float) -> None:
        threshold = self._thresholds[track.label].strong
        sureness = (track.score - threshold) / (1 - threshold) if track.score < 1 else 1
        sureness = max(sureness, 0)
        track.evidence += seconds * max(sureness**_STEEPNESS, _LEAST_EVIDENCE)
        if track.evidence >= _CONFIRM_AFTER - _ROUNDING:
            track.id = self._last_id = self._last_id + 1


def _plausible_pairs(expected: list[tuple[float, ...]], boxes: list[Box]) -> list[tuple[int, int, float]]:
    """Each track and box that pass the wider gate, with the cost of pairing them."""
    tracks = np.array(expected)
    measured = np.array([(x + w / 2, y + h / 2, math.log(h)) for x, y, w, h in boxes])
    errors = measured - tracks[:, None, :3]
    costs = (errors * errors @ tracks[:, 3:6, None])[..., 0] + tracks[:, 6:]
    places, columns = (costs < _STRONG_GATE).nonzero()
    return list(zip(places.tolist(), columns.tolist(), costs[places, columns].tolist(), strict=True))
