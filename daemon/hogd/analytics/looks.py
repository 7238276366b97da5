"""Tells objects apart by the appearance vectors that come with their boxes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from hogd.analytics.sighting import Sighting
from hogd.analytics.track import Track
from hogd.core.values import Floats

UNLIKE = 0.07
"""The distance at which a box is as likely to show another object as the same one."""
LEAST_COST, _MOST_COST = -4.0, 8.0  # bounded, so that a change of light ends no track
_WEIGHT = 4.0
_MEMORY = 0.5  # seconds

Pair = tuple[Track, Sighting]


def distance(first: Floats, second: Floats) -> float:
    """For unit vectors, 1 less their product."""
    difference = first - second
    return float(difference @ difference) / 2


class Looks:
    """Of one frame's boxes. A detector may give none."""

    def __init__(self, appearance: Floats | None) -> None:
        self._rows: dict[int, Floats] = {}
        if appearance is not None:
            self._rows = {row: appearance[row] for row in np.flatnonzero(appearance.any(axis=1)).tolist()}

    def cost(self, track: Track, sighting: Sighting) -> float:
        """On the scale of the motion's. Below 0 if they look alike."""
        look = self._rows.get(sighting.row)
        if look is None or track.look is None:
            return 0.0
        cost = _WEIGHT * math.log(distance(look, track.look) / UNLIKE + 1e-6)
        return min(max(cost, LEAST_COST), _MOST_COST)

    def teach(self, pairs: Sequence[Pair], seconds: float) -> None:
        """Moves each track's look towards its box's, unless that may show somebody else too."""
        share = np.float32(1 - math.exp(-seconds / _MEMORY))
        for track, sighting in pairs:
            if (look := self._rows.get(sighting.row)) is None:
                continue
            if track.look is None:
                track.look = look
            elif not sighting.crowded:
                track.look = track.look + share * (look - track.look)
