"""What frames leave in the store: when each stream was watched, and where objects stood."""

from __future__ import annotations

import math
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hogd.config.daemon import Config
from hogd.config.fields import enabled_only
from hogd.core.messages import Message, encode, is_blind
from hogd.outputs.store.writer import StoreWriter

SAVE_EVERY = 30.0
HEAT_COLUMNS, HEAT_ROWS = 64, 48

_SAVE_AFTER_CHANGE = 1.0
_HEAT_PERIOD = 3600
_HEAT_UNIT = 0.1
_LONGEST_PAUSE = 10.0
"""Seconds without a frame that still count as watched."""

_WATCHED = """
    INSERT INTO watched VALUES (?, ?, ?, ?)
    ON CONFLICT (stream, since)
    DO UPDATE SET until = max(until, excluded.until), subjects = excluded.subjects"""


@dataclass
class _Heat:
    start: float
    until: float
    aspect: float
    seconds: defaultdict[int, float] = field(default_factory=lambda: defaultdict(float))


class WatchLog:
    """Not thread-safe. Each change that it gives can be made twice, also by a second analysis of footage."""

    def __init__(self, config: Config) -> None:
        self._subjects: dict[str, str] = {}
        self._watched: dict[str, tuple[float, float]] = {}
        self._heat: dict[str, _Heat] = {}
        self._last_pts: dict[str, float] = {}
        self._unsaved: set[str] = set()
        self._spans: list[tuple[str, float, float, str]] = []
        self._hour_missed: dict[str, float] = {}
        self._heats: list[tuple[str, _Heat]] = []
        self._save_at = 0.0
        self.reload(config)

    def reload(self, config: Config) -> None:
        self._set_aside()
        subjects = subjects_by_stream(config)
        self._watched = {
            stream: span if subjects[stream] == self._subjects[stream] else (span[1], span[1])
            for stream, span in self._watched.items()
            if stream in subjects
        }
        if subjects != self._subjects:  # So that a new line is soon in reports.
            self._save_at = min(self._save_at, time.monotonic() + _SAVE_AFTER_CHANGE)
        self._subjects = subjects
        self._cameras = {name for name, stream in config.enabled_streams.items() if stream.live}
        self._pauses = {name: max(_LONGEST_PAUSE, 3 * config.frame_interval(name)) for name in config.streams}

    def note_frame(self, frame: Message) -> None:
        stream, at = frame["stream"], frame["time"]
        if stream not in self._subjects or is_blind(frame):
            return
        since, until = self._watched.get(stream, (at, math.inf))
        heat = self._heat.get(stream)
        broken = not 0 <= at - until <= self._pauses[stream]
        if not heat or not heat.until <= at < (heat.start // _HEAT_PERIOD + 1) * _HEAT_PERIOD:
            self._set_aside(stream)
            heat = self._heat[stream] = _Heat(at, at, frame["width"] / frame["height"])
        elif broken:
            self._set_aside(stream)
        self._watched[stream], heat.until = (at if broken else since, at), at
        self._unsaved.add(stream)
        step, self._last_pts[stream] = frame["pts"] - self._last_pts.get(stream, math.inf), frame["pts"]
        if 0 < step <= self._pauses[stream]:
            for x, y, width, height in (found["box"] for found in frame["detections"]):
                column = min(int((x + width / 2) / frame["width"] * HEAT_COLUMNS), HEAT_COLUMNS - 1)
                row = min(int((y + height) / frame["height"] * HEAT_ROWS), HEAT_ROWS - 1)
                heat.seconds[row * HEAT_COLUMNS + column] += step

    def take_change(self, now: float, *, at_once: bool) -> Callable[[StoreWriter], None] | None:
        """`now` is monotonic."""
        if now < self._save_at and not at_once:
            return None
        self._note_missed_cameras(time.time())
        if not (self._unsaved or self._spans):
            return None
        if self._unsaved:
            self._save_at = now + SAVE_EVERY
        self._set_aside()
        spans, heats, self._spans, self._heats = self._spans, self._heats, [], []

        def change(writer: StoreWriter) -> None:
            with writer.transaction() as database:
                database.executemany(_WATCHED, spans)
                for stream, heat in heats:
                    place = (stream, heat.start, heat.until)
                    database.execute("DELETE FROM heat WHERE stream = ? AND start BETWEEN ? AND ?", place)
                    if heat.seconds:
                        row = (stream, heat.start, heat.aspect, pack_heat(heat.seconds))
                        database.execute("INSERT INTO heat VALUES (?, ?, ?, ?)", row)

        return change

    def _note_missed_cameras(self, now: float) -> None:
        """A span of no length, once an hour, so that reports show a dead camera and do not leave it out."""
        hour = now // 3600
        for stream in self._cameras - self._unsaved:
            if self._hour_missed.get(stream) != hour:
                self._hour_missed[stream] = hour
                self._spans.append((stream, now, now, self._subjects[stream]))

    def _set_aside(self, only: str | None = None) -> None:
        for stream in self._unsaved & {only} if only else set(self._unsaved):
            self._unsaved.remove(stream)
            heat = self._heat[stream]
            self._spans.append((stream, *self._watched[stream], self._subjects[stream]))
            self._heats.append((stream, _Heat(heat.start, heat.until, heat.aspect, heat.seconds.copy())))


def pack_heat(seconds: dict[int, float]) -> bytes:
    cells = np.zeros(HEAT_ROWS * HEAT_COLUMNS, "<u2")
    cells[list(seconds)] = np.rint(np.array(list(seconds.values())) / _HEAT_UNIT).clip(1, 2**16 - 1)
    return zlib.compress(cells.tobytes())


def sum_heat(packed: Iterable[bytes]) -> NDArray[np.float64]:
    """The seconds for which feet stood in each cell."""
    total = np.zeros(HEAT_ROWS * HEAT_COLUMNS)
    for cells in packed:
        total += np.frombuffer(zlib.decompress(cells), "<u2")
    return total.reshape(HEAT_ROWS, HEAT_COLUMNS) * _HEAT_UNIT


def subjects_by_stream(config: Config) -> dict[str, str]:
    """What each stream counts for, in JSON, so that a report needs no configuration, old or new."""
    subjects: dict[str, dict[str, Message]] = {
        name: {
            "line": dict.fromkeys(enabled_only(stream.lines)),
            "zone": dict.fromkeys(enabled_only(stream.zones)),
            "area": {},
            "rule": {},
        }
        for name, stream in config.streams.items()
    }
    for name, area in enabled_only(config.areas).items():
        for door in area.doors:
            if door.line in (lines := subjects[door.stream]["line"]):
                lines[door.line] = lines[door.line] or door.inward
                subjects[door.stream]["area"][name] = len(area.streams)
    for name, rule in config.enabled_rules.items():
        for stream in (streams := config.streams_of(rule)):
            subjects[stream]["rule"][name] = len(streams)
    return {stream: encode(kinds).decode() for stream, kinds in subjects.items()}
