"""Looks at a stream's picture once a second, and keeps the view that it is compared with."""

from __future__ import annotations

import math

import numpy as np

from hogd.engine.edge_report import EdgeReport, TileSums, View, judge, report_of
from hogd.ops.device import Device
from hogd.ops.view_comparison import ViewComparison
from hogd.values import Frame, Size

_PICTURES_TO_TRUST = 3
_PICTURES_REMEMBERED = 60
_SECONDS_TO_ACCEPT_A_MOVE = 120.0


class EdgeMonitor:
    """A picture's report comes with the frame after it, by when the device is done, so nobody waits."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._comparison: ViewComparison | None = None
        self._started: ViewComparison | None = None
        self._due = -math.inf
        self._learned = 0
        self._moved_since: float | None = None

    def prepare(self, size: Size) -> None:
        """Has the device build the kernels, which would otherwise hold up the first frame. Any thread."""
        comparison = ViewComparison(self._device, size)
        comparison.learn(0)
        comparison.start(np.zeros((size.height, size.width), np.uint8))
        comparison.finish()

    def observe(self, frame: Frame) -> EdgeReport | None:
        """Takes every frame, in order."""
        report = self._conclude(self._started, frame.pts) if self._started else None
        self._started = None
        if frame.pts >= self._due:
            self._due = math.floor(frame.pts) + 1
            if not self._comparison or self._comparison.size != frame.size:
                self._comparison, self._learned = ViewComparison(self._device, frame.size), 0
            self._comparison.start(frame.image)
            self._started = self._comparison
        return report

    def _conclude(self, comparison: ViewComparison, pts: float) -> EdgeReport:
        tiles = TileSums(*comparison.finish().T)
        view = judge(tiles)
        trusted = self._learned >= _PICTURES_TO_TRUST
        if view is not View.MOVED or not trusted:
            self._moved_since = None
        elif self._moved_since is None:
            self._moved_since = pts
        settled_elsewhere = (
            self._moved_since is not None and pts - self._moved_since >= _SECONDS_TO_ACCEPT_A_MOVE
        )

        # A fault is never learned. But a view that did not hold for a few pictures was no fixed view.
        if view is View.CLEAR:
            self._learned = min(self._learned + 1, _PICTURES_REMEMBERED)
            comparison.learn(1 / self._learned)
        elif view is View.UNKNOWN or not trusted or settled_elsewhere:
            self._learned = 1
            comparison.learn(1)
        return report_of(tiles, pts, view if trusted else View.UNKNOWN)
