"""When the near stage runs, and what becomes of the objects that only it can see meanwhile."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from hogd.analytics.boxes import Box, overlap
from hogd.analytics.track import Track
from hogd.core.values import Size, Tiles
from hogd.engine.focus_grid import tile_side
from hogd.ops.focus import TILES
from hogd.pipeline.following.rota import ROUNDING

# The longest wait, in seconds.
ARRIVING = 0.1  # Someone near is through a door in half a second.
HOLDING = 0.2  # a track that moves
RESTLESS = 0.3  # after a change in tiles that always change, as with foliage or a moving camera
IDLE = 1.0

_LARGE = 0.25  # of the frame's height. The head may lose such an object at any moment, as when it bends.
_STIR = 0.015  # of the frame's area
_SAME_OBJECT = 0.5  # overlap
_STRAY = 0.6  # heights, sideways
_YOUNG = 1.0  # seconds
_RESTLESS_AFTER = 2  # whole seconds, in each of which a tile changed
_NO_TILES = np.zeros((TILES, TILES), bool)


class NearWatch:
    def __init__(self, gated: bool) -> None:
        self._gated = gated
        self._ran_at = self._stirred_at = self._arrived_at = -math.inf
        self._unexplained: dict[int, NDArray[np.bool_]] = {}
        """For each recent second, the tiles that changed with no track on them."""
        self._vouched: set[Track] = set()
        """Seen when the near stage last ran, and perhaps by it alone."""
        self._held: set[Track] = set()
        """Those of them that the head has missed since."""
        self._found_again: set[Track] = set()

    def is_due(self, pts: float, step: float, checks_rest: bool) -> bool:
        young = [track for track in self._held if pts - track.born < _YOUNG]
        if any(track.id < 0 and track.latest.strong for track in young):
            return True
        if self._arrived_at >= self._ran_at or young:
            longest = ARRIVING
        elif any(not track.resting for track in self._held):
            longest = HOLDING
        elif self._stirred_at >= self._ran_at:
            longest = RESTLESS
        elif self._gated:
            return checks_rest
        else:
            longest = IDLE
        return pts + step - self._ran_at > longest + ROUNDING

    def hold(self, expected: dict[Track, Box], found: Sequence[Box], size: Size) -> dict[Track, Box]:
        """In a frame without the near stage: the boxes that stand in for its own."""
        standing_in = {}
        for track, box in expected.items():
            if track not in self._vouched:
                continue
            large = track.height >= _LARGE * size.height
            if _is_found(box, found, expected.values()):
                self._held.discard(track)
                if not large:
                    self._vouched.discard(track)
                continue
            self._held.add(track)
            # A small object is more often just hidden, so the near stage must first find it once more.
            if track.id >= 0 and (large or track in self._found_again) and (shown := _clipped(box, size)):
                standing_in[track] = shown
        return standing_in

    def note_run(self, pts: float, seen: Iterable[Track], size: Size) -> None:
        self._ran_at = pts
        # A weak box at the side is usually a part of someone whom the head will find.
        seen = [track for track in seen if not track.faint or track.latest.cut_end]
        large = {track for track in seen if track.height >= _LARGE * size.height}
        self._vouched = large | {track for track in seen if track.latest.strong or track in self._held}
        self._held &= self._vouched
        self._found_again = set(self._held)
        self._held |= {track for track in large if track.latest.cut_end and pts - track.born < _YOUNG}

    def note_change(self, pts: float, changed: Tiles, seen: Iterable[Track], size: Size) -> None:
        side = tile_side(size)
        tiles = np.unpackbits(changed.view(np.uint8), bitorder="little").reshape(TILES, TILES) > 0
        for track in seen:
            if not (track in self._held and track.resting):
                x, y, width, height = (length / side for length in track.box)
                tiles[_widened(y, height), _widened(x, width)] = 0
        second, least = int(pts), _STIR * size.width * size.height / side**2
        earlier = {
            each: self._unexplained.get(each, _NO_TILES) for each in range(second - _RESTLESS_AFTER, second)
        }
        self._unexplained = earlier | {second: tiles | self._unexplained.get(second, _NO_TILES)}
        if np.count_nonzero(tiles) >= least:
            self._stirred_at = pts
            restless = np.logical_and.reduce(list(earlier.values()))
            if np.count_nonzero(tiles & ~restless) >= least + np.count_nonzero(restless) / 2:
                self._arrived_at = pts


def _clipped(box: Box, size: Size) -> Box | None:
    x, y, width, height = box
    left, top = max(x, 0), max(y, 0)
    width, height = min(x + width, size.width) - left, min(y + height, size.height) - top
    return (left, top, width, height) if width > 0 and height > 0 else None


def _widened(start: float, length: float) -> slice:
    return slice(max(int(start) - 1, 0), max(int(start + length) + 2, 0))


def _is_found(box: Box, found: Sequence[Box], expected: Collection[Box]) -> bool:
    """In its place, or beside it in nobody else's."""
    if any(overlap(box, other) > _SAME_OBJECT for other in found):
        return True
    x, _, width, height = box
    return any(
        overlap(box, (x + (width - other[2]) / 2, *other[1:])) > _SAME_OBJECT
        and abs(other[0] - x) < _STRAY * height
        and not any(overlap(other, each) > _SAME_OBJECT for each in expected)
        for other in found
    )
