"""One object followed through time."""

from __future__ import annotations

import math
from typing import Any

from hogd.analytics.boxes import Box
from hogd.analytics.geometry import Point
from hogd.analytics.motion import Motion
from hogd.analytics.sighting import Sighting
from hogd.core.values import Anchor, Floats

_BELOW_CENTRE = {"feet": 0.5, "centre": 0.0, "head": -0.5}  # in heights
_EMERGING_FOR = 1.0  # seconds
# In heights. A newcomer who advances from the top or the bottom was that much farther out before being found,
# and someone who goes out there is lost as much too early.
_ADVANCED, _FOUND_LATE_BY = 0.08, 0.25
_RESTING_SPEED = 0.1  # heights a second
_SETTLING = 0.5  # seconds until a new track's speed is known


def box_fields(box: Box, frame: int) -> dict[str, Any]:
    """None is named `frame`, by which programs tell frames from events."""
    return {"box": [round(side, 2) for side in box], "box_frame": frame}


class Track:
    def __init__(self, first: Sighting, pts: float, frame: int) -> None:
        self.id = -1
        """Given when the track is confirmed."""
        self.evidence = 0.0
        """Towards being confirmed."""
        self.label = first.label
        """The class that it has had most."""
        self.latest, self.frame = first, frame
        self.born = self.seen = self.seen_clearly = pts
        self.faint = not first.strong
        """It has had only weak boxes."""
        self.motion = Motion(first)
        self.look: Floats | None = None
        self.from_edge = first.cut
        self.emerging = first.cut_side or first.inward != 0
        """It is new and partly out of view, so that where it came from is not known yet."""
        self.advanced = False
        """It has been seen to come in from the top or the bottom."""
        self.travelled = 0.0
        """The farthest that it has been from where it began, in its own heights."""
        self.fixture = False
        """It seems to be a poster or a mannequin."""
        self._votes = {first.label: 1}
        self._inward = 0 if first.cut_side else first.inward
        self._first = (first.x, first.y, first.box[3])

    @property
    def box(self) -> Box:
        """As it was last detected."""
        return self.latest.box

    @property
    def score(self) -> float:
        return self.latest.score

    @property
    def height(self) -> float:
        return self.motion.height

    @property
    def centre(self) -> Point:
        return self.motion.x.position, self.motion.y.position

    @property
    def foot(self) -> Point:
        return self.point("feet")

    @property
    def origin(self) -> Point:
        """Where the feet were first seen."""
        return self.first_point("feet")

    @property
    def speed(self) -> float:
        """In its own heights a second."""
        return math.hypot(self.motion.x.speed, self.motion.y.speed) / self.motion.height

    @property
    def resting(self) -> bool:
        return self.seen - self.born >= _SETTLING and self.speed < _RESTING_SPEED

    def point(self, anchor: Anchor) -> Point:
        motion = self.motion
        return motion.x.position, motion.y.position + _BELOW_CENTRE[anchor] * motion.height

    def first_point(self, anchor: Anchor) -> Point:
        x, y, height = self._first
        return x, y + _BELOW_CENTRE[anchor] * height

    def parting_point(self, anchor: Anchor) -> Point | None:
        """Where it went on to, if it was last seen going out by the top or the bottom."""
        outward = 0 if self.latest.cut_side else -self.latest.inward
        if outward * self.motion.y.speed < _RESTING_SPEED * self.height:
            return None
        x, y = self.point(anchor)
        return x, y + outward * _FOUND_LATE_BY * self.height

    def box_in(self, seconds: float) -> Box:
        """Where the object should be, this long after the last frame."""
        return self.motion.box_in(seconds)

    def described(self) -> dict[str, Any]:
        """An event's fields."""
        return {"track": self.id, "label": self.label, **box_fields(self.box, self.frame)}

    def correct(self, sighting: Sighting, pts: float, frame: int) -> None:
        motion = self.motion
        if self.emerging:
            self.emerging = self._emerge(sighting) and pts - self.born < _EMERGING_FOR
        else:
            motion.correct(sighting)
        x, y, _ = self._first
        distance = math.hypot(motion.x.position - x, motion.y.position - y)
        self.travelled = max(self.travelled, distance / motion.height)
        self.latest, self.frame, self.seen = sighting, frame, pts
        if sighting.strong:
            self.seen_clearly, self.faint = pts, False
        votes = self._votes[sighting.label] = self._votes.get(sighting.label, 0) + 1
        if votes > self._votes[self.label]:
            self.label = sighting.label

    def rescale(self, across: float, down: float) -> None:
        """Follows a change in the frame's size."""
        self.motion.rescale(across, down)
        self._first = (self._first[0] * across, self._first[1] * down, self._first[2] * down)

    def _emerge(self, sighting: Sighting) -> bool:
        """Corrects the motion, and the first place by what has come into view. True if more may come."""
        motion, (x, y, height), inward = self.motion, self._first, self._inward
        if not inward:  # at the side, a leg or an arm may be the first to show
            self._first = (x, y + motion.take_height(sighting), motion.height)
            motion.correct(sighting)
            return sighting.cut_side
        motion.correct(sighting)
        advance = (motion.y.position - y) * inward + (motion.height - height) / 2
        if advance < _ADVANCED * motion.height:
            return sighting.cut_end
        self._first, self.advanced = (x, y - inward * _FOUND_LATE_BY * height, height), True
        return False
