"""Draws boxes, ids, lines, zones and counts on a picture."""

from __future__ import annotations

import colorsys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from hogd.config.stream import StreamConfig
from hogd.core.messages import Message
from hogd.core.values import Pixels

Colour = tuple[int, int, int]

_UNTRACKED: Colour = (90, 230, 90)
_LINE: Colour = (40, 220, 255)
_ZONE: Colour = (255, 200, 80)
_MASK: Colour = (150, 150, 150)
_INK: Colour = (20, 20, 20)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_GOLDEN_RATIO = 0.618034


class Overlay:
    """Keeps the running counts of one stream."""

    def __init__(self, config: StreamConfig) -> None:
        self._config = config
        self._crossings: dict[str, Counter[str]] = {name: Counter() for name in config.lines}

    def draw(self, picture: Pixels, message: Message, events: Iterable[Message]) -> None:
        for event in events:
            if event["type"] == "line_crossed":
                self._crossings[event["line"]][event["direction"]] += 1
        pen = _Pen(picture)
        for mask in self._config.masks.values():
            pen.shape(mask.polygon, _MASK, fill=0.6)
        for name, zone in self._config.zones.items():
            corner = pen.shape(zone.polygon, _ZONE, fill=0.15)
            pen.label(f"{name}: {message.get('occupancy', {}).get(name, 0)}", corner, _ZONE)
        for found in reversed(message["detections"]):
            track = found.get("track")
            text = f"{found['score']:.2f}" if track is None else f"#{track}"
            named = f"{found['label']} {text}" if len(self._config.model) > 1 else text
            pen.box(found["box"], named, _UNTRACKED if track is None else _track_colour(track))
        for name, line in self._config.lines.items():
            counts = ", ".join(f"{way} {count}" for way, count in sorted(self._crossings[name].items()))
            pen.label(f"{name}: {counts or 0}", pen.shape((line.start, line.end), _LINE), _LINE)


def _track_colour(track: int) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(track * _GOLDEN_RATIO % 1, 0.6, 255)
    return round(blue), round(green), round(red)


class _Pen:
    """Its strokes and letters grow with the picture."""

    def __init__(self, picture: Pixels) -> None:
        self._picture = picture
        self._height, self._width = picture.shape[:2]
        self._scale = max(0.7, min(self._width, self._height) / 600)
        self._stroke = round(2 * self._scale)

    def box(self, box: Sequence[float], text: str, colour: Colour) -> None:
        left, top, width, height = (round(value) for value in box)
        cv2.rectangle(self._picture, (left, top), (left + width, top + height), colour, self._stroke)
        self.label(text, (left - self._stroke // 2, top), colour)

    def shape(self, fractions: Sequence[Sequence[float]], colour: Colour, fill: float = 0) -> tuple[int, int]:
        """Returns its topmost corner."""
        corners: NDArray[np.int32] = np.rint(np.multiply(fractions, (self._width, self._height))).astype(
            np.int32
        )
        if fill:
            tinted = cv2.fillPoly(self._picture.copy(), [corners], colour)
            cv2.addWeighted(tinted, fill, self._picture, 1 - fill, 0, dst=self._picture)
        cv2.polylines(self._picture, [corners], True, colour, self._stroke, cv2.LINE_AA)
        y, x = min((y, x) for x, y in corners.tolist())
        return x, y

    def label(self, text: str, bottom_left: tuple[int, int], colour: Colour) -> None:
        # OpenCV 4's fonts are ASCII only, so accents are dropped rather than drawn as question marks.
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
        size, weight, margin = 0.45 * self._scale, round(self._scale), round(3 * self._scale)
        (width, height), _ = cv2.getTextSize(text, _FONT, size, weight)
        width, height = width + 2 * margin, height + 2 * margin
        left = max(0, min(bottom_left[0], self._width - width))
        bottom = max(bottom_left[1], height)
        cv2.rectangle(self._picture, (left, bottom - height), (left + width, bottom), colour, cv2.FILLED)
        cv2.putText(
            self._picture, text, (left + margin, bottom - margin), _FONT, size, _INK, weight, cv2.LINE_AA
        )
