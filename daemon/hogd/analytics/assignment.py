"""Pairs tracks with boxes so that the total gain is greatest."""

from __future__ import annotations

import lap
import numpy as np

Candidate = tuple[int, int, float]
"""A track, a box, and the gain of pairing them, which is positive."""


def best_pairs(candidates: list[Candidate]) -> dict[int, int]:
    """The box of each track that gets one. `candidates` lists each track's together."""
    favourites: dict[int, int] = {}
    last_track, best_gain = -1, 0.0
    for track, box, gain in candidates:
        if track != last_track or gain > best_gain:
            favourites[track], last_track, best_gain = box, track, gain
    # Usually no two tracks want the same box, and then nothing can do better.
    if len(set(favourites.values())) == len(favourites):
        return favourites
    tracks, boxes, gains = zip(*candidates, strict=True)
    table = np.zeros((max(tracks) + 1, max(boxes) + 1))
    table[tracks, boxes] = gains
    _, chosen, _ = lap.lapjv(-table, extend_cost=True)
    return {track: box for track, box in enumerate(chosen.tolist()) if box >= 0 and table[track, box]}
