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
    """Of one frame's boxes. A detector may give none, or zeros for some.

    A call to NumPy costs more than the sums for one pair, so each method takes all of a frame's pairs.
    """

    def __init__(self, appearance: Floats | None) -> None:
        self._rows = np.empty((0, 0), np.float32) if appearance is None else appearance
        self._known = set(np.flatnonzero(self._rows.any(axis=1)).tolist())

    def costs(self, pairs: Sequence[Pair]) -> list[float]:
        """On the scale of the motion's. Below 0 where they look alike."""
        costs = [0.0] * len(pairs)
        places = [
            n for n, (track, seen) in enumerate(pairs) if track.look is not None and seen.row in self._known
        ]
        if places:
            old, new = self._stacked([pairs[place] for place in places])
            ratios = np.square(new - old).sum(1) / (2 * UNLIKE)
            for place, cost in zip(places, (_WEIGHT * np.log(ratios + 1e-6)).tolist(), strict=True):
                costs[place] = LEAST_COST if cost < LEAST_COST else min(cost, _MOST_COST)
        return costs

    def teach(self, pairs: Sequence[Pair], seconds: float) -> None:
        """Moves each track's look towards its box's, unless that may show somebody else too."""
        learning = []
        for track, sighting in pairs:
            if sighting.row not in self._known:
                continue
            if track.look is None:
                track.look = self._rows[sighting.row]
            elif not sighting.crowded:
                learning.append((track, sighting))
        if learning:
            old, new = self._stacked(learning)
            blended = new + math.exp(-seconds / _MEMORY) * (old - new)
            for (track, _), look in zip(learning, blended, strict=True):
                track.look = look

    def _stacked(self, pairs: Sequence[Pair]) -> tuple[Floats, Floats]:
        return np.array([track.look for track, _ in pairs]), self._rows.take(
            [seen.row for _, seen in pairs], 0
        )
