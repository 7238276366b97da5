"""Pairs tracks with boxes so that the total gain is greatest."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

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
    rows, columns = load_solver()(table, maximize=True)
    return {
        row: column for row, column in zip(rows.tolist(), columns.tolist(), strict=True) if table[row, column]
    }


@cache
def load_solver() -> Callable[..., Any]:
    """SciPy takes half a second to import, which must not delay the first detection."""
    from scipy.optimize import linear_sum_assignment

    return linear_sum_assignment
