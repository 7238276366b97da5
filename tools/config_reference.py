"""Writes docs/config-reference.md and docs/hogd.schema.json from the configuration's models."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hogd.config.daemon import Config
from hogd.config.schema import editor_schema

DOCS = Path(__file__).parents[1] / "docs"

Rules = dict[str, Any]

_OPENING = """\
# Configuration reference

<!-- `make docs` writes this page from the fields in daemon/hogd/config. -->

Every key of the file. [config.md](config.md) says how the file is read. NAME is a name of your choice.
"""
_TYPES = {"string": "text", "integer": "whole number", "boolean": "on or off", "object": "section"}


def pages() -> dict[Path, str]:
    schema = Config.model_json_schema()
    tables = "".join(_tables(schema, "", schema["$defs"], {}))
    return {DOCS / "config-reference.md": _OPENING + tables, DOCS / "hogd.schema.json": editor_schema()}


def _tables(section: Rules, place: str, definitions: Rules, seen: dict[str, str]) -> Iterator[str]:
    yield f"\n## {place or 'Top level'}\n\n"
    if (first := seen.setdefault(section["title"], place)) != place:
        yield f"The same keys as `{first}`.\n"
        return
    yield "| key | type and limits | default | meaning |\n|---|---|---|---|\n"
    for key, rules in section["properties"].items():
        default = "required" if key in section.get("required", ()) else _shown(rules.get("default"))
        cells = f"`{key}`", _kind(rules), default, rules.get("description", "")
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n"
    for key, rules in section["properties"].items():
        for inner_place, name in _sections(rules, f"{place}.{key}".lstrip(".")):
            yield from _tables(definitions[name], inner_place, definitions, seen)


def _sections(rules: Any, place: str) -> Iterator[tuple[str, str]]:
    if isinstance(rules, dict):
        if "$ref" in rules:
            yield place, rules["$ref"].rpartition("/")[2]
        yield from _sections(rules.get("additionalProperties"), f"{place}.NAME")
        yield from _sections(rules.get("items"), f"{place}[]")
        for each in rules.get("anyOf", ()):
            yield from _sections(each, place)


def _kind(rules: Rules) -> str:
    if "anyOf" in rules:
        return ", or ".join(_kind(each) for each in rules["anyOf"] if each.get("type") != "null")
    if isinstance(rules.get("type"), list):
        return _kind({"anyOf": [rules | {"type": each} for each in rules["type"]]})
    if "enum" in rules or "const" in rules:
        return ", ".join(map(_shown, rules.get("enum") or [rules["const"]]))
    if "prefixItems" in rules:
        return "[" + ", ".join(map(_item, rules["prefixItems"])) + "]"
    if rules.get("additionalProperties"):
        return "by name" + _limits(rules.get("minProperties"), rules.get("maxProperties"))
    if rules.get("type") == "array":
        items = _kind(rules["items"]) if rules.get("items") else "values"
        count = _limits(rules.get("minItems"), rules.get("maxItems")).lstrip(", ")
        return f"list of {count}: {items}" if count else f"list: {items}"
    name = rules.get("type", "object")
    name = {"path": "path", "password": "secret"}.get(rules.get("format"), _TYPES.get(name, name))
    if "exclusiveMinimum" in rules:
        return f"{name}, above {rules['exclusiveMinimum']:g}" + _limits(None, rules.get("maximum"))
    return name + _limits(rules.get("minimum"), rules.get("maximum"))


def _item(rules: Rules) -> str:
    if "minimum" in rules and "maximum" in rules:
        return f"{rules['minimum']:g}..{rules['maximum']:g}"
    return "[...]" if "prefixItems" in rules else _kind(rules)


def _limits(low: float | None, high: float | None) -> str:
    if high is None:
        return "" if low is None else f", at least {low:,.10g}"
    return f", up to {high:,.10g}" if low is None else f", {low:,.10g} to {high:,.10g}"


def _shown(value: Any) -> str:
    if value is None or value in ([], {}):
        return ""
    if isinstance(value, list):
        return ", ".join(map(_shown, value))
    if isinstance(value, bool):
        return "`on`" if value else "`off`"
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
