"""The rule step: shows every result, and the passing of time, to each rule in turn."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence

from hogd.config.daemon import Config
from hogd.core.messages import Envelope
from hogd.core.plugins import RULES, load_plugins
from hogd.rules.rule import Rule

log = logging.getLogger(__name__)

BUILT_IN: dict[str, type[Rule]] = {}
"""By the config section that turns each on, in the order in which they run. Plug-ins come after."""


class RuleStep:
    """Not thread-safe. A rule that raises loses that one turn, and the others keep theirs."""

    def __init__(self, config: Config) -> None:
        self._rules: list[Rule] = []
        self.reload(config)

    def reload(self, config: Config) -> None:
        kinds = {key: kind for key, kind in BUILT_IN.items() if getattr(config, key)}
        kinds |= load_plugins(RULES, config.plugins)
        running = {rule.name: rule for rule in self._rules}
        rules = [running.get(name) or kind(name, config) for name, kind in kinds.items()]
        for name in running.keys() & kinds.keys():
            running[name].reload(config)
        self._rules = rules

    def observe(self, envelopes: Sequence[Envelope], now: float | None = None) -> list[Envelope]:
        """Gives what the rules conclude. With `now`, each is also told the time."""
        concluded: list[Envelope] = []
        for rule in self._rules:
            for envelope in (*envelopes, *concluded):
                concluded += _turn(rule, rule.observe, envelope)
            if now is not None:
                concluded += _turn(rule, rule.tick, now)
        return concluded


def _turn(rule: Rule, method: Callable[..., Iterable[Envelope]], argument: object) -> list[Envelope]:
    try:
        return list(method(argument) or ())
    except Exception:
        log.exception("the rule %s failed", rule.name)
        return []
