"""The frozen values that pass from stage to stage."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
Floats = NDArray[np.float32]

MAX_FRAME_SIDE = 8192

_FULL_RANGE = np.rint(np.interp(np.arange(256), (16, 235), (0, 255))).astype(np.uint8)


class Size(NamedTuple):
    width: int
    height: int

    @classmethod
    def of(cls, image: NDArray[Any]) -> Size:
        return cls(image.shape[1], image.shape[0])

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """One decoded picture."""

    luma: Pixels
    """Upright, (height, width), often in the decoder's own memory. Rows may be padded."""
    index: int
    """Counts the stream's decoded frames from 0."""
    pts: float
    """Seconds from the stream's first frame. Never runs backwards."""
    time: float
    """Unix time at capture."""
    limited_range: bool = False
    """`luma` has black at 16 and white at 235. The engine stretches that on the device."""

    @property
    def size(self) -> Size:
        return Size.of(self.luma)

    @property
    def image(self) -> Pixels:
        """From black 0 to white 255, for the host's own uses. May cost a copy."""
        return _FULL_RANGE[self.luma] if self.limited_range else self.luma


@dataclass(frozen=True, slots=True, eq=False)
class Detections:
    """What was found in one frame, best first."""

    boxes: Floats
    """(N, 4): x, y, width and height, in pixels of the frame."""
    scores: Floats
    """(N,), in 0..1."""
    labels: tuple[str, ...]
    tracks: NDArray[np.int64] | None = None
    """(N,) track ids, -1 for a box on no track. None when nothing was tracked."""
    overflow: bool = False
    """More windows were hits than the detector holds; the best ones were kept."""
    gated: bool = False
    """Only part of the frame was scanned."""

    @classmethod
    def empty(cls) -> Detections:
        return cls(np.empty((0, 4), np.float32), np.empty(0, np.float32), ())

    def __len__(self) -> int:
        return len(self.scores)

    def take(self, rows: Sequence[int] | NDArray[np.intp]) -> Detections:
        """The detections at these positions."""
        rows = np.asarray(rows, np.intp)
        return Detections(
            self.boxes[rows],
            self.scores[rows],
            tuple(self.labels[row] for row in rows.tolist()),
            None if self.tracks is None else self.tracks[rows],
            self.overflow,
            self.gated,
        )


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a stream, such as `line_crossed`."""

    type: str
    pts: float
    fields: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Band:
    """Plausible heights in pixels: `slope * foot row + intercept`, times `low` to `high`."""

    slope: float
    intercept: float
    low: float
    high: float


Polygon = tuple[tuple[float, float], ...]
"""Corners as fractions of the frame's width and height."""


@dataclass(frozen=True, slots=True, eq=False)
class Focus:
    """Narrows the scan of one frame. The default scans all of it."""

    changed_only: bool = False
    """Scan only what the stream's motion gate saw change, and `keep`."""
    keep: Floats | None = None
    """(N, 4) boxes, as in Detections, that are scanned although nothing moved there."""
    band: Band | None = None


@dataclass(frozen=True, slots=True, eq=False)
class Analysed:
    """A frame with all that was learned from it."""

    frame: Frame
    detections: Detections
    events: tuple[Event, ...] = ()
    occupancy: Mapping[str, int] = field(default_factory=dict)
    """How many are in each zone."""
