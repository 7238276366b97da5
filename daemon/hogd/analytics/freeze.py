"""Tells a frozen picture from a quiet scene.

Compression can make a quiet scene just as still. But a freeze is sudden: the whole picture was alive with
noise a moment before. And a camera that has been seen to rest by itself is not suspected for a while.
"""

from __future__ import annotations

import math
from collections import deque

from hogd.engine.edge_report import EdgeReport

_NOISY = 0.15
_STILL = 0.02
_IDENTICAL = 0.0005
_MOTION = 0.0002
_SECONDS_TO_FREEZE = 4.5
_SECONDS_TO_REST = 7.5
_SECONDS_A_REST_EXCUSES = 3600.0
_REPORTS_KEPT = 5


class FreezeDetector:
    def __init__(self) -> None:
        self._frozen = False
        self._noisy: deque[bool] = deque(maxlen=_REPORTS_KEPT)
        self._still_since: float | None = None
        self._least_change = 1.0
        self._rested_at = -math.inf

    def update(self, report: EdgeReport) -> bool:
        """Whether the picture is frozen now."""
        moving = report.motion > _MOTION
        if self._frozen:
            self._noisy.append(report.noise > _NOISY)
            self._frozen = not (moving or self._was_alive())
        elif moving or report.noise > _STILL:
            self._noisy.append(report.noise > _NOISY)
            self._still_since = None
        else:
            self._stay_still(report)
        return self._frozen

    def forget(self) -> None:
        """Takes the place of `update` for a report whose stillness has another cause."""
        self._frozen, self._still_since = False, None
        self._noisy.clear()

    def _stay_still(self, report: EdgeReport) -> None:
        if self._still_since is None:
            self._still_since, self._least_change = report.pts, 1.0
        self._least_change = min(self._least_change, report.change)
        seconds = report.pts - self._still_since
        if seconds >= _SECONDS_TO_REST:
            self._rested_at = report.pts
        elif (
            seconds >= _SECONDS_TO_FREEZE
            and self._least_change <= _IDENTICAL
            and self._was_alive()
            and report.pts - self._rested_at > _SECONDS_A_REST_EXCUSES
        ):
            self._frozen, self._still_since = True, None
            self._noisy.clear()

    def _was_alive(self) -> bool:
        """One noisy report is not enough: a key frame makes that of any picture."""
        return sum(self._noisy) >= 2
