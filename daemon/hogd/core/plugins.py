"""Finds the outputs, rules and detector kinds that other packages declare as entry points."""

from __future__ import annotations

from collections.abc import Container
from importlib.metadata import entry_points
from typing import Any

from hogd.core.errors import InputError

OUTPUTS = "hogd.outputs"
RULES = "hogd.rules"


def plugin_names(group: str) -> set[str]:
    return entry_points(group=group).names


def load_plugins(group: str, names: Container[str] | None = None) -> dict[str, Any]:
    """Imports the group's plug-ins, or those of them that are named."""
    loaded = {}
    for point in entry_points(group=group):
        if names is None or point.name in names:
            try:
                loaded[point.name] = point.load()
            except Exception as error:
                raise InputError(f"cannot load the plug-in {point.name} ({point.value}): {error}") from None
    return loaded
