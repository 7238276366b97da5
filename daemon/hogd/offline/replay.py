"""Areas and alerts without a daemon."""

from __future__ import annotations

import logging

from hogd.config.daemon import Config
from hogd.core.messages import STATUS, Envelope, Numbering, result_envelopes
from hogd.core.values import Analysed
from hogd.rules.step import RuleStep

log = logging.getLogger(__name__)

_WALL_TIMES = ("time", "since")


class Replay:
    """Numbers results and what the rules conclude. Times that depend on when it is run are left out."""

    def __init__(self, config: Config, *, live: bool = False) -> None:
        once = {} if live else {"pace": "fast", "loop": False}
        streams = {name: stream.model_copy(update=once) for name, stream in config.streams.items()}
        self._rules = RuleStep(config.model_copy(update={"streams": streams}))
        self._numbering = Numbering()
        self._states = {name: {"state": "running"} for name in streams}
        self._timed = {name for name, stream in streams.items() if live or stream.start_time}
        self._timed_areas = {name for name, area in config.areas.items() if area.streams[0] in self._timed}
        for name, rule in config.enabled_rules.items():
            if rule.during and (stream := config.streams_of(rule)[0]) not in self._timed:
                log.warning(
                    "%s has no start_time, so the schedule of %s goes by the present time", stream, name
                )

    def messages_of(self, stream: str, analysed: Analysed) -> list[Envelope]:
        """The frame's comes first."""
        results = result_envelopes(stream, analysed)
        return self._finished(results + self._rules.observe(results))

    def end(self, stream: str) -> list[Envelope]:
        self._states[stream] = {"state": "ended"}
        return self._finished(self._rules.observe([Envelope(STATUS, {"streams": self._states})]))

    def _finished(self, envelopes: list[Envelope]) -> list[Envelope]:
        for _, message, _ in envelopes:
            if message.get("stream") not in self._timed and message.get("area") not in self._timed_areas:
                for field in _WALL_TIMES:
                    message.pop(field, None)
        return [self._numbering.stamp(envelope) for envelope in envelopes]
