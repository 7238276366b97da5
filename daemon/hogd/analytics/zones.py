"""Follows the visits that tracks pay to a polygon."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from hogd.analytics.geometry import Outline, Point
from hogd.analytics.track import Track
from hogd.core.values import Event, Polygon, Size

# A step over the border counts once it goes this far, in heights of the object, or lasts this many seconds.
_MARGIN = 0.12
_ENTER_AFTER = 0.3
_LEAVE_AFTER = 3.0
_ROUNDING = 1e-6


@dataclass(slots=True)
class _Visit:
    since: float
    last_inside: float
    announced: bool = False
    loitering: bool = False


class Zone:
    def __init__(self, name: str, polygon: Polygon, loitering_after: float | None = None) -> None:
        self.name = name
        self.occupancy = 0
        self._polygon, self._loitering_after = polygon, loitering_after
        self._outline = Outline(polygon, Size(1, 1))
        self._visits: dict[int, _Visit] = {}

    def resize(self, size: Size) -> None:
        self._outline = Outline(self._polygon, size)

    def observe(self, track: Track, foot: Point, pts: float) -> Event | None:
        visit = self._visits.get(track.id)
        if self._outline.contains(foot):
            if visit is None:
                visit = self._visits[track.id] = _Visit(pts, pts)
            visit.last_inside = pts
            return self._stay(visit, track, pts) if visit.announced else self._enter(visit, track, foot, pts)
        if visit is None:
            return None
        if visit.announced and pts - visit.last_inside < _LEAVE_AFTER and self._near_border(track, foot):
            return None
        return self.forget(track, pts, "left")

    def forget(self, track: Track, pts: float, reason: str) -> Event | None:
        visit = self._visits.pop(track.id, None)
        if visit is None or not visit.announced:
            return None
        self.occupancy -= 1
        # Only time for which the object was seen counts, so a jump in the timestamps adds nothing.
        return self._event("zone_left", track, pts, dwell=_dwell(visit), reason=reason)

    def _enter(self, visit: _Visit, track: Track, foot: Point, pts: float) -> Event | None:
        if pts - visit.since < _ENTER_AFTER - _ROUNDING and self._near_border(track, foot):
            return None
        visit.announced = True
        self.occupancy += 1
        return self._event("zone_entered", track, pts)

    def _stay(self, visit: _Visit, track: Track, pts: float) -> Event | None:
        limit = self._loitering_after
        if limit is None or visit.loitering or pts - visit.since < limit - _ROUNDING:
            return None
        visit.loitering = True
        return self._event("loitering", track, pts, dwell=_dwell(visit))

    def _near_border(self, track: Track, foot: Point) -> bool:
        return self._outline.distance(foot) < _MARGIN * track.height

    def _event(self, kind: str, track: Track, pts: float, **more: Any) -> Event:
        fields = {"zone": self.name, "track": track.id, "label": track.label, "occupancy": self.occupancy}
        return Event(kind, pts, fields | more)


def _dwell(visit: _Visit) -> float:
    return round(visit.last_inside - visit.since, 3)
