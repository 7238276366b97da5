"""A frame's detections, as the tracker reads them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from operator import attrgetter

import numpy as np

from hogd.analytics.boxes import Box, covered_shares
from hogd.core.values import Size

_EDGE = 0.025  # of its height: a box this near to the frame's edge may be cut off by it
_CROWDED = 0.2  # of its area


class Sighting:
    __slots__ = (
        "box",
        "crowded",
        "cut_end",
        "cut_side",
        "inward",
        "label",
        "row",
        "score",
        "strong",
        "x",
        "y",
    )

    def __init__(
        self, row: int, box: Box, score: float, label: str, strong: bool, frame: Size | None
    ) -> None:
        left, top, width, height = box
        self.row, self.box, self.score, self.label, self.strong = row, box, score, label, strong
        self.x, self.y = left + width / 2, top + height / 2
        edge = _EDGE * height
        self.cut_side = frame is not None and not edge < left < frame.width - width - edge
        """The frame's left or right edge may hide a part of the object."""
        above, below = (top <= edge, top + height >= frame.height - edge) if frame else (False, False)
        self.cut_end = above or below
        """The same for the top and the bottom."""
        self.inward = above - below
        """The sign of a step in y away from the end that is cut, or 0."""
        self.crowded = False
        """Another object may hide a part of it."""

    @property
    def cut(self) -> bool:
        return self.cut_side or self.cut_end


class Sightings:
    """Sorted from left to right, so that in a crowd each box is compared only with its neighbours."""

    def __init__(self, best_first: list[Sighting]) -> None:
        self.best_first = best_first
        self._sorted = sorted(best_first, key=attrgetter("x"))
        self._xs = [sighting.x for sighting in self._sorted]
        self._mark_crowded()

    def within(self, left: float, right: float, top: float, bottom: float) -> list[Sighting]:
        """Those whose centre is there."""
        column = self._sorted[bisect_left(self._xs, left) : bisect_right(self._xs, right)]
        return [sighting for sighting in column if top <= sighting.y <= bottom]

    def around(self, sighting: Sighting) -> list[Sighting]:
        """Those of about its size or less that may overlap it, and itself."""
        x, y, (_, _, width, height) = sighting.x, sighting.y, sighting.box
        return self.within(x - width, x + width, y - height, y + height)

    def _mark_crowded(self) -> None:
        if len(self._sorted) < 2:
            return
        boxes = np.array([sighting.box for sighting in self._sorted], np.float32)
        strong = [sighting.strong for sighting in self._sorted]
        covers = (covered_shares(boxes, boxes[strong]) > _CROWDED).sum(1).tolist()
        for sighting, count in zip(self._sorted, covers, strict=True):
            sighting.crowded = count > sighting.strong  # a strong box covers itself
