"""Decides how much of each frame is worth scanning."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from hogd.analytics.geometry import Point
from hogd.analytics.perspective import Perspective, fits, is_telling
from hogd.analytics.track import Track
from hogd.analytics.tracker import Tracker
from hogd.values import Band, Focus, Size

FULL_SCAN_EVERY = 10.0

# A track of an unexpected height is a fixture, such as a post, if it has not moved after this many seconds.
_PROBATION = 5.0
_MOVED = 0.3  # of its height
_MOST_FIXTURES = 32


class Attention:
    """`focus` and `observe` alternate, once for each frame."""

    def __init__(self, tracker: Tracker, gated: bool, perspective: Perspective | None) -> None:
        self._tracker, self._gated, self._perspective = tracker, gated, perspective
        self._next_full_scan = -math.inf
        self._size: Size | None = None
        self._band: Band | None = None
        self._fixtures: deque[Point] = deque(maxlen=_MOST_FIXTURES)

    def focus(self, pts: float, size: Size) -> Focus:
        if size != self._size:
            self._size = size
            self.look_again()
        if pts >= self._next_full_scan:
            self._next_full_scan, self._band = pts + FULL_SCAN_EVERY, None
            return Focus()
        self._band = self._trusted_band(pts, size)
        if not self._gated:
            return Focus(band=self._band)
        keep = np.array(self._tracker.predicted_boxes(pts), np.float32).reshape(-1, 4)
        return Focus(changed_only=True, keep=keep, band=self._band)

    def observe(self, pts: float, size: Size) -> None:
        """Call when the tracker has had the frame."""
        if self._perspective and self._band is None:
            self._perspective.learn(self._tracker.tracks, pts, size)

    def look_again(self) -> None:
        """Makes the next scan a full one."""
        self._next_full_scan = -math.inf

    def camera_moved(self) -> None:
        if self._perspective:
            self._perspective.reset()
            self._fixtures.clear()
        self.look_again()

    def _trusted_band(self, pts: float, size: Size) -> Band | None:
        band = self._perspective.band(size) if self._perspective else None
        if band is None or any(self._contradicts(band, track, pts, size) for track in self._tracker.tracks):
            return None
        return band

    def _contradicts(self, band: Band, track: Track, pts: float, size: Size) -> bool:
        """All heights are scanned for as long as such a track lasts, and the fit learns from it."""
        if fits(band, track) or not is_telling(track, size):
            return False
        reach = _MOVED * track.height
        if math.dist(track.foot, track.origin) > reach:
            return True
        if any(math.dist(track.foot, fixture) <= reach for fixture in self._fixtures):
            return False
        if pts - track.born >= _PROBATION:
            self._fixtures.append(track.foot)
        return True
