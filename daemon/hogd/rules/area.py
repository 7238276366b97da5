"""One area's count, kept from what its doors' streams show."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from hogd.config.daemon import Config
from hogd.core.messages import AREA_CHANGED, VERSION, Envelope, Message, areas_topic
from hogd.core.values import Analysed
from hogd.rules.saved_state import SavedState, later
from hogd.rules.wall_clock import next_time_of_day

READINGS = "readings"
"""The kind of topic on which areas tell rules their count as time passes. It is never published."""

_BLIND_FOR = 5.0
"""Seconds for which a door may go unseen before the count is doubtful."""
_TIME_TO_START = 25.0
_EMPTY: Message = {"occupancy": 0, "entered": 0, "left": 0, "doubtful": False}


class Observation(NamedTuple):
    """A frame of a door's stream, or a crossing in it."""

    clock: float
    """Seconds by which durations are measured."""
    time: float
    stream: str
    passage: str | None = None
    """`in` or `out`."""
    impaired: bool = False
    analysed: Analysed | None = None


class Area:
    def __init__(self, name: str, config: Config, saved: Message | None) -> None:
        self.name = name
        self.footage = config.is_footage(config.areas[name].streams[0])
        self.saved_state = SavedState(saved, footage=self.footage)
        self.begun = False
        self._counts = _counts_in(self.saved_state.latest)
        self._time = self._clock = -math.inf
        self._seen = dict.fromkeys(config.areas[name].streams, math.inf)
        """By the clock. A stream that is only starting is given time for that."""
        self.configure(config)

    def configure(self, config: Config) -> None:
        """With the same streams."""
        self._config, self._area = config, config.areas[self.name]
        self._watched = any(rule.when.area == self.name for rule in config.rules.values())
        self._reset_due = self._reset_after(self._time) if self.begun else math.inf

    def status(self) -> Message:
        return self._counts | {"down": self._down()}

    def see(self, observation: Observation) -> Iterator[Envelope]:
        yield from self._pass_time(observation.time, observation.clock)
        if passage := observation.passage:
            total, step = ("entered", 1) if passage == "in" else ("left", -1)
            counts = {"occupancy": max(self._counts["occupancy"] + step, 0), total: self._counts[total] + 1}
            yield self._change(passage, counts)
        elif not observation.impaired:
            self._seen[observation.stream] = self._clock
        yield from self._reading(observation.analysed)

    def tick(self, now: float) -> Iterator[Envelope]:
        """For an area whose clock is the real one."""
        yield from self._pass_time(now, now)
        yield from self._reading()

    def lose(self, stream: str) -> None:
        """It has failed to connect, so it is not merely slow to start."""
        if self._seen[stream] > self._clock:
            self._seen[stream] = -math.inf

    def correct(self, occupancy: int) -> Iterator[Envelope]:
        yield self._change("corrected", {"occupancy": occupancy, "doubtful": bool(self._down())})
        yield from self._reading()

    def save(self) -> None:
        if self.begun:
            self.saved_state.note(self._time, **self._counts)

    def _begin(self, time: float, clock: float) -> None:
        state = self.saved_state.recall(time)
        self.begun, self._counts, self._time = True, _counts_in(state), time
        last_counted = min(state.get("time", time), time)
        self._reset_due = self._reset_after(last_counted)
        allowance = 0 if state or self.footage else _TIME_TO_START
        self._seen = dict.fromkeys(self._seen, clock - (time - last_counted) + allowance)
        self.save()

    def _pass_time(self, time: float, clock: float) -> Iterator[Envelope]:
        if not self.begun:
            self._begin(time, clock)
        time, self._clock = later(time, self._time), later(clock, self._clock)
        if time < self._time:
            self._reset_due = self._reset_after(time)
        while time >= self._reset_due:
            self._time, self._reset_due = self._reset_due, self._reset_after(self._reset_due)
            if self._counts != _EMPTY:
                yield self._change("reset", _EMPTY)
        self._time = time
        if not self._counts["doubtful"] and (down := self._down()):
            warning = self._change("camera_down", {"doubtful": True})
            if any(self._config.streams[stream].live for stream in down):
                yield warning

    def _down(self) -> list[str]:
        return [stream for stream, seen in self._seen.items() if self._clock - seen > _BLIND_FOR]

    def _reset_after(self, time: float) -> float:
        reset_at = self._area.reset_at
        return next_time_of_day(reset_at, time, self._config.timezone) if reset_at else math.inf

    def _change(self, cause: str, counts: Message) -> Envelope:
        self._counts = self._counts | counts
        self.save()
        message = {"v": VERSION, "time": round(self._time, 6), "type": AREA_CHANGED, "area": self.name}
        return Envelope(areas_topic(self.name), {**message, **self._counts, "cause": cause})

    def _reading(self, analysed: Analysed | None = None) -> Iterator[Envelope]:
        if self._watched:
            reading = {"area": self.name, "time": self._time, "clock": self._clock, **self._counts}
            yield Envelope(f"{READINGS}/{self.name}/", reading, analysed)


def _counts_in(state: Message) -> Message:
    return {key: state.get(key, empty) for key, empty in _EMPTY.items()}
