"""The `rules` section: shows each rule the messages of its stream or area."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from hogd.config.daemon import Config
from hogd.core.messages import Envelope, Message, alerts_topic, kind_of, stream_of
from hogd.rules.alert import Alert
from hogd.rules.conditions import Condition, condition_of
from hogd.rules.rule import Rule, timebase
from hogd.rules.saved_state import SavedState


class _Watch(NamedTuple):
    alert: Alert
    condition: Condition
    timebase: object
    footage: bool


class Alerts(Rule):
    def __init__(self, name: str, config: Config) -> None:
        super().__init__(name, config)
        self._watches: dict[str, _Watch] = {}
        self._by_topic: dict[str, list[_Watch]] = {}
        self._orphans: list[Alert] = []
        """Raised by a rule that is gone, disabled, or now about something else. They are cleared first."""
        self._changed: dict[str, SavedState] = {}
        self.reload(config)

    def restore(self, states: Mapping[str, Any]) -> None:
        saved = {stream_of(key): state for key, state in states.items() if kind_of(key) == "alerts"}
        self._watches = {}
        self._watch(self.config, {name: SavedState(state, footage=False) for name, state in saved.items()})

    def reload(self, config: Config) -> None:
        self._watch(config, {name: watch.alert.saved_state for name, watch in self._watches.items()})
        self.config = config

    def observe(self, envelope: Envelope) -> Iterator[Envelope]:
        if self._orphans and "time" in envelope.message:
            yield from self._clear_orphans(envelope.message["time"])
        for alert, condition, _, _ in self._by_topic.get(envelope.topic, ()):
            for reading in condition.read(envelope):
                if message := alert.update(reading):
                    yield Envelope(alerts_topic(alert.name), message, envelope.analysed)
            self._note_change(alert)

    def tick(self, now: float) -> Iterator[Envelope]:
        for alert, _, _, footage in self._watches.values():
            if not footage and (message := alert.tick(now)):
                self._note_change(alert)
                yield Envelope(alerts_topic(alert.name), message)

    def status(self) -> Message:
        raised = {name: watch.alert.raised for name, watch in self._watches.items() if watch.alert.raised}
        return {"alerts": raised} if self._watches else {}

    def take_states(self) -> dict[str, Any]:
        changed, self._changed = self._changed, {}
        return {alerts_topic(name): saved_state.latest for name, saved_state in changed.items()}

    def _watch(self, config: Config, saved_states: dict[str, SavedState]) -> None:
        rules = config.enabled_rules
        for name, saved_state in list(saved_states.items()):
            raised, rule = saved_state.latest.get("raised"), rules.get(name)
            if raised and not (rule and rule.when.subject == _subject_of(raised)):
                self._orphans.append(Alert(name, saved_states.pop(name)))
        old, self._watches, self._by_topic = self._watches, {}, defaultdict(list)
        for name, rule in rules.items():
            when, streams = rule.when, config.streams_of(rule)
            watch = old.get(name)
            if watch and (watch.condition.when.subject, watch.timebase) == (
                when.subject,
                timebase(config, streams),
            ):
                watch.condition.when = when
            else:
                footage = config.is_footage(streams[0])
                saved = saved_states[name].latest if name in saved_states else None
                alert = Alert(name, SavedState(saved, footage=footage))
                watch = _Watch(alert, condition_of(when, config), timebase(config, streams), footage)
            watch.alert.configure(rule, config.timezone)
            self._watches[name] = watch
            for topic in watch.condition.topics:
                self._by_topic[topic].append(watch)

    def _clear_orphans(self, time: float) -> Iterator[Envelope]:
        orphans, self._orphans = self._orphans, []
        for alert in orphans:
            message = alert.clear("removed", max(time, alert.saved_state.latest["time"]))
            self._note_change(alert)
            yield Envelope(alerts_topic(alert.name), message)

    def _note_change(self, alert: Alert) -> None:
        if alert.saved_state.take_change():
            self._changed[alert.name] = alert.saved_state


def _subject_of(raised: Message) -> Message:
    return {key: value for key, value in raised.items() if key not in ("value", "since")}
