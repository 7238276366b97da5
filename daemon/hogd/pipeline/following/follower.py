"""Gives each frame of a tracked stream its turn."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from hogd.analytics.attention import Attention, with_boxes_of
from hogd.analytics.boxes import Box, overlap
from hogd.analytics.track import Track
from hogd.analytics.tracker import LEAST_STRONG, Tracker
from hogd.config.stream import StreamConfig
from hogd.core.values import Detections, Focus, Size, Tiles, Turn
from hogd.engine.hog.scales import height_range, hog_models, level_step
from hogd.engine.settings import DetectorSettings
from hogd.models.hog import HogModel
from hogd.ops.focus import MOST_FOLLOWED
from hogd.pipeline.following.near_watch import NearWatch
from hogd.pipeline.following.rota import ROUND, TICK, Rota

# The head adds to a window's linear score. A followed window has none, so it is given a typical one.
SEEN, UNSURE = 0.9, 0.4
MISSED_FOR = 0.8
"""Seconds after which only the search can find a track again."""
_BEYOND_HEIGHTS = 5.5
"""A scan loses objects beyond `min_height` and `max_height` by degrees, so the score falls with the log."""

_SAME_OBJECT = 0.5  # overlap


def can_follow(config: StreamConfig, settings: DetectorSettings) -> bool:
    model, *others = settings.models
    return (
        config.track
        and not config.full_scan
        and not others
        and isinstance(model, HogModel)
        and model.head is not None
        and settings.suppression == "overlap"
        and settings.threshold(model) >= LEAST_STRONG
        and config.pictures != "blurred"  # Nobody may show while they wait for their level's turn.
        and (config.is_url or not Path(config.source).is_dir())  # Its pictures may be unrelated.
    )


class Follower:
    """Each frame goes through `focus`, the scan, `complete`, the tracker and `observe`, as with Attention."""

    def __init__(
        self, tracker: Tracker, attention: Attention, settings: DetectorSettings, gated: bool
    ) -> None:
        self._tracker, self._attention, self._gated = tracker, attention, gated
        (model,) = hog_models(settings)
        self._rota = Rota(level_step(settings))
        self._near = NearWatch(gated) if model.near else None
        self._heights = height_range(model, settings)
        self._pts, self._size = -math.inf, Size(1, 1)
        self._unbanded_at = -math.inf
        self._turn: Turn | None = None
        self._expected: dict[Track, Box] = {}
        self._leads: list[Box] = []
        """Boxes too weak to start a track. The head gets a second look at them, from the right place."""

    def focus(self, focus: Focus, pts: float, size: Size) -> Focus:
        last, step, resting, rota = self._pts, pts - self._pts, set(self._attention.resting), self._rota
        self._pts, self._size, self._turn = pts, size, None
        rota.advance(pts)
        if focus.band is None:
            self._unbanded_at = pts
        tracks = [track for track in self._tracker.tracks if track not in resting]
        if focus.whole or rota.all_due or len(tracks) + len(self._leads) > MOST_FOLLOWED:
            return focus
        self._expected = {track: track.box_in(step) for track in tracks}
        scores = {track: SEEN if track.seen == last else UNSURE for track in tracks}
        rows = [self._row(box, UNSURE) for box in self._leads]
        rows += [self._row(self._expected[t], scores[t]) for t in tracks if last - t.seen < MISSED_FOR]
        self._turn = Turn(
            followed=np.array(rows, np.float32).reshape(-1, 5),
            cycle=rota.cycle,
            where_changed=rota.where_changed,
            everywhere=0 if self._gated else rota.everywhere,
            lately=rota.lately,
            near=self._near is not None and self._near.is_due(pts, step, self._attention.checks_rest),
        )
        band = focus.band if pts > self._unbanded_at + ROUND * TICK else None  # A check takes every level.
        return replace(focus, changed_only=True, keep=None, band=band, turn=self._turn)

    def complete(self, found: Detections) -> Detections:
        if not (self._near and self._turn) or self._turn.near:
            return found
        return with_boxes_of(found, self._near.hold(self._expected, found.boxes.tolist(), self._size))

    def observe(self, found: Detections, changed: Tiles | None) -> None:
        """`found` is what the tracker was given. `changed` is None if the gate did not run."""
        seen = [track for track in self._tracker.tracks if track.seen == self._pts]
        taken = {track.latest.row for track in seen}
        self._leads = [
            box
            for row, box in enumerate(found.boxes.tolist())
            if row not in taken and not any(overlap(box, old) > _SAME_OBJECT for old in self._leads)
        ]
        if self._near and (not self._turn or self._turn.near):
            self._near.note_run(self._pts, seen, self._size)
        if self._turn and changed is not None and changed.any():
            self._rota.note_change(changed)
            if self._near:
                self._near.note_change(self._pts, changed, seen, self._size)

    def _row(self, box: Box, score: float) -> tuple[float, ...]:
        excess = max(self._heights[0] / box[3], box[3] / self._heights[1], 1)
        return (*box, score - _BEYOND_HEIGHTS * math.log(excess))
