"""The kinds of `when`. Each turns the messages of its stream or area into readings."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from hogd.config.daemon import Config
from hogd.config.rules import CAMERA_DOWN, CAMERA_FAULTS, ConditionConfig
from hogd.core.messages import STATUS, Envelope, Message, events_topic, frames_topic, is_blind
from hogd.rules.area import READINGS

_SETTLING = 2.0
"""Seconds that the tracker is given, after a break, to find again those who are there."""
_SETTLING_FRAMES = 3
_SHORTEST_BREAK = 2.0
_FAULT_FORGOTTEN = 30.0
"""A stream that starts afresh never says that it has recovered. It has, if its view is sound for so long."""
_EVENT_FIELDS = ("line", "direction", "zone", "track", "label", "box", "box_frame")


class Reading(NamedTuple):
    time: float
    clock: float
    """Seconds by which durations are measured."""
    holds: bool | None
    """None while the camera cannot tell."""
    value: int
    fields: Message
    """For the alert's message."""
    after_break: bool = False
    may_raise: bool = True


class Condition:
    def __init__(self, when: ConditionConfig) -> None:
        self.when = when

    @property
    def topics(self) -> list[str]:
        return [topic(self.when.stream or "") for topic in (frames_topic, events_topic)]

    def read(self, envelope: Envelope) -> Iterator[Reading]:
        raise NotImplementedError

    def _is_met_by(self, count: int) -> bool:
        above, below = self.when.above, self.when.below
        return count > above if above is not None else below is not None and count < below


class _AreaCount(Condition):
    @property
    def topics(self) -> list[str]:
        return [f"{READINGS}/{self.when.area}/"]

    def read(self, envelope: Envelope) -> Iterator[Reading]:
        area = envelope.message
        count, fields = area["occupancy"], {"doubtful": area["doubtful"]}
        yield Reading(area["time"], area["clock"], self._is_met_by(count), count, fields)


class _ZoneCount(Condition):
    """After a break, or through a covered lens, more may be there than are counted, but never fewer."""

    def __init__(self, when: ConditionConfig, frame_interval: float) -> None:
        super().__init__(when)
        self._interval = self._last_step = frame_interval
        self._last_pts = self._settled_at = -math.inf
        self._frames_to_settle = 0

    def read(self, envelope: Envelope) -> Iterator[Reading]:
        message = envelope.message
        if message.get("reason") == "stream_ended":
            self._last_pts = -math.inf
        count = message.get("occupancy", {}).get(self.when.zone) if envelope.kind == "frames" else None
        if count is None:
            return
        pts, blind = message["pts"], is_blind(message)
        after_break = self._note_step(pts)
        if after_break or blind:
            self._settled_at, self._frames_to_settle = pts + _SETTLING - 1e-6, _SETTLING_FRAMES
        self._frames_to_settle -= 1
        holds = self._is_met_by(count)
        shows_enough = holds == (self.when.above is not None)
        sure = shows_enough or (pts >= self._settled_at and self._frames_to_settle <= 0)
        # An empty zone's time counts while the tracker settles, so that `for` is not stretched by that.
        verdict = holds if sure or (holds and not blind) else None
        yield Reading(message["time"], pts, verdict, count, {"pts": pts}, after_break, sure)

    def _note_step(self, pts: float) -> bool:
        """Whether frames are missing before this one."""
        step, self._last_pts = pts - self._last_pts, pts
        usual, self._last_step = max(self._interval, self._last_step), step if step < math.inf else 0.0
        return not 0 <= step <= max(_SHORTEST_BREAK, 3 * usual)


class _Occurrence(Condition):
    """Holds for an instant. Nobody has left a zone whose camera has died."""

    def read(self, envelope: Envelope) -> Iterator[Reading]:
        event = envelope.message
        wanted = {"type": self.when.event, **self.when.filters}
        if wanted.items() <= event.items() and event.get("reason") != "stream_ended":
            fields = {key: event[key] for key in ("pts", *_EVENT_FIELDS) if key in event}
            yield Reading(event["time"], event["pts"], True, 1, fields)
            yield Reading(event["time"], event["pts"], False, 0, fields)


class _CameraFault(Condition):
    """Holds until the camera recovers, or has another fault."""

    def __init__(self, when: ConditionConfig) -> None:
        super().__init__(when)
        self._holds: bool | None = None
        self._sound_since = math.inf

    def read(self, envelope: Envelope) -> Iterator[Reading]:
        message, pts = envelope.message, envelope.message["pts"]
        if envelope.kind == "frames":
            self._sound_since = math.inf if "impaired" in message else min(self._sound_since, pts)
            if pts - self._sound_since >= _FAULT_FORGOTTEN:
                self._holds = False
        elif message["type"] in (*CAMERA_FAULTS, "camera_recovered"):
            self._holds, self._sound_since = message["type"] == self.when.event, math.inf
        yield Reading(message["time"], pts, self._holds, int(bool(self._holds)), {"pts": pts})


class _Outage(Condition):
    """Holds while no frames come. A camera that is only starting has no verdict yet."""

    @property
    def topics(self) -> list[str]:
        return [STATUS]

    def read(self, envelope: Envelope) -> Iterator[Reading]:
        heartbeat = envelope.message
        if heartbeat.get("state") != "running":
            return
        status = heartbeat["streams"].get(self.when.stream, {"state": "disabled"})
        down = status["state"] in ("connecting", "stalled", "failed")
        starting = status["state"] == "connecting" and not status.get("reconnects")
        yield Reading(heartbeat["time"], heartbeat["time"], None if starting else down, int(down), {})


def condition_of(when: ConditionConfig, config: Config) -> Condition:
    if when.stream is None:
        return _AreaCount(when)
    if when.event == CAMERA_DOWN:
        return _Outage(when)
    if when.event:
        return _CameraFault(when) if when.event in CAMERA_FAULTS else _Occurrence(when)
    return _ZoneCount(when, config.frame_interval(when.stream))
