"""The `areas` section: brings each door's frames and crossings to its areas, in the order of their time."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from hogd.config.daemon import Config
from hogd.config.fields import enabled_only
from hogd.config.rules import MAX_COUNT
from hogd.core.errors import InputError
from hogd.core.messages import STATUS, Envelope, Message, areas_topic, is_blind
from hogd.rules.area import Area, Observation
from hogd.rules.rule import Rule, timebase

_FRAMES_HELD = 100_000


class Areas(Rule):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._areas: dict[str, _Doors] = {}
        self._by_stream: dict[str, list[_Doors]] = {}
        self._saved: dict[str, Any] = {}
        self.reload(config)

    def restore(self, states: Mapping[str, Any]) -> None:
        self._saved, self._areas = dict(states), {}
        self.reload(self.config)

    def reload(self, config: Config) -> None:
        old, self._areas, self._by_stream = self._areas, {}, defaultdict(list)
        self._saved |= {areas_topic(name): doors.area.saved_state.latest for name, doors in old.items()}
        for name, area in enabled_only(config.areas).items():
            doors = old.get(name)
            if doors and doors.timebase == timebase(config, area.streams):
                doors.configure(config)
            else:
                if doors:
                    doors.area.save()
                saved = doors.area.saved_state.latest if doors else self._saved.get(areas_topic(name))
                doors = _Doors(Area(name, config, saved), config)
            self._areas[name] = doors
            for stream in area.streams:
                self._by_stream[stream].append(doors)
        self.config = config

    def observe(self, envelope: Envelope) -> Iterator[Envelope]:
        if envelope.topic == STATUS:
            for doors in self._areas.values():
                yield from doors.hear(envelope.message)
        elif envelope.kind in ("frames", "events"):
            for doors in self._by_stream.get(envelope.message["stream"], ()):
                yield from doors.observe(envelope)

    def tick(self, now: float) -> Iterator[Envelope]:
        for doors in self._areas.values():
            if doors.in_real_time:
                yield from doors.area.tick(now)

    def correct(self, name: str, occupancy: int, now: float) -> list[Envelope]:
        if name not in self._areas:
            raise InputError(
                f"{name} is disabled" if name in self.config.areas else f"there is no area {name!r}"
            )
        if type(occupancy) is not int or not 0 <= occupancy <= MAX_COUNT:
            raise InputError(f"an occupancy must be a whole number from 0 to {MAX_COUNT}")
        doors = self._areas[name]
        overdue = list(doors.area.tick(now)) if doors.in_real_time else []
        if not doors.area.begun:
            raise InputError(f"the recordings of {name} have not begun")
        return [*overdue, *doors.area.correct(occupancy)]

    def status(self) -> Message:
        areas = {name: doors.area.status() for name, doors in self._areas.items()}
        return {"areas": areas} if areas else {}

    def take_states(self) -> dict[str, Any]:
        states = {areas_topic(name): doors.area.saved_state for name, doors in self._areas.items()}
        return {topic: state.latest for topic, state in states.items() if state.take_change()}


class _Doors:
    """Recordings are analysed each at its own speed. Their observations wait until all have come that far."""

    def __init__(self, area: Area, config: Config) -> None:
        self.area = area
        names = config.areas[area.name].streams
        streams = [config.streams[name] for name in names]
        self.timebase = timebase(config, names)
        self._merges = all(not (s.live or s.loop) and (s.start_time or s.pace == "fast") for s in streams)
        self.in_real_time = not (self._merges or area.footage)
        self._clock_field = "pts" if self._merges and not area.footage else "time"
        self._held: dict[str, deque[Observation]] = {name: deque() for name in names}
        self._awaited: Collection[str] = names
        self.configure(config)

    def configure(self, config: Config) -> None:
        doors = config.areas[self.area.name].doors
        self._inward = {(door.stream, door.line): door.inward for door in doors}
        self._unwatched = {
            door.stream for door in doors if not config.streams[door.stream].lines[door.line].enabled
        }
        self.area.configure(config)

    def observe(self, envelope: Envelope) -> Iterator[Envelope]:
        message, passage = envelope.message, None
        stream = message["stream"]
        if envelope.kind == "events":
            if message["type"] != "line_crossed" or (stream, message["line"]) not in self._inward:
                return
            passage = "in" if message["direction"] == self._inward[stream, message["line"]] else "out"
        blind = stream in self._unwatched or is_blind(message)
        observation = Observation(message[self._clock_field], message["time"], stream, passage, blind)
        if not self._merges:
            yield from self.area.see(observation._replace(analysed=envelope.analysed))
            return
        held = self._held[stream]
        if len(held) >= _FRAMES_HELD and not held[-1].passage:
            held.pop()
        held.append(observation)
        for due in self._due():
            yield from self.area.see(due._replace(analysed=envelope.analysed) if due is observation else due)

    def hear(self, heartbeat: Message) -> Iterator[Envelope]:
        streams = {name: status for name, status in heartbeat["streams"].items() if name in self._held}
        self._awaited = [name for name in streams if streams[name]["state"] not in ("ended", "failed")]
        for name, status in streams.items():
            if self.in_real_time and (status.get("reconnects") or status["state"] == "failed"):
                self.area.lose(name)
        for due in self._due():
            yield from self.area.see(due)
        if heartbeat.get("state") == "stopping":
            self.area.save()

    def _due(self) -> Iterator[Observation]:
        while all(self._held[name] for name in self._awaited) and any(self._held.values()):
            yield min(filter(None, self._held.values()), key=lambda held: held[0].clock).popleft()
