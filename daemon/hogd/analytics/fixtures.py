"""Tells posters and mannequins from people who keep still.

A person has walked to their place, or stirs now and then. That is noted of the place and not of the track, as
tracks break when someone passes in front.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

from hogd.analytics.boxes import Box, overlap
from hogd.analytics.looks import UNLIKE, distance
from hogd.analytics.track import Track
from hogd.core.values import Floats

FIXTURE_AFTER = 120.0

_LIVING = "person"  # a parked car is still a car
_SAME_PLACE = 0.6  # overlap
# In heights of the object.
_WALKED = 0.5
_STIRRED, _FIXTURE_STIRRED = 0.015, 0.08
# In seconds.
_SAMPLE_EVERY, _AVERAGE_OVER = 0.5, 3.0
_HANDED_OVER_WITHIN, _FORGOTTEN_AFTER = 3.0, 30.0
_MOST_PLACES = 256


@dataclass(slots=True, eq=False)
class _Place:
    walked_to: bool
    box: Box
    """Averaged, so that the detector's jitter is no sign of life."""
    pose: Box
    """The box when it last stirred."""
    look: Floats | None
    seen: float
    still_for: float = 0.0

    @property
    def has_fixture(self) -> bool:
        return not self.walked_to and self.still_for >= FIXTURE_AFTER

    def sample(self, track: Track, pts: float) -> None:
        seconds, self.seen = min(pts - self.seen, _AVERAGE_OVER), pts
        if self.walked_to or track.latest.crowded:
            return
        share = 1 - math.exp(-seconds / _AVERAGE_OVER)
        x, y, width, height = (
            old + share * (new - old) for old, new in zip(self.box, track.box, strict=True)
        )
        self.box, self.look = (x, y, width, height), track.look
        self.still_for += seconds
        moved = max(abs(now - then) for now, then in zip(self.box, self.pose, strict=True))
        if moved > (_FIXTURE_STIRRED if self.has_fixture else _STIRRED) * height:
            self.pose, self.still_for = self.box, 0.0

    def is_left_by(self, track: Track) -> bool:
        x, y, width, height = self.box
        return math.dist(track.centre, (x + width / 2, y + height / 2)) > _WALKED * height

    def is_taken_by(self, track: Track, pts: float) -> bool:
        """A track that has walked here is a newcomer, unless a passer-by has just left it on a fixture."""
        if overlap(track.box, self.box) < _SAME_PLACE:
            return False
        if track.travelled < _WALKED:
            return True
        unlike = track.look is not None and self.look is not None and distance(track.look, self.look) > UNLIKE
        return pts - self.seen <= _HANDED_OVER_WITHIN and not unlike


class Fixtures:
    def __init__(self) -> None:
        self._places: list[_Place] = []
        self._taken: dict[Track, _Place] = {}
        self._searched: set[Track] = set()
        """Since the last sweep. A crowd cannot be compared with every place in every frame."""
        self._swept = -math.inf

    def mark(self, seen: Iterable[Track], pts: float) -> None:
        """Sets `fixture` on the tracks that have a box in this frame."""
        if pts - self._swept >= _SAMPLE_EVERY:
            self._sweep(pts)
        for track in seen:
            place = self._place_of(track, pts) if track.label == _LIVING else None
            if place and pts - place.seen >= _SAMPLE_EVERY:
                place.sample(track, pts)
            track.fixture = place is not None and place.has_fixture

    def _place_of(self, track: Track, pts: float) -> _Place | None:
        place = self._taken.get(track)
        if place and not place.is_left_by(track):
            return place
        if place:
            del self._taken[track]
        if track in self._searched:
            return None
        self._searched.add(track)
        resting, walked = track.resting, track.travelled >= _WALKED
        if walked and not resting:
            return None
        place = next((place for place in self._places if place.is_taken_by(track, pts)), None)
        if place is None and resting and len(self._places) < _MOST_PLACES:
            place = _Place(walked, track.box_in(0), track.box_in(0), track.look, pts)
            self._places.append(place)
        if place:
            self._taken[track] = place
        return place

    def _sweep(self, pts: float) -> None:
        self._swept, self._searched = pts, set()
        self._places = [place for place in self._places if pts - place.seen < _FORGOTTEN_AFTER]
        self._taken = {
            track: place
            for track, place in self._taken.items()
            if pts - min(track.seen, place.seen) < _FORGOTTEN_AFTER
        }
