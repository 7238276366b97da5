"""Counts the tracks whose feet cross a line."""

from __future__ import annotations

from dataclasses import dataclass

from hogd.analytics.geometry import Point, Segment, in_pixels
from hogd.analytics.track import Track
from hogd.core.values import Event, Size

# In heights of the object. Swaying within the margin is not a crossing.
_MARGIN = 0.12
_MARGIN_WHEN_LOST = 0.03


@dataclass(slots=True)
class _Approach:
    on_right: bool
    """The side that the track was last known for sure to be on."""
    across: float
    foot: Point
    through: bool = False
    """Its last change of side was between the line's ends, and not round one."""


class Line:
    def __init__(self, name: str, start: Point, end: Point) -> None:
        self._name, self._ends = name, (start, end)
        self._size = Size(1, 1)
        self._segment = Segment(start, end)
        self._approaches: dict[int, _Approach] = {}

    def resize(self, size: Size) -> None:
        self._segment = Segment(*(in_pixels(end, size) for end in self._ends))
        for approach in self._approaches.values():
            x, y = approach.foot
            approach.foot = in_pixels((x / self._size.width, y / self._size.height), size)
            approach.across = self._segment.across(approach.foot)
        self._size = size

    def observe(self, track: Track, foot: Point, pts: float) -> Event | None:
        approach = self._approaches.get(track.id)
        if approach is None:
            across = self._segment.across(track.origin)
            approach = self._approaches[track.id] = _Approach(across > 0, across, track.origin)
        across = self._segment.across(foot)
        if (across > 0) != (approach.across > 0):
            before, after = self._segment.along(approach.foot), self._segment.along(foot)
            along = before + (after - before) * approach.across / (approach.across - across)
            approach.through = 0 <= along <= self._segment.length
        approach.across, approach.foot = across, foot
        if (across > 0) == approach.on_right:
            return None
        return self._settle(approach, track, pts, _MARGIN)

    def forget(self, track: Track, pts: float) -> Event | None:
        """Someone who vanishes just past the line, as through a door, has crossed it."""
        approach = self._approaches.pop(track.id, None)
        if approach is None or (approach.across > 0) == approach.on_right:
            return None
        return self._settle(approach, track, pts, _MARGIN_WHEN_LOST)

    def _settle(self, approach: _Approach, track: Track, pts: float, margin: float) -> Event | None:
        if abs(approach.across) < margin * track.height:
            return None
        approach.on_right = not approach.on_right
        if not approach.through:
            return None
        direction = "right" if approach.on_right else "left"
        fields = {"line": self._name, "direction": direction, "track": track.id, "label": track.label}
        return Event("line_crossed", pts, fields)
