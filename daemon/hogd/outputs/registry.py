"""The outputs that a reload can start and stop. ZeroMQ and the store last as long as the daemon."""

from __future__ import annotations

from collections.abc import Callable
from pkgutil import resolve_name

from hogd.config.daemon import Config
from hogd.core.errors import InputError
from hogd.core.plugins import OUTPUTS, RULES, load_plugins, plugin_names
from hogd.outputs.output import Output

BUILT_IN = {
    "web": "hogd.web.output:PageOutput",
}
"""By the config section that turns each on. One that is off is not imported."""


def wanted_outputs(config: Config) -> dict[str, Callable[[str, Config], Output]]:
    """Raises InputError if a plug-in or an extra is not installed."""
    installed = plugin_names(OUTPUTS) | plugin_names(RULES) if config.plugins else set()
    for name in config.plugins:
        if name not in installed:
            others = f"; there is {', '.join(sorted(installed))}" if installed else ""
            raise InputError(f"no plug-in named {name} is installed{others}")
    built_in = {key: resolve_name(place) for key, place in BUILT_IN.items() if getattr(config, key)}
    return built_in | load_plugins(OUTPUTS, config.plugins)
