"""A stream's frame numbers and times, which carry on across jumps, reconnects and loops."""

from __future__ import annotations

import math

_LIVE_LEAD = 5.0
"""Seconds by which a camera's timestamp may outrun the clock from one frame to the next."""
_TICK = 0.001


class Timeline:
    """Keeps the spacing of the container's timestamps wherever it is believable."""

    def __init__(self) -> None:
        self.decoded = 0
        self._pts = 0.0
        self._gap = 0.0
        self._arrival: float | None = None
        self._anchor: tuple[float, float] | None = None
        """A timestamp, and the pts that it stands for."""
        self._stuttered = False
        self._due = 0.0

    def restart(self) -> None:
        """The next timestamp bears no relation to the last."""
        self._anchor = None

    def advance(
        self,
        timestamp: float | None,
        step: float,
        *,
        arrival: float | None = None,
        longest_gap: float = math.inf,
    ) -> tuple[int, float]:
        """The next frame's index and pts.

        Where its timestamp is missing or jumps, a recording moves on by `step`, and a camera by the time
        since its last `arrival`.
        """
        if arrival is not None and self._arrival is not None:
            step = max(arrival - self._arrival, _TICK)
            longest_gap = step + _LIVE_LEAD
        pts = self._place(timestamp, step, longest_gap)
        self._gap, self._pts, self._arrival = pts - self._pts, pts, arrival
        self.decoded += 1
        return self.decoded - 1, pts

    def _place(self, timestamp: float | None, step: float, longest_gap: float) -> float:
        if timestamp is not None and self._anchor is not None:
            pts = round(self._anchor[1] + (timestamp - self._anchor[0]), 9)
            if 0 < pts - self._pts <= longest_gap:
                self._stuttered = False
                return pts
            if -1.5 * max(step, self._gap) <= pts - self._pts <= 0 and not self._stuttered:
                # One repeated or swapped timestamp must not shift all that follow.
                self._stuttered = True
                return self._pts + _TICK
        pts = round(self._pts + step, 9) if self.decoded else 0.0
        if timestamp is not None:
            self._anchor = timestamp, pts
        return pts

    def is_due(self, max_fps: float | None) -> bool:
        """Whether the latest frame is one of at most `max_fps` a second. Ask once a frame."""
        if max_fps is None:
            return True
        interval = 1 / max_fps
        # The allowance keeps rounded or jittery timestamps from costing frames.
        if self._pts < self._due - 0.4 * min(interval, self._gap):
            return False
        self._due = (self._due if self._pts - self._due < interval else self._pts) + interval
        return True
