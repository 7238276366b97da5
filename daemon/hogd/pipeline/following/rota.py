"""Whose turn it is: which levels of the pyramid a frame searches, and where."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable

import numpy as np

from hogd.core.values import Tiles
from hogd.ops.focus import TILES

TICK = 0.1
"""Seconds between shares of the search."""
ROUND = 6
"""Ticks in which every level is searched where the picture changed."""
SLOWER_EVERYWHERE = 3
"""What did not change is searched this many times more slowly, for what the gate cannot see."""
ROUNDING = 1e-3

_CYCLE_SPAN = 1.1**6
"""Levels this far apart in scale take their turn together."""
_LONGEST_CYCLE = 30


class Rota:
    """The head finds an object from a level or two away, so the levels of half a round miss no size."""

    def __init__(self, scale_step: float) -> None:
        self.cycle = min(max(round(math.log(_CYCLE_SPAN, scale_step)), 1), _LONGEST_CYCLE)
        # In the order of their reversed bits, each level falls in the widest gap that the last ones left.
        self._order = sorted(range(self.cycle), key=lambda level: f"{level:05b}"[::-1])
        self._ticks = range(0)
        self._changes: deque[tuple[int, Tiles]] = deque()

    def advance(self, pts: float) -> None:
        self._ticks = range(self._ticks.stop, math.floor(pts / TICK + ROUNDING))
        while self._changes and self._changes[0][0] < self._ticks.stop - ROUND:
            self._changes.popleft()

    def note_change(self, tiles: Tiles) -> None:
        self._changes.append((self._ticks.stop, tiles))

    @property
    def all_due(self) -> bool:
        return len(self._ticks) >= ROUND

    @property
    def lately(self) -> Tiles:
        """The tiles that some level has not searched since they changed."""
        tiles = np.zeros(TILES, np.uint64)
        for _, changed in self._changes:
            tiles |= changed
        return tiles

    @property
    def where_changed(self) -> int:
        return self._levels(self._places)

    @property
    def everywhere(self) -> int:
        """Some of `where_changed`, so that a moving camera pays nothing more."""
        turns = (place for place in self._places if sum(divmod(place, self.cycle)) % SLOWER_EVERYWHERE == 0)
        return self._levels(turns)

    @property
    def _places(self) -> range:
        """In the endless queue of levels."""
        return range(self._ticks.start * self.cycle // ROUND, self._ticks.stop * self.cycle // ROUND)

    def _levels(self, places: Iterable[int]) -> int:
        return sum({1 << self._order[place % self.cycle] for place in places})
