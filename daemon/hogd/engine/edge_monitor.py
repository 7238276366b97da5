"""Looks at a stream's picture once a second, and keeps the view that it is compared with."""

from __future__ import annotations

import math

import numpy as np

from hogd.core.edge_report import EdgeReport, TileSums, View, judge, judge_unsettled, report_of
from hogd.core.values import Frame, Size
from hogd.opencl.device import Device
from hogd.ops.view_comparison import ViewComparison

_PICTURES_TO_TRUST = 3
_PICTURES_REMEMBERED = 60
_SECONDS_TO_ACCEPT_A_MOVE = 120.0


class EdgeMonitor:
    """A picture's report comes with the frame after it. By then the device is done, so nobody waits."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._comparison: ViewComparison | None = None
        self._started: ViewComparison | None = None
        self._prepared: dict[Size, ViewComparison] = {}
        self._due = -math.inf
        self._learned = 0
        self._reported_at = 0.0
        self._seconds_moved = 0.0

    def prepare(self, size: Size) -> None:
        """Configures and builds what would otherwise hold up the first frame of this size. Any thread."""
        comparison = ViewComparison(self._device, size)
        comparison.learn(0)
        comparison.start(np.zeros((size.height, size.width), np.uint8))
        comparison.finish()
        self._prepared = {size: comparison}

    def observe(self, frame: Frame) -> EdgeReport | None:
        """Takes every frame, in order."""
        report = self._conclude(self._started, frame.pts) if self._started else None
        self._started = None
        if frame.pts >= self._due:
            self._due = math.floor(frame.pts) + 1
            if not self._comparison or self._comparison.size != frame.size:
                prepared = self._prepared.pop(frame.size, None)
                self._comparison, self._learned = prepared or ViewComparison(self._device, frame.size), 0
            self._comparison.start(frame.luma)
            self._started = self._comparison
        return report

    def _conclude(self, comparison: ViewComparison, pts: float) -> EdgeReport | None:
        tiles = TileSums(*comparison.finish().T)
        view = judge(tiles)
        first, trusted = not self._learned, self._learned >= _PICTURES_TO_TRUST
        reported = view if trusted else judge_unsettled(tiles, view)
        if view is View.CLEAR or not trusted:
            self._seconds_moved = 0.0
        elif view is View.MOVED:
            self._seconds_moved += pts - self._reported_at
        self._reported_at = pts

        # Faults and crowds are not learned. But a view that did not hold for a few pictures was not fixed.
        if view is View.CLEAR:
            self._learned = min(self._learned + 1, _PICTURES_REMEMBERED)
            comparison.learn(1 / self._learned)
        elif reported in (View.UNKNOWN, View.UNSETTLED) or self._seconds_moved >= _SECONDS_TO_ACCEPT_A_MOVE:
            self._learned = 1
            comparison.learn(1)
        return None if first else report_of(tiles, pts, reported)
